"""Merge products."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from sqlalchemy import Connection, bindparam, update

from carl.store.database import insert
from carl.store.imports.staging import RowCounts, update_statistics
from carl.store.queries import rows
from carl.store.tables.shop import products

Product = Mapping[str, Any]


def stored(db: Connection) -> dict[str, Product]:
    return {row.product_id: row._asdict() for row in rows(db, "imports.list-products")}


def merge(db: Connection, old: Mapping[str, Product], new: Sequence[Product], today: date, full: bool) -> RowCounts:
    """Columns that `new` lacks stay as they are. A `full` catalogue withdraws the rest and resets further columns."""
    blank: Product = dict.fromkeys(products.c.keys()) | {
        "in_stock": True,
        "attributes": {},
        "first_seen_on": today if old else None,
    }
    merged = (_merged(old.get(product["product_id"], blank), product, full) for product in new)
    differing = [product for product in merged if product != old.get(product["product_id"])]
    if differing:
        add = insert(db, products)
        db.execute(
            add.on_conflict_do_update(index_elements=products.primary_key, set_=dict(add.excluded.items())), differing
        )
    gone = [{"id": product_id} for product_id in lacking(old, new)] if full else []
    if gone:
        db.execute(update(products).where(products.c.product_id == bindparam("id")).values(withdrawn=True), gone)
    added = sum(product["product_id"] not in old for product in differing)
    changes = RowCounts(added, len(differing) - added, len(gone))
    update_statistics(db, products, changes)
    return changes


def lacking(old: Mapping[str, Product], new: Sequence[Product]) -> set[str]:
    return {key for key, product in old.items() if not product["withdrawn"]} - {
        product["product_id"] for product in new
    }


def _merged(old: Product, new: Product, full: bool) -> dict[str, Any]:
    further = ({} if full else old["attributes"]) | new["attributes"]
    attributes = {name: value for name, value in sorted(further.items()) if value is not None}
    return {**old, **new, "attributes": attributes, "withdrawn": False}
