"""The shop's products. `in_stock` is false for one that is withdrawn, and `attributes` has its further columns."""

import json
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from carl.store.frames import frame
from carl.store.queries import rows


def launched(db: Connection, day: date) -> pd.DataFrame:
    """The products launched by that day, by product_id."""
    found = frame(db, "catalogue.list-launched", day=day).set_index("product_id")
    return found.assign(attributes=json.loads(f"[{','.join(found['attributes'].tolist())}]"))


def by_id(db: Connection, product_ids: Collection[str]) -> list[dict[str, Any]]:
    return [row._asdict() for row in rows(db, "catalogue.list-by-id", product_ids=product_ids)]


def current(db: Connection) -> Iterator[dict[str, Any]]:
    """All that are not withdrawn."""
    return (row._asdict() for row in rows(db, "catalogue.list-current"))


def some_ids(db: Connection, most: int) -> list[str]:
    """One variant of each of the latest families in stock."""
    return list(rows(db, "catalogue.list-some-ids", most=most).scalars())
