"""A yes that turned into a no. It stays with customer and address until a later yes or the operator lifts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from carl.core.consent import FOLLOWING
from carl.store.database import take_lock
from carl.store.imports.sources import LONG_AGO, Origin
from carl.store.queries import rows
from carl.store.suppressions import MOVES


@contextmanager
def tracked(db: Connection, origin: Origin, day_before: datetime) -> Iterator[None]:
    """Surrounds the merge of the table `listed` into customers. `day_before` ends the day before the source's date."""
    facts = vars(origin) | {"live_source": origin.source if origin.live else None, "long_ago": LONG_AGO}
    facts |= {"day_before": day_before, "causes": FOLLOWING}
    before = ["date-live-yeses", "add-withdrawals", "note-older-yeses"]
    before += ["carry-withdrawals", "carry-suppressions", "add-former-addresses"]
    take_lock(db, MOVES)
    for name in before:
        rows(db, f"consent.{name}", **facts)
    yield
    for name in ("clear-overruled-noes", "lift-withdrawals"):
        rows(db, f"consent.{name}")


def lift(db: Connection, address: str, now: datetime) -> bool:
    """Whether there was one. The operator's word counts as a yes of this date, so that no older file undoes it."""
    if rows(db, "consent.find-withdrawal", address=address).first() is None:
        return False
    for name in ("date-yeses-at", "clear-other-noes-at", "delete-withdrawals-at"):
        rows(db, f"consent.{name}", address=address, now=now)
    return True


def waiting(db: Connection) -> Iterator[dict[str, Any]]:
    """The customers whose yes does not count, because it is not dated after their withdrawal."""
    return (row._asdict() for row in rows(db, "consent.list-waiting"))


def count_waiting(db: Connection) -> int:
    return int(rows(db, "consent.count-waiting").scalar_one())
