"""The addresses that must not be mailed."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from carl.core.consent import Suppression
from carl.store.database import insert
from carl.store.queries import rows
from carl.store.tables.suppression import suppressions


def add(
    db: Connection, addresses: Collection[str], cause: Suppression, now: datetime, mail_id: int | None = None
) -> int:
    """How many of them were not yet suppressed for this cause."""
    if not addresses:
        return 0
    values = [{"address": address, "cause": cause, "suppressed_at": now, "mail_id": mail_id} for address in addresses]
    adding = insert(db, suppressions).on_conflict_do_nothing().returning(suppressions.c.address)
    return len(db.execute(adding, values).all())


def causes(db: Connection, address: str) -> set[str]:
    return set(rows(db, "recipients.list-causes", address=address).scalars())


def lift(db: Connection, address: str, cause: Suppression, mail_id: int | None = None) -> bool:
    """Lift one cause from the address, and from any other address that this mail suppressed with it."""
    whose = suppressions.c.address == address
    if mail_id is not None:
        whose |= suppressions.c.mail_id == mail_id
    return db.execute(suppressions.delete().where(whose, suppressions.c.cause == cause)).rowcount > 0


def listing(db: Connection) -> Iterator[dict[str, Any]]:
    return (row._asdict() for row in rows(db, "recipients.list-suppressions"))
