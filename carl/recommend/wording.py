"""A customer's new products, in sentences."""

import pandas as pd

from carl.recommend.baskets import Baskets
from carl.recommend.candidates import CandidateIndex
from carl.recommend.signals import TOPICS


def overview(index: CandidateIndex, baskets: Baskets) -> str:
    if not len(index):
        return "None: no product in stock is new."
    if not baskets.kept.any():
        return "None: they have bought and kept nothing from the catalogue that a new product could be like."
    left = len(index) - int(index.owned(baskets).sum())
    return f"New products in stock: {len(index):,}, of which they have not bought {left:,}."


def blend_lines(index: CandidateIndex, listed: pd.DataFrame, trained: bool) -> list[str]:
    weight, n = index.settings.similarity_weight, index.settings.candidates
    method = f"The {n} most similar to each product that they kept are ranked by {weight:g}·G + {1 - weight:g}·s."
    stand_in = [] if trained else ["There is no saleability model yet, so s is the same for all."]
    return [method, *stand_in, *_products(index, listed)]


def learned_lines(index: CandidateIndex, listed: pd.DataFrame, moves: pd.DataFrame) -> list[str]:
    method = "A learned ranker orders them by what customers like this one went on to buy."
    lines = zip(_products(index, listed), moves.T.groupby(TOPICS.get).sum().idxmax(), strict=True)
    return [method, *(f"{line} What counted most: {topic}." for line, topic in lines)]


def _products(index: CandidateIndex, listed: pd.DataFrame) -> list[str]:
    titles = index.market.catalogue.products["title"]
    return [
        f"{row['rank']}. {titles[row['product_id']]} ({row['product_id']}): score {row['score']:.3f}, "
        f"similarity G {row['similarity']:.3f}, saleability s {row['saleability']:.3f}."
        + _reason(titles, row["because_of"])
        + ("" if row["surely_new"] else " Its launch is a guess, so the mail does not call it new.")
        for row in listed.to_dict("records")
    ]


def _reason(titles: pd.Series, bought: str | float) -> str:
    if isinstance(bought, str):
        return f" It is like {titles[bought]} ({bought}), which they bought."
    return " Nothing that they kept is clearly like it, so the mail gives no reason."
