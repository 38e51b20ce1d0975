"""What some customers have bought, as numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from carl.core.frames import Purchases
from carl.learning.arrays import Array, batches, spread
from carl.recommend.market import Market

_CELLS = 2_000_000  # Bounds the tables that have a row for each customer.
_CELLS_A_PURCHASE = 40
_NARROWEST = 2000  # Some tables have a column for each peer.


@dataclass(frozen=True)
class Baskets:
    """One row for each customer and product that they bought, by customer and then latest first.

    `days_ago` is for their latest purchase of it, and `first_days_ago` for their first. `kept` is false if they
    returned it each time.
    """

    customer_ids: pd.Index
    customer: Array
    product: Array
    days_ago: Array
    first_days_ago: Array
    kept: Array

    @classmethod
    def of(cls, purchases: Purchases, market: Market) -> "Baskets":
        """Purchases and returns from the market's day on are left out, and so are products that it lacks."""
        products = market.catalogue.products.index
        codes, bought = pd.factorize(purchases["product_id"])
        product = products.get_indexer(pd.Index(bought))[codes]
        days_ago = (np.datetime64(market.day) - purchases["day"].to_numpy("datetime64[D]")).astype(np.int64)
        seen = (product >= 0) & (days_ago > 0)
        customer, customer_ids = pd.factorize(purchases["customer_id"][seen], sort=True)
        returned = (purchases["returned_on"] < pd.Timestamp(market.day)).to_numpy()
        # Sorting one packed number is several times faster than sorting by several columns.
        shape = len(customer_ids), days_ago.max(initial=0) + 1, len(products), 2
        packed = np.ravel_multi_index((customer, days_ago[seen], product[seen], returned[seen]), shape)
        customer, days_ago, product, went_back = np.unravel_index(np.sort(packed), shape)
        pair, _ = pd.factorize(customer * len(products) + product)
        latest = np.flatnonzero(np.diff(np.maximum.accumulate(pair), prepend=-1))
        first = days_ago[latest]
        np.maximum.at(first, pair, days_ago)
        kept = np.bincount(pair[went_back == 0], minlength=len(latest)) > 0
        ids = pd.Index(customer_ids, dtype="str")
        return cls(ids, customer[latest], product[latest], days_ago[latest], first, kept)

    def __len__(self) -> int:
        return len(self.customer_ids)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.customer, minlength=len(self))

    @cached_property
    def starts(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @property
    def days_since_order(self) -> Array:
        days: Array = self.days_ago[self.starts[:-1]]
        return days

    def bought_within(self, customer: Array, days: Array) -> tuple[Array, Array]:
        """For each customer and span of days: the products that they last bought in it, and on how many days."""
        span = max(self.days_ago.max(initial=0), days.max(initial=0)) + 1
        keys = self.customer * span + self.days_ago
        days_so_far = np.concatenate([[0], np.cumsum(np.diff(keys, prepend=-1) > 0)])
        start, end = self.starts[customer], keys.searchsorted(customer * span + days, "right")
        return end - start, days_so_far[end] - days_so_far[start]

    @cached_property
    def liked(self) -> "Baskets":
        """Only what they kept, which is what shows their taste. Some customers may be left with no rows."""
        columns = self.customer, self.product, self.days_ago, self.first_days_ago, self.kept
        return Baskets(self.customer_ids, *(column[self.kept] for column in columns))

    def take(self, customers: Array) -> "Baskets":
        """Only these customers, given by number and in order."""
        customer, place = spread(self.sizes[customers])
        rows = self.starts[customers][customer] + place
        columns = self.product[rows], self.days_ago[rows], self.first_days_ago[rows], self.kept[rows]
        return Baskets(self.customer_ids[customers], customer, *columns)

    def latest(self, days_ago: Array, within: int, most: int) -> "Baskets":
        """The customers who did something most recently."""
        order = np.argsort(days_ago, kind="stable")[:most]
        return self.take(np.sort(order[days_ago[order] <= within]))

    def split(self, width: int) -> Iterator["Baskets"]:
        """Groups of customers for whom a table of this width is small."""
        costs = max(width, _NARROWEST) + _CELLS_A_PURCHASE * self.sizes
        return (self.take(np.arange(part.start, part.stop)) for part in batches(costs, _CELLS))
