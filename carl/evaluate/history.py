"""A shop's history in memory, and its split by time."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import pandas as pd

from carl.core.frames import Catalogue, Events, Purchases, Sales, among


@dataclass(frozen=True)
class History:
    """Purchases and events are those of stable samples of customers; sales are the whole shop's.

    The events hold their customers' order lines too, as purchases.
    """

    catalogue: Catalogue
    purchases: Purchases
    sales: Sales
    events: Events

    @property
    def end(self) -> date:
        """The day after the last purchase."""
        last: date = self.purchases["day"].max().date()
        return last + timedelta(1)

    def all_available(self) -> Catalogue:
        """What is out of stock today was on offer once, and the shop's data does not say until when."""
        products = self.catalogue.products
        return replace(self.catalogue, products=products.assign(available=~products["hidden"]))

    def purchases_between(self, since: date, until: date) -> Purchases:
        """The purchases of catalogue products from one morning to another."""
        rows = self.purchases[self.purchases["day"].between(pd.Timestamp(since), pd.Timestamp(until), "left")]
        return rows[among(rows["product_id"], self.catalogue.products.index)]

    def purchases_on(self, day: date, customer_ids: Collection[str]) -> Purchases:
        """These customers' purchases as they were known that morning, without any later return."""
        morning, rows = pd.Timestamp(day), self.purchases
        rows = rows[among(rows["customer_id"], customer_ids) & (rows["day"] < morning)]
        returned_on = rows["returned_on"].where(rows["returned_on"] < morning)
        return rows.assign(returned_on=returned_on, kept=returned_on.isna())

    def cutoffs(self, count: int, step: int, horizon: int) -> list[date]:
        return late_cutoffs(self.purchases["day"], count, step, horizon)


def late_cutoffs(times: "pd.Series[Any]", count: int, step: int, horizon: int) -> list[date]:
    """Up to `count` days, `step` apart and oldest first, in the later half of these times.

    Each has `horizon` days of them ahead.
    """
    if times.empty:
        return []
    first, end = times.min().date(), times.max().date() + timedelta(1)
    days = (end - timedelta(horizon + step * back) for back in reversed(range(count)))
    return [day for day in days if day >= first + (end - first) / 2]
