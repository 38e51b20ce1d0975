"""What the shop sold, by product and day."""

from datetime import date, timedelta
from itertools import pairwise

import pandas as pd
from sqlalchemy import Connection

from carl.core.frames import Sales
from carl.store.frames import frame
from carl.store.history import midnight

_SLICE = timedelta(days=91)
_COUNTS = ["orders", "buyers", "turnover"]


def sales(db: Connection, product_ids: pd.Index, since: date, day: date, first_buyers: bool = True) -> Sales:
    """These products' sales, sorted by day. Before `since`, one row holds a product's orders, dated by the first.

    The column `first_buyers` counts those who had not bought the product before. It takes a pass over all orders.
    """

    def read(name: str, columns: list[str], **between: date) -> Sales:
        found = frame(db, f"sales.{name}", **{key: midnight(value) for key, value in between.items()})
        codes = product_ids.get_indexer(pd.Index(found["product_id"]))
        found = found.assign(product_id=pd.Categorical.from_codes(codes, product_ids))[codes >= 0]
        counts = found.reindex(columns=columns, fill_value=0).astype("float32")
        return found[["product_id", "day"]].join(counts).sort_values(["day", "product_id"])

    # In slices, so that only a slice is ever held as text.
    edges = [since + step * _SLICE for step in range(-((since - day) // _SLICE))] + [day]
    daily = (read("list-daily-sales", _COUNTS, since=start, before=end) for start, end in pairwise(edges))
    found = pd.concat([read("list-earlier-sales", _COUNTS, before=since), *daily], ignore_index=True)
    if not first_buyers:
        return found
    firsts = read("list-first-buyers", ["first_buyers"], since=since, before=day)
    return found.merge(firsts, how="left").fillna({"first_buyers": 0})


def buyers(db: Connection, since: date, day: date) -> list[str]:
    """Who ordered between two mornings, the latest first."""
    return frame(db, "sales.list-latest-buyers", since=midnight(since), before=midnight(day))["customer_id"].tolist()
