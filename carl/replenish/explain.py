"""Say what a customer would be offered again, and why."""

from datetime import timedelta

from carl.learning.arrays import Array
from carl.replenish import lists
from carl.replenish.demand import Demand
from carl.replenish.lines import Lines
from carl.replenish.lists import LEAST_CHANCE


def explain(lines: Lines, demand: Demand, chances: Array, top: int) -> list[str]:
    """Sentences about the only customer in `lines`."""
    if not len(lines):
        return ["They have bought nothing from the catalogue, so there is nothing to order again."]
    sentences, products = [_overview(lines)], lines.catalogue.products
    listed, rates = lists.ranked(lines, chances, top), demand.of_products(products.index).figures["repeat rate"]
    for product_id, chance in zip(listed["product_id"], listed["chance"], strict=True):
        product = products.index.get_loc(product_id)
        verdict = "" if chance >= LEAST_CHANCE else ", too low for a mail"
        sentences.append(
            f"{products.loc[product_id, 'title']} ({product_id}): {_percent(chance)}{verdict}. "
            f"{_habit(lines, lines.ago[lines.product == product].tolist())} "
            f"Its repeat rate in the shop is {_percent(float(rates[product_id]))}."
        )
    return sentences


def _overview(lines: Lines) -> str:
    kept = lines.pair_kept
    left_out = {"returned": (~kept).sum(), "not available": (kept & ~lines.pair_available).sum()}
    counts = " and ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    return (
        f"They have bought {len(kept):,} product{'s' * (len(kept) > 1)}{f' ({counts})' if counts else ''}. "
        f"A mail offers one again if the chance that they buy it, should they order in the next four weeks, "
        f"is {LEAST_CHANCE:.0%} or more."
    )


def _habit(lines: Lines, ages: list[int]) -> str:
    orders, last = lines.order_counts[0], lines.day - timedelta(ages[-1])
    if orders == 1:
        return f"It was in their only order, on {last}."
    if len(ages) == 1:
        return f"It was in one of their {orders} orders, on {last}."
    between = (ages[0] - ages[-1]) / (len(ages) - 1)
    return f"It was in {len(ages)} of their {orders} orders, {between:.0f} days apart on average, last on {last}."


def _percent(share: float) -> str:
    """Rounded down, so that a chance just under the threshold does not read as reaching it."""
    return f"{int(share * 100)}%" if share >= 0.01 else "under 1%"
