"""What many customers' purchases say about each product: its repeat rate, its trend and its season."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.replenish.lines import Lines

PERIOD = 28
YEAR = 365
_UNKNOWN_RATE = 0.05  # A shop's repeat rate before any customer has ordered twice.
_PRIOR_REPEATS = 0.5
_MOST_ORDERS = 3  # A buyer counts for this many later orders at most, so that a few regulars do not set the rate.
_RARE = 0.002  # Added to both sides of a ratio of shares, so that a single sale makes no trend.


class Demand:
    """Figures by position in the catalogue. Variants of one parent share theirs."""

    def __init__(self, lines: Lines) -> None:
        self._lines, self._order_ages, self._family_of = lines, lines.orders[1], lines.family_of
        self._family, self._families = lines.family_of[lines.product], lines.family_of.max(initial=-1) + 1

    @cached_property
    def repeat_rate(self) -> Array:
        """The share of a buyer's later orders that hold the product again.

        With few buyers it stays near its category's rate, and that near the shop's.
        """
        lines = self._lines
        later = lines.later_orders[lines.first]
        orders = later.clip(max=_MOST_ORDERS)
        repeats = orders * (lines.last - lines.first) / later.clip(min=1)
        rate = shrink(repeats.sum(), orders.sum(), np.array(_UNKNOWN_RATE))
        category_of = pd.factorize(lines.catalogue.products["category"], use_na_sentinel=False)[0]
        for group_of in (category_of, self._family_of):
            group = group_of[lines.product[lines.first]]
            group_repeats, group_orders = (np.bincount(group, counts, len(group_of)) for counts in (repeats, orders))
            rate = shrink(group_repeats[group_of], group_orders[group_of], rate)
        return rate

    @cached_property
    def signals(self) -> pd.DataFrame:
        lines, usual = self._lines, self._fading_share(90)
        sold = np.bincount(self._family, minlength=self._families).clip(min=1)
        quantity = np.bincount(self._family, np.log(lines.quantity), self._families) / sold
        found = {
            "repeat rate": self.repeat_rate,
            "price": lines.catalogue.products["price"].to_numpy(float),
            "usual quantity": np.exp(quantity)[self._family_of],
            "share of the week's orders": self._share(0, 7),
            "share of the month's orders": self._share(0, PERIOD),
            "trend over days": _ratio(self._fading_share(3), usual),
            "trend over weeks": _ratio(self._fading_share(14), usual),
            "trend over months": _ratio(self._share(0, PERIOD), self._share(PERIOD, 4 * PERIOD)),
            "season": _ratio(self._share(YEAR - PERIOD, YEAR), self._share(YEAR, YEAR + PERIOD)),
        }
        return pd.DataFrame(found)

    def change_since(self, product: Array, ago: Array) -> Array:
        """These products' demand now against that of so many days ago, which tells when a season has ended."""
        shares = self._shares_by_period
        then = shares[self._family_of[product], (ago // PERIOD).clip(max=shares.shape[1] - 1)]
        return _ratio(self._share(0, PERIOD // 2)[product], then)

    @cached_property
    def _shares_by_period(self) -> Array:
        """By family and period, the latest first. The last period stands for all earlier ones."""
        count = 2 * YEAR // PERIOD
        period, order_period = ((ago // PERIOD).clip(max=count - 1) for ago in (self._lines.ago, self._order_ages))
        sold = np.bincount(self._family * count + period, minlength=self._families * count).reshape(-1, count)
        return np.asarray(sold / np.bincount(order_period, minlength=count).clip(min=1))

    def _share(self, latest: int, earliest: int) -> Array:
        """The share of the orders between two ages in days that held each product."""
        return self._weighted_share(lambda ago: (ago > latest) & (ago <= earliest))

    def _fading_share(self, half_life: int) -> Array:
        return self._weighted_share(lambda ago: fading(ago, half_life))

    def _weighted_share(self, weight: Callable[[Array], Array]) -> Array:
        """The share of orders that held each product, where each order has a weight by its age."""
        sold = np.bincount(self._family, weight(self._lines.ago), self._families)[self._family_of]
        return np.asarray(sold / (weight(self._order_ages).sum() or np.nan))


def shrink(repeats: Array, orders: Array, prior: Array) -> Array:
    """A repeat rate that starts at the prior and follows the counts as they grow.

    The lower the prior, the more it takes to leave it: one sofa bought twice is a fluke, one coffee is a habit.
    """
    rate: Array = (repeats + _PRIOR_REPEATS) / (orders + _PRIOR_REPEATS / prior)
    return rate


def fading(ages: Array, half_life: float) -> Array:
    """Never zero, so that a customer whose only order is dated centuries back still has shares."""
    weights: Array = np.exp2(-ages / half_life).clip(min=1e-30)
    return weights


def _ratio(share: Array, other: Array) -> Array:
    ratio: Array = (share + _RARE) / (other + _RARE)
    return ratio
