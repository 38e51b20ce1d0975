"""The orders that a connected shop has listed."""

from collections.abc import Collection
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, false, update

from carl.store import derived, history
from carl.store.database import insert
from carl.store.frames import frame
from carl.store.imports.staging import run
from carl.store.tables.connectors import listed_orders
from carl.store.tables.shop import order_lines

_BLOCK_ROWS = 10_000


def remember(db: Connection, connector: str, orders: pd.DataFrame) -> None:
    """`orders` has the table's other columns, and each order once."""
    add = insert(db, listed_orders).values(connector=connector)
    upsert = add.on_conflict_do_update(
        index_elements=listed_orders.primary_key, set_={name: add.excluded[name] for name in orders.columns}
    )
    for start in range(0, len(orders), _BLOCK_ROWS):
        block = orders.iloc[start : start + _BLOCK_ROWS]
        db.execute(upsert, block.astype(object).where(block.notna(), None).to_dict("records"))  # type: ignore[arg-type]


def listed(db: Connection, connector: str, since: datetime) -> "pd.Series[str]":
    return frame(db, "connectors.list-orders", connector=connector, since=since)["order_id"]


def checkouts(db: Connection, connector: str) -> pd.DataFrame:
    """order_id, placed_at, customer_id, address, name, first_name, consent."""
    return frame(db, "connectors.list-checkouts", connector=connector)


def cancel(db: Connection, connector: str, order_ids: Collection[str]) -> int:
    """The number of lines that changed. A no that was given with one of these orders still counts."""
    changed, entry = 0, listed_orders.c
    for block in history.blocks(sorted(order_ids)):
        standing = order_lines.c.order_id.in_(block), ~order_lines.c.cancelled
        derived.outdate(db, order_lines, *standing)
        changed += run(db, update(order_lines).where(*standing).values(cancelled=True))
        theirs = entry.connector == connector, entry.order_id.in_(block)
        db.execute(listed_orders.delete().where(*theirs, entry.consent.is_distinct_from(false())))
    return changed
