"""The addresses that must not be mailed."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from carl.core.consent import FOLLOWING, Suppression
from carl.store.database import insert, take_lock
from carl.store.queries import rows
from carl.store.tables.suppression import suppressions

MOVES = "moves"  # A lock. Without it, a no and a move to a new address could each commit unseen by the other.


def add(
    db: Connection, addresses: Collection[str], cause: Suppression, now: datetime, mail_id: int | None = None
) -> int:
    """How many of them were not yet suppressed for this cause. A person's no also bars where they have moved to."""
    if not addresses:
        return 0
    barred = {*addresses, *(_new_addresses(db, addresses) if cause in FOLLOWING else ())}
    values = [{"address": one, "cause": cause, "suppressed_at": now, "mail_id": mail_id} for one in sorted(barred)]
    adding = insert(db, suppressions).on_conflict_do_nothing().returning(suppressions.c.address)
    return len(set(db.execute(adding, values).scalars()).intersection(addresses))


def causes(db: Connection, address: str) -> set[str]:
    return set(rows(db, "recipients.list-causes", address=address).scalars())


def lift(db: Connection, address: str, cause: Suppression, mail_id: int | None = None) -> bool:
    """Lift one cause from the address, and from any other address that this mail or a move suppressed with it."""
    whose = suppressions.c.address == address
    if cause in FOLLOWING:
        since = db.execute(select(suppressions.c.suppressed_at).where(whose, suppressions.c.cause == cause)).scalar()
        whose |= suppressions.c.address.in_(_new_addresses(db, [address])) & (suppressions.c.suppressed_at == since)
    if mail_id is not None:
        whose |= suppressions.c.mail_id == mail_id
    return db.execute(suppressions.delete().where(whose, suppressions.c.cause == cause)).rowcount > 0


def _new_addresses(db: Connection, addresses: Collection[str]) -> list[str]:
    take_lock(db, MOVES)
    return list(rows(db, "recipients.list-new-addresses", addresses=addresses).scalars())


def listing(db: Connection) -> Iterator[dict[str, Any]]:
    return (row._asdict() for row in rows(db, "recipients.list-suppressions"))
