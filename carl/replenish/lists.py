"""Rank the products that customers have bought. A chance is given for each pair of `Lines`."""

import pandas as pd

from carl.learning.arrays import Array, places
from carl.replenish.demand import Demand
from carl.replenish.learner import LearnedChance, StandIn
from carl.replenish.lines import Lines
from carl.replenish.signals import signals

LEAST_CHANCE = 0.1  # For a place in a mail.


def chances(lines: Lines, demand: Demand, model: LearnedChance | StandIn) -> Array:
    return model.predict(signals(lines, demand))


def ranked(lines: Lines, chance: Array, top: int) -> pd.DataFrame:
    """customer_id, rank, product_id and chance of what each customer kept and can order, however unlikely.

    Of a parent's variants, only the likeliest is listed.
    """
    product, products = lines.product[lines.last], lines.catalogue.products
    pairs = pd.DataFrame({"customer": lines.customer[lines.last], "product": product, "chance": chance})
    pairs = pairs.assign(family=lines.family_of[product])[lines.pair_kept & lines.pair_available]
    pairs = pairs.sort_values(["customer", "chance"], ascending=[True, False]).drop_duplicates(["customer", "family"])
    pairs["rank"] = places(pairs["customer"].to_numpy()) + 1
    shown = pairs[pairs["rank"] <= top]
    shown = shown.assign(customer_id=lines.customer_ids[shown["customer"]], product_id=products.index[shown["product"]])
    return shown[["customer_id", "rank", "product_id", "chance"]].reset_index(drop=True)


def wanted(listed: pd.DataFrame) -> pd.DataFrame:
    """The rows of a list that are likely enough for a mail."""
    return listed[listed["chance"] >= LEAST_CHANCE]
