"""What is known about a customer and a product that they have bought."""

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.replenish.demand import PERIOD, YEAR, Demand, fading, shrink
from carl.replenish.lines import Lines

ESTIMATE = "estimate"  # The chance from counts alone: of at least one repeat among their orders in a period.
# The model's inputs. With a 1, the chance can only rise with the input, which keeps the trees from learning noise.
INPUTS = {
    ESTIMATE: 0,
    "share of their later orders": 0,
    "times bought": 1,
    "orders since the first": 0,
    "days since the last": 0,
    "days between": 0,
    "overdue": 0,
    "share of their last orders": 1,
    "share of their last months": 1,
    "bought in the last weeks": 1,
    "bought in the last months": 1,
    "bought in the last years": 1,
    "bought a year ago": 1,
    "quantity": 0,
    "quantity against their usual": 1,
    "days since their last order": 0,
    "their orders lately": 1,
    "their products an order": 0,
    "their repeat rate": 1,
    "repeat rate": 1,
    "price": 0,
    "share of the week's orders": 1,
    "share of the month's orders": 1,
    "trend over days": 1,
    "trend over weeks": 1,
    "trend over months": 1,
    "season": 1,
    "demand since they bought it": 1,
}
_ORDERS_HALF_LIFE = 10
_PERIODS_HALF_LIFE = 3
_INDEPENDENCE = 0.8  # Under 1, because whoever has just bought a product seldom has it in their very next order too.


def signals(lines: Lines, demand: Demand) -> pd.DataFrame:
    """The inputs, with a row for each pair of `lines`."""
    customer, product = lines.customer[lines.last], lines.product[lines.last]
    demand = demand.of_products(lines.catalogue.products.index)
    of_product = {name: demand.figures[name].to_numpy()[product] for name in INPUTS if name in demand.figures}
    bulk = np.log(lines.quantity / demand.figures["usual quantity"].to_numpy()[lines.product])
    rate = _own_rate(lines, of_product["repeat rate"])
    found = {
        ESTIMATE: 1 - (1 - rate) ** (_orders_a_period(lines, customer) ** _INDEPENDENCE),
        "share of their later orders": rate,
        "quantity against their usual": bulk[lines.last] - _mean(lines.customer, bulk)[customer],
        "demand since they bought it": demand.change_since(product, lines.ago[lines.last], lines.day),
        "price": lines.catalogue.products["price"].to_numpy(float)[product],
    }
    found |= of_product | _habit(lines) | _customer(lines)
    return pd.DataFrame(np.array([found[name] for name in INPUTS], np.float32).T, columns=list(INPUTS), copy=False)


def _own_rate(lines: Lines, repeat_rate: Array) -> Array:
    """The share of their orders since the first purchase that held the product, with the latest counting most.

    With few such orders it stays near the product's repeat rate.
    """
    weights = fading(lines.later_orders, _ORDERS_HALF_LIFE)
    repeats = lines.by_pair(weights) - weights[lines.first]
    return shrink(repeats, _faded_count(lines.later_orders[lines.first], _ORDERS_HALF_LIFE), repeat_rate).clip(max=1)


def _orders_a_period(lines: Lines, customer: Array) -> Array:
    """How many orders these customers place in a period in which they order at all."""
    owner, ago = lines.orders
    orders: Array = np.bincount(owner, fading(ago // PERIOD, _PERIODS_HALF_LIFE))[customer]
    return orders / _active_periods(lines, customer)


def _active_periods(lines: Lines, customer: Array) -> Array:
    return np.bincount(lines.orders[0], _once_a_period(*lines.orders))[customer]


def _habit(lines: Lines) -> dict[str, Array]:
    ago, repeats, customer = lines.ago, lines.last - lines.first, lines.customer[lines.last]
    between = (ago[lines.first] - ago[lines.last]) / np.where(repeats, repeats, np.nan)
    recent = lines.by_pair(fading(lines.later_orders, 1.5)) / _faded_count(lines.order_counts[customer], 1.5)
    return {
        "times bought": repeats + 1,
        "orders since the first": lines.later_orders[lines.first],
        "days since the last": ago[lines.last],
        "days between": between,
        "overdue": ago[lines.last] / between,
        "share of their last orders": recent,
        "share of their last months": lines.by_pair(_once_a_period(lines.pair, ago)) / _active_periods(lines, customer),
        "bought in the last weeks": lines.by_pair(fading(ago, 21)),
        "bought in the last months": lines.by_pair(fading(ago, 90)),
        "bought in the last years": lines.by_pair(fading(ago, 300)),
        "bought a year ago": lines.by_pair((ago > YEAR - 2 * PERIOD) & (ago <= YEAR + PERIOD)),
        "quantity": lines.quantity[lines.last],
    }


def _customer(lines: Lines) -> dict[str, Array]:
    (owner, ago), customer = lines.orders, lines.customer[lines.last]
    later = lines.later_orders[lines.first]
    rates, known = (
        np.bincount(customer, (lines.last - lines.first) / later.clip(min=1)),
        np.bincount(customer, later > 0),
    )
    return {
        "days since their last order": ago[np.cumsum(lines.order_counts)[customer] - 1],
        "their orders lately": np.bincount(owner, fading(ago, 60))[customer],
        "their products an order": np.bincount(lines.customer)[customer] / lines.order_counts[customer],
        "their repeat rate": (rates / np.where(known, known, np.nan))[customer],
    }


def _once_a_period(groups: Array, ago: Array) -> Array:
    """Fading weights that count only a group's first row in each period. The rows are sorted by group and day."""
    period = ago // PERIOD
    starts = (np.diff(groups, prepend=-1) != 0) | (np.diff(period, prepend=-1) != 0)
    return np.where(starts, fading(period, _PERIODS_HALF_LIFE), 0)


def _faded_count(count: Array, half_life: float) -> Array:
    """The sum of the fading weights of ages 0 to count - 1."""
    return np.asarray((1 - fading(count, half_life)) / (1 - 0.5 ** (1 / half_life)))


def _mean(groups: Array, values: Array) -> Array:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups).clip(min=1))
