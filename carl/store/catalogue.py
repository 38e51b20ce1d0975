"""The shop's products."""

import json
from collections.abc import Collection
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from carl.core.records import Product
from carl.store.frames import frame
from carl.store.queries import rows


def products(db: Connection, day: date) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The products launched by that day, and their further columns as text."""
    found = frame(db, "catalogue.list-products", day=day).set_index("product_id")
    attributes = [json.loads(text) for text in found.pop("attributes").tolist()]
    return found, pd.DataFrame(attributes, index=found.index, dtype="str").sort_index(axis="columns")


def shown_products(db: Connection, product_ids: Collection[str]) -> dict[str, Product]:
    return {row.product_id: Product(*row) for row in rows(db, "catalogue.list-shown-products", product_ids=product_ids)}
