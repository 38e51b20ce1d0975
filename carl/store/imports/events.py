"""Merge browsing events."""

from collections.abc import Iterable
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, exists, func, literal, select, true

from carl.core.addresses import digest
from carl.store.database import insert
from carl.store.imports.staging import RowCounts, indexed_afterwards, run, staged, update_statistics
from carl.store.tables.shop import events, products
from carl.store.tables.suppression import forgotten

_KEY = ("customer_id", "occurred_at", "product_id", "action")


def merge(db: Connection, blocks: Iterable[pd.DataFrame]) -> RowCounts:
    """Identical events count as often as the fullest single import has them."""
    with (
        staged(db, [column for column in events.c if column.name != "nth"], blocks) as new,
        indexed_afterwards(db, events, new),
    ):
        key = [new.c[name] for name in _KEY]
        nth = func.row_number().over(partition_by=key, order_by=new.c.session_id.nulls_last()) - 1
        rows = select(*key, new.c.session_id, nth).where(true())  # SQLite needs a WHERE before ON CONFLICT.
        add = insert(db, events).from_select([*_KEY, "session_id", "nth"], rows)
        gains_session = events.c.session_id.is_(None) & add.excluded.session_id.is_not(None)
        set_session = {"session_id": add.excluded.session_id}
        changes = RowCounts(
            run(db, add.on_conflict_do_update(index_elements=events.primary_key, set_=set_session, where=gains_session))
        )
    update_statistics(db, events, changes)
    return changes


def add_view(db: Connection, customer_id: str, product_id: str, occurred_at: datetime) -> bool:
    """Whether it was stored: not if it is there already, the product is unknown or the customer is forgotten."""
    if (viewed := _viewed(db, product_id)) is None:
        return False
    row = select(*map(literal, (customer_id, occurred_at, viewed, "view", 0)))
    row = row.where(~exists().where(forgotten.c.digest == digest(customer_id)))
    return bool(run(db, insert(db, events).from_select([*_KEY, "nth"], row).on_conflict_do_nothing()))


def _viewed(db: Connection, name: str) -> str | None:
    """A page may name a parent, or a SKU that variants share. The view then goes to a variant that can be ordered."""
    best = select(products.c.product_id).order_by(products.c.withdrawn, ~products.c.in_stock, products.c.product_id)
    columns = products.c.product_id, products.c.parent_id, products.c.attributes["sku"].as_string()
    return next(filter(None, (db.scalar(best.where(column == name).limit(1)) for column in columns)), None)
