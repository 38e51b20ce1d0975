"""What many customers' purchases say about each product: its repeat rate, its trend and its season."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
from scipy import sparse

from carl.learning.arrays import Array
from carl.replenish.lines import Lines

PERIOD = 28
YEAR = 365
_PERIODS = [f"share in period {back}" for back in range(2 * YEAR // PERIOD)]  # The last stands for all earlier ones.
_UNKNOWN_RATE = 0.05  # A shop's repeat rate before any customer has ordered twice.
_PRIOR_REPEATS = 0.5
_MOST_ORDERS = 3  # A buyer counts for this many later orders at most, so that a few regulars do not set the rate.
_RARE = 0.002  # Added to both sides of a ratio of shares, so that a single sale makes no trend.


@dataclass(frozen=True)
class Demand:
    """Figures by product_id, as on the morning of `day`. Variants of one parent share theirs."""

    day: date
    shop_rate: float
    figures: pd.DataFrame

    @classmethod
    def of(cls, lines: Lines) -> "Demand":
        shop_rate, repeat_rate = _repeat_rates(lines)
        by_family = _sales_figures(lines).iloc[lines.family_of]
        figures = by_family.set_axis(lines.catalogue.products.index).assign(**{"repeat rate": repeat_rate})
        return cls(lines.day, shop_rate, figures)

    def of_products(self, product_ids: pd.Index) -> "Demand":
        """In this order. A product that was added since `day` has the shop's repeat rate, and no trend or season."""
        if product_ids.equals(self.figures.index):
            return self
        figures = self.figures.reindex(product_ids).fillna({"repeat rate": self.shop_rate, "usual quantity": 1})
        return replace(self, figures=figures)

    def change_since(self, product: Array, ago: Array, day: date) -> Array:
        """These products' demand now against that of so many days before `day`. It tells when a season has ended."""
        period = ((ago - (day - self.day).days) // PERIOD).clip(0, len(_PERIODS) - 1)
        then = self.figures.loc[:, _PERIODS[0] : _PERIODS[-1]].to_numpy()[product, period]
        return _ratio(self.figures["share of the fortnight's orders"].to_numpy()[product], then)


def _repeat_rates(lines: Lines) -> tuple[float, Array]:
    """For the shop and each product: the share of a buyer's later orders that hold the product again.

    With few buyers, a product's rate stays near its category's, and that near the shop's.
    """
    later, product = lines.later_orders[lines.first], lines.product[lines.first]
    orders = later.clip(max=_MOST_ORDERS)
    repeats = orders * (lines.last - lines.first) / later.clip(min=1)
    rate = shop_rate = shrink(repeats.sum(), orders.sum(), np.array(_UNKNOWN_RATE))
    category_of = pd.factorize(lines.catalogue.products["category"], use_na_sentinel=False)[0]
    totals = [np.bincount(product, counts, len(category_of)) for counts in (repeats, orders)]
    for group_of in (category_of, lines.family_of):
        group_repeats, group_orders = (np.bincount(group_of, counts)[group_of] for counts in totals)
        rate = shrink(group_repeats, group_orders, rate)
    return float(shop_rate), rate


def _sales_figures(lines: Lines) -> pd.DataFrame:
    """By family."""
    family, families = lines.family_of[lines.product], lines.family_of.max(initial=-1) + 1
    orders_by_age = np.bincount(lines.orders[1], minlength=1)
    ages = np.arange(len(orders_by_age))
    sold = sparse.coo_array((np.ones(len(lines)), (family, lines.ago)), shape=(families, len(ages)))

    def share(weights: Array) -> Array:
        """The share of orders that held each family, where an order counts by the weight of its age."""
        return np.atleast_1d(sold @ weights.astype(float) / (orders_by_age @ weights or np.nan))

    def between(latest: int, earliest: int) -> Array:
        return share((ages > latest) & (ages <= earliest))

    month, usual = between(0, PERIOD), share(fading(ages, 90))
    lines_sold = np.bincount(family, minlength=families).clip(min=1)
    found = {
        "usual quantity": np.exp(np.bincount(family, np.log(lines.quantity), families) / lines_sold),
        "share of the week's orders": between(0, 7),
        "share of the fortnight's orders": between(0, 14),
        "share of the month's orders": month,
        "trend over days": _ratio(share(fading(ages, 3)), usual),
        "trend over weeks": _ratio(share(fading(ages, 14)), usual),
        "trend over months": _ratio(month, between(PERIOD, 4 * PERIOD)),
        "season": _ratio(between(YEAR - PERIOD, YEAR), between(YEAR, YEAR + PERIOD)),
    }
    count = len(_PERIODS)
    period = (ages // PERIOD).clip(max=count - 1)
    by_period = np.bincount(family * count + period[lines.ago], minlength=families * count).reshape(-1, count)
    shares = by_period / np.bincount(period, orders_by_age, count).clip(min=1)
    return pd.DataFrame(found | dict(zip(_PERIODS, shares.T, strict=True)))


def shrink(repeats: Array, orders: Array, prior: Array) -> Array:
    """A repeat rate that starts at the prior and follows the counts as they grow.

    The lower the prior, the more it takes to leave it: one sofa bought twice is a fluke, one coffee is a habit.
    """
    rate: Array = (repeats + _PRIOR_REPEATS) / (orders + _PRIOR_REPEATS / prior)
    return rate


def fading(ages: Array, half_life: float) -> Array:
    """Weights for whole-number ages. None is zero, so an order that is dated centuries back still gives shares."""
    weights: Array = np.exp2(-np.arange(ages.max(initial=0) + 1) / half_life).clip(min=1e-30)
    return np.asarray(weights[ages])


def _ratio(share: Array, other: Array) -> Array:
    ratio: Array = (share + _RARE) / (other + _RARE)
    return ratio
