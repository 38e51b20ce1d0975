"""The unsubscribes and complaints that the shop has yet to learn of, and those that Carl has written there."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, update

from carl.core.consent import Suppression
from carl.store import history
from carl.store.database import insert
from carl.store.frames import frame
from carl.store.queries import rows
from carl.store.tables.connectors import write_backs

_CAUSES = (Suppression.UNSUBSCRIBED, Suppression.COMPLAINED)


@dataclass(frozen=True)
class Unwritten:
    customer_id: str
    address: str
    consent_at: datetime | None
    suppressed_at: datetime
    account: str | None
    order_id: str | None


def unwritten(db: Connection, connector: str) -> list[Unwritten]:
    return [Unwritten(*row) for row in rows(db, "connectors.list-unwritten", connector=connector, causes=_CAUSES)]


def record(db: Connection, entry: Unwritten, now: datetime, mark: str | None, *, settled: bool) -> None:
    values = {"tried_at": now, "settled_at": now if settled else None, "mark": mark}
    add = insert(db, write_backs).values(customer_id=entry.customer_id, address=entry.address, **values)
    db.execute(add.on_conflict_do_update(index_elements=write_backs.primary_key, set_=values))


def marks(db: Connection) -> pd.DataFrame:
    """customer_id, address, mark, and the consent_at of the yes that is stored."""
    return frame(db, "connectors.list-marks")


def clear_marks(db: Connection, customer_ids: Collection[str], fetched_at: datetime) -> None:
    """The shop has a yes again, so its next no is the customer's own."""
    for block in history.blocks(sorted(customer_ids)):
        written = write_backs.c.customer_id.in_(block), write_backs.c.settled_at <= fetched_at
        db.execute(update(write_backs).where(*written).values(mark=None, settled_at=fetched_at))


def count_undone(db: Connection) -> int:
    """Those who have taken their unsubscribe back, while Carl's no still stands in the shop."""
    return int(rows(db, "connectors.count-undone").scalar_one())
