"""What the shop sold, by product and day. Before `since`, one row may hold a product's orders, dated by the first."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

import pandas as pd
from pandas.api.types import union_categoricals
from sqlalchemy import Connection

from carl.core.frames import Sales
from carl.store import kept_sales
from carl.store.frames import frame
from carl.store.history import midnight

_SLICE = timedelta(days=91)


def counts(db: Connection, since: date, day: date) -> Sales:
    """orders and buyers of every product id. It reads only the days that the kept sales lack."""
    if kept := kept_sales.find(db, since, day):
        return _joined([kept.sales, *_daily(db, "list-daily-counts", kept.before, day)])
    return _joined([_read(db, "list-earlier-sales", before=since), *_daily(db, "list-daily-counts", since, day)])


def sales(db: Connection, product_ids: pd.Index, since: date, day: date) -> Sales:
    """These products' sales with turnover and first_buyers, which takes a pass over all orders."""
    parts = [_read(db, "list-earlier-sales", before=since), *_daily(db, "list-daily-sales", since, day)]
    found, firsts = _joined(parts), _read(db, "list-first-buyers", since=since, before=day)
    found = of_products(found, product_ids).merge(of_products(firsts, product_ids), how="left")
    columns = found.reindex(columns=["product_id", "day", "orders", "buyers", "turnover", "first_buyers"])
    return columns.fillna(dict.fromkeys(["buyers", "turnover", "first_buyers"], 0))


def of_products(sold: Sales, product_ids: pd.Index) -> Sales:
    known = sold.assign(product_id=sold["product_id"].cat.set_categories(product_ids))
    return known.dropna(subset="product_id", ignore_index=True)


def buyers(db: Connection, since: date, day: date) -> list[str]:
    """Who ordered between two mornings, the latest first."""
    return frame(db, "sales.list-latest-buyers", since=midnight(since), before=midnight(day))["customer_id"].tolist()


def _daily(db: Connection, name: str, since: date, day: date) -> Iterator[Sales]:
    """In slices, so that only a slice is ever held as text."""
    edges = [since + step * _SLICE for step in range(-((since - day) // _SLICE))] + [day]
    return (_read(db, name, since=start, before=end) for start, end in pairwise(edges))


def _read(db: Connection, name: str, **between: date) -> Sales:
    found = frame(db, f"sales.{name}", **{key: midnight(value) for key, value in between.items()})
    kinds = dict.fromkeys(found.columns.drop("day"), "float32") | {"product_id": "category"}
    return found.astype(kinds).sort_values("day", kind="stable")


def _joined(parts: list[Sales]) -> Sales:
    product_ids = union_categoricals([part.pop("product_id") for part in parts])
    found = pd.concat(parts, ignore_index=True).assign(product_id=product_ids)
    return found.assign(buyers=found["buyers"].fillna(0) if "buyers" in found else 0)
