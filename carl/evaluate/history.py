"""A shop's history in memory, and its split by time."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import pandas as pd

from carl.core.frames import Catalogue, Events, Purchases, Sales


@dataclass(frozen=True)
class History:
    """Purchases and events are those of stable samples of customers; sales are the whole shop's.

    The events hold their customers' order lines too, as purchases.
    """

    catalogue: Catalogue
    purchases: Purchases
    sales: Sales
    events: Events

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
