"""What the shop sold, by product and day."""

from datetime import date, timedelta
from itertools import pairwise

import pandas as pd
from sqlalchemy import Connection

from carl.core.frames import Sales
from carl.store.frames import frame
from carl.store.history import midnight

_SLICE = timedelta(days=91)


def sales(db: Connection, product_ids: pd.Index, since: date, day: date) -> Sales:
    """These products' sales, sorted by day. Before `since`, one row holds a product's orders, dated by the first."""

    def read(name: str, **between: date) -> Sales:
        found = frame(db, f"sales.{name}", **{key: midnight(value) for key, value in between.items()})
        codes = product_ids.get_indexer(pd.Index(found["product_id"]))
        found = found.assign(product_id=pd.Categorical.from_codes(codes, product_ids))[codes >= 0]
        counts = found.reindex(columns=["orders", "buyers", "turnover"], fill_value=0).astype("float32")
        return found[["product_id", "day"]].join(counts).sort_values(["day", "product_id"])

    # In slices, so that only a slice is ever held as text.
    edges = [since + step * _SLICE for step in range(-((since - day) // _SLICE))] + [day]
    daily = (read("list-daily-sales", since=start, before=end) for start, end in pairwise(edges))
    return pd.concat([read("list-earlier-sales", before=since), *daily], ignore_index=True)


def buyers(db: Connection, since: date, day: date) -> list[str]:
    """Who ordered between two mornings, the latest first."""
    return frame(db, "sales.list-latest-buyers", since=midnight(since), before=midnight(day))["customer_id"].tolist()
