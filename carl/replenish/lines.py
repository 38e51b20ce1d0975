"""Purchases as sorted arrays, which can be cut off at any day."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from carl.core.frames import Catalogue, Purchases
from carl.learning.arrays import Array, places

_COLUMNS = ("customer", "product", "ago", "order", "quantity", "kept")


@dataclass(frozen=True)
class Lines:
    """What was bought before the morning of `day`: a line for each customer, product and day, sorted in that order.

    Customers and products are positions in `customer_ids` and the catalogue. A day's purchases count as one order.
    """

    day: date
    catalogue: Catalogue
    customer_ids: pd.Index
    customer: Array
    product: Array
    ago: Array  # In days; 1 is yesterday.
    order: Array  # Which of the customer's orders it is, from 0.
    quantity: Array
    kept: Array

    @classmethod
    def of(cls, purchases: Purchases, catalogue: Catalogue, day: date) -> "Lines":
        """Lines that name no product of the catalogue, such as postage, are left out."""
        customer, customer_ids = pd.factorize(purchases["customer_id"], sort=True)
        codes, product_ids = pd.factorize(purchases["product_id"])
        product = catalogue.products.index.get_indexer(product_ids)[codes]
        ago = (np.datetime64(day) - purchases["day"].to_numpy("datetime64[D]")).astype(int)
        known, days = np.flatnonzero(product >= 0), ago.max(initial=0) + 1
        # One number that sorts as customer, product and day would, and much faster.
        key = ((customer * len(catalogue.products) + product) * days + days - 1 - ago)[known]
        keys, line = np.unique(key, return_inverse=True)
        quantity, kept = (np.bincount(line, purchases[name].to_numpy()[known]) for name in ("quantity", "kept"))
        pair, day_number = np.divmod(keys, days)
        (customer, product), ago = np.divmod(pair, len(catalogue.products)), days - 1 - day_number
        orders, order = np.unique(customer * days + day_number, return_inverse=True)
        return cls(
            day, catalogue, customer_ids, customer, product, ago, places(orders // days)[order], quantity, kept > 0
        )

    def __len__(self) -> int:
        return len(self.ago)

    def on(self, day: date) -> "Lines":
        """The lines as they were on an earlier morning."""
        earlier = self._where(self.ago > (self.day - day).days)
        return replace(earlier, day=day, ago=earlier.ago - (self.day - day).days)

    def between(self, since: date, until: date) -> "Lines":
        """What was bought from one morning to another."""
        return self._where((self.ago > (self.day - until).days) & (self.ago <= (self.day - since).days))

    def of_customers(self, customers: Array) -> "Lines":
        return self._where(np.isin(self.customer, customers))

    @cached_property
    def pair(self) -> Array:
        """A number for each line's customer and product together."""
        key: Array = self.customer * len(self.catalogue.products) + self.product
        return key

    @cached_property
    def first(self) -> Array:
        """The line of each pair's first purchase."""
        return np.flatnonzero(np.diff(self.pair, prepend=-1))

    @cached_property
    def last(self) -> Array:
        """The line of each pair's last purchase."""
        return np.flatnonzero(np.diff(self.pair, append=-1))

    @property
    def pair_kept(self) -> Array:
        return self.by_pair(self.kept) > 0

    @property
    def pair_available(self) -> Array:
        available: Array = self.catalogue.products["available"].to_numpy(bool)[self.product[self.last]]
        return available

    @cached_property
    def family_of(self) -> Array:
        """A number for each product of the catalogue, which variants of one parent share."""
        return pd.factorize(self.catalogue.products["family"])[0]

    @cached_property
    def order_counts(self) -> Array:
        """By customer."""
        counts = np.zeros(len(self.customer_ids), int)
        np.maximum.at(counts, self.customer, self.order + 1)
        return counts

    @cached_property
    def later_orders(self) -> Array:
        """How many orders the customer has placed since each line."""
        later: Array = self.order_counts[self.customer] - 1 - self.order
        return later

    @cached_property
    def orders(self) -> tuple[Array, Array]:
        """Each order's customer and age in days, by customer and oldest first."""
        counts = self.order_counts
        ago = np.zeros(counts.sum(), int)
        ago[(np.cumsum(counts) - counts)[self.customer] + self.order] = self.ago
        return np.repeat(np.arange(len(counts)), counts), ago

    def by_pair(self, amounts: Array) -> Array:
        """Sum an amount over each pair's lines."""
        return np.bincount(self._pair_number, amounts)

    @cached_property
    def _pair_number(self) -> Array:
        return np.repeat(np.arange(len(self.first)), self.last - self.first + 1)

    def _where(self, mask: Array) -> "Lines":
        rows = np.flatnonzero(mask)
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})
