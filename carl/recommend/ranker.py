"""The learned ranker: boosted trees that order a shortlist by what customers went on to buy."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import xgboost

from carl.core import progress
from carl.core.frames import Purchases
from carl.core.records import Model, Trained
from carl.learning.arrays import Array, best
from carl.learning.boosting import Trees
from carl.recommend.baskets import Baskets
from carl.recommend.candidates import Shelf
from carl.recommend.market import Market
from carl.recommend.saleability import saleability
from carl.recommend.signals import Signals
from carl.settings.recommend import Recommend

KIND = "ranker"
HORIZON = timedelta(days=28)
LESSONS = 13
WINDOW = LESSONS * HORIZON
SLOTS = 4

_MOST_BUYERS = 700  # In a lesson.
_FEWEST_BUYERS = 50  # In all lessons together.
_ROUNDS = 150
_PARAMETERS = {
    "objective": "binary:logistic",
    "learning_rate": 0.07,
    "max_depth": 5,
    "min_child_weight": 10,
    "reg_lambda": 30,
    "colsample_bynode": 0.5,
    "max_bin": 64,
}


@dataclass(frozen=True)
class Lesson:
    """The shortlists of one past morning, for customers who bought from theirs in the four weeks that followed."""

    day: date
    signals: Array
    customer: Array
    bought: Array

    def hits(self, trees: Trees) -> int:
        shown = best(self.customer, trees.predict(self.signals), SLOTS)
        return len(np.unique(self.customer[shown][self.bought[shown]]))

    @property
    def buyers(self) -> int:
        return len(np.unique(self.customer))

    @property
    def weights(self) -> Array:
        """A customer who buys half the list must not drown out those who buy one thing."""
        return np.asarray(np.bincount(self.customer, self.bought)[self.customer] ** -0.5)


class Ranker:
    """A ranking.Strategy. Its scores lie between 0 and 1, and compare only within one customer's list."""

    def __init__(self, trees: Trees, signals: Signals) -> None:
        self._trees, self._signals = trees, signals

    def __call__(self, shelf: Shelf, baskets: Baskets, top: int) -> pd.DataFrame:
        found, signals = self._signals.of(baskets, top)
        scores = self._trees.predict(signals.to_numpy())
        return found.assign(score=scores).iloc[best(found["customer"].to_numpy(), scores, top)]

    def reasons(self, baskets: Baskets, top: int) -> list[pd.Series]:
        """For each row of one customer's list, how far each signal moved its score."""
        _, signals = self._signals.of(baskets, top)
        shown = signals.iloc[np.argsort(-self._trees.predict(signals.to_numpy()), kind="stable")[:top]]
        return [pd.Series(moves, signals.columns) for moves in self._trees.contributions(shown.to_numpy())]


def recipe(settings: Recommend) -> str:
    return f"1, top {settings.success_share:g}, weights {sorted(settings.weights.items())}"


def train(
    market: Market, purchases: Purchases, seller: Trees | None, settings: Recommend, current: Model | None
) -> Trained | None:
    """`seller` is the saleability model. The score is that of a twin that has not seen the last lesson."""
    taught = (lesson(market.on(day), purchases, seller, settings) for day in lesson_days(market.day))
    lessons = [one for one in taught if one]
    trees = fit(lessons)
    if trees is None:
        return None
    last, score, rival_score = lessons[-1], None, None
    if twin := fit(lessons[:-1]):
        score = last.hits(twin) / last.buyers
        # Among few buyers, a tenth fewer hits is mere chance.
        if current and current.as_of <= last.day and last.buyers >= _MOST_BUYERS / 3:
            rival_score = last.hits(Trees.load(current.payload)) / last.buyers
    metrics = {"score": f"hit@{SLOTS} on the shortlist", "buyers": sum(one.buyers for one in lessons)}
    model = Model(
        KIND, market.day, lessons[0].day, market.day + HORIZON, recipe(settings), trees.dump(), score, metrics
    )
    return Trained(model, rival_score)


def lesson_days(day: date) -> list[date]:
    return [day - back * HORIZON for back in range(LESSONS, 0, -1)]


def lesson(market: Market, purchases: Purchases, seller: Trees | None, settings: Recommend) -> Lesson | None:
    progress.step(f"Learning from what customers bought after {market.day}")
    shelf = Shelf(market, saleability(market, seller, settings.success_share), settings)
    everyone = Baskets.of(purchases, market)
    buyers, wanted = next_choices(shelf, everyone, purchases, _MOST_BUYERS)
    if not len(buyers):
        return None
    signals, parts = Signals(shelf, everyone), []
    for part in buyers.split(len(shelf)):
        found, rows = signals.of(part, SLOTS)
        customer = buyers.customer_ids.get_indexer(part.customer_ids)[found["customer"]]
        parts.append((rows.to_numpy(), customer, wanted[customer, found["slot"]]))
    values, customer, bought = (np.concatenate(column) for column in zip(*parts, strict=True))
    telling = np.isin(customer, customer[bought])
    return Lesson(market.day, values[telling], customer[telling], bought[telling]) if telling.any() else None


def next_choices(shelf: Shelf, everyone: Baskets, purchases: Purchases, most: int) -> tuple[Baskets, Array]:
    """Past customers who buy a new family for the first time in the next four weeks; and, by slot, which they buy."""
    market, start = shelf.market, pd.Timestamp(shelf.market.day)
    soon = purchases[purchases["day"].between(start, start + HORIZON, inclusive="left")]
    customer = everyone.customer_ids.get_indexer(pd.Index(soon["customer_id"]))
    slot = np.append(shelf.slot_of, -1)[market.catalogue.products.index.get_indexer(pd.Index(soon["product_id"]))]
    cells = pd.Index((customer * len(shelf) + slot)[(customer >= 0) & (slot >= 0)])
    had = shelf.slot_of[everyone.product]
    cells = cells.difference(pd.Index((everyone.customer * len(shelf) + had)[had >= 0]))
    customer, slot = np.divmod(cells.to_numpy(), max(len(shelf), 1))
    chosen = np.sort(np.random.default_rng(0).permutation(np.unique(customer))[:most])
    wanted, kept = np.zeros((len(chosen), len(shelf)), bool), np.isin(customer, chosen)
    wanted[chosen.searchsorted(customer[kept]), slot[kept]] = True
    return everyone.take(chosen), wanted


def fit(lessons: Sequence[Lesson]) -> Trees | None:
    if sum(one.buyers for one in lessons) < _FEWEST_BUYERS:
        return None
    progress.step("Training the ranker")
    signals, bought = np.vstack([one.signals for one in lessons]), np.concatenate([one.bought for one in lessons])
    weights = np.concatenate([one.weights for one in lessons])
    return Trees.fit(xgboost.DMatrix(signals, bought, weight=weights), _ROUNDS, _PARAMETERS)
