"""Rank the products that customers have bought."""

import pandas as pd

from carl.learning.arrays import best, places
from carl.replenish.demand import Demand
from carl.replenish.learner import LearnedChance, StandIn
from carl.replenish.lines import Lines
from carl.replenish.signals import signals

LEAST_CHANCE = 0.1  # For a place in a mail.
_LISTED = ["customer_id", "rank", "product_id", "chance"]


def chances(lines: Lines, demand: Demand, model: LearnedChance | StandIn) -> pd.DataFrame:
    """A row for each pair of `lines`: customer, family, chance, and whether it is kept and available."""
    product, products = lines.product[lines.last], lines.catalogue.products
    found = {
        "customer": lines.customer[lines.last],
        "product": product,
        "family": demand.family_of[product],
        "chance": model.predict(signals(lines, demand)),
        "kept": lines.by_pair(lines.kept) > 0,
        "available": products["available"].to_numpy(bool)[product],
    }
    return pd.DataFrame(found)


def products(lines: Lines, scored: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each customer's likeliest products among those that they kept and can order, however unlikely."""
    return _listed(lines, _on_offer(scored), top)


def wanted(lines: Lines, scored: pd.DataFrame, top: int) -> pd.DataFrame:
    """Those that are likely enough for a mail."""
    return _listed(lines, _on_offer(scored[scored["chance"] >= LEAST_CHANCE]), top)


def _on_offer(scored: pd.DataFrame) -> pd.DataFrame:
    """Of a parent's variants, only the likeliest stays."""
    rows = scored[scored["kept"] & scored["available"]]
    return rows.sort_values("chance", ascending=False, kind="stable").drop_duplicates(["customer", "family"])


def _listed(lines: Lines, scored: pd.DataFrame, top: int) -> pd.DataFrame:
    rows = scored.iloc[best(scored["customer"].to_numpy(), scored["chance"].to_numpy(), top)]
    return rows.assign(
        customer_id=lines.customer_ids[rows["customer"]],
        rank=places(rows["customer"].to_numpy()) + 1,
        product_id=lines.catalogue.products.index[rows["product"]],
    )[_LISTED].reset_index(drop=True)
