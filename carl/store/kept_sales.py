"""The count of the shop's sales as a run left it, so that the next need count only the days since."""

from datetime import date
from io import BytesIO
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection, select

from carl.core.frames import Sales
from carl.store.tables.models import kept_sales


class Kept(NamedTuple):
    sales: Sales
    before: date


def find(db: Connection, since: date, day: date) -> Kept | None:
    """What still holds of the sales before that day, if they go by the day from `since` on."""
    row = db.execute(select(kept_sales).where(kept_sales.c.daily_since <= since)).first()
    if row is None:
        return None
    sales, before = pd.read_feather(BytesIO(row.payload)), min(row.valid_before, day)
    sales = sales.astype({"product_id": pd.CategoricalDtype(sales["product_id"].cat.categories.astype("str"))})
    return Kept(sales[sales["day"] < pd.Timestamp(before)], before)


def keep(db: Connection, sales: Sales, since: date, day: date) -> None:
    """Each product's sales before `since` become one row."""
    sales, earlier = sales[["product_id", "day", "orders", "buyers"]], sales["day"] < pd.Timestamp(since)
    sums = sales[earlier].groupby("product_id", as_index=False).agg({"day": "min", "orders": "sum", "buyers": "sum"})
    pd.concat([sums.sort_values("day"), sales[~earlier]], ignore_index=True).to_feather(payload := BytesIO())
    db.execute(kept_sales.delete())
    db.execute(kept_sales.insert().values(daily_since=since, valid_before=day, payload=payload.getvalue()))


def cut(db: Connection, day: date) -> None:
    """Nothing holds any more from this day on."""
    db.execute(kept_sales.delete().where(kept_sales.c.daily_since > day))
    db.execute(kept_sales.update().where(kept_sales.c.valid_before > day).values(valid_before=day))
