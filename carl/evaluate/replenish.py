"""Replay "Order again": of the customers who ordered in the next four weeks, who bought what was listed?"""

from collections.abc import Collection, Iterator
from datetime import date
from functools import cache, partial

import numpy as np
import pandas as pd

from carl.core import progress
from carl.core.sections import PLACES
from carl.evaluate.history import History
from carl.evaluate.results import Result
from carl.learning.boosting import Trees
from carl.learning.intervals import share
from carl.replenish import learner, lists
from carl.replenish.demand import Demand
from carl.replenish.learner import HORIZON
from carl.replenish.lines import Lines
from carl.replenish.models import LearnedChance, StandIn
from carl.settings import Settings

_MORNINGS = 6
_BANDS = {"under 10%": 0.1, "10 to 25%": 0.25, "25 to 50%": 0.5, "50 to 75%": 0.75, "over 75%": np.inf}
_PAIR = ["customer_id", "product_id"]


class Replay:
    """The production code on past mornings. The products' figures are each morning's; the trees are fitted monthly."""

    def __init__(self, history: History, first_day: date) -> None:
        self._history, self._first_day, self._catalogue = history, first_day, history.all_available()
        self._lines = Lines.of(history.purchases, self._catalogue, history.end)
        self._examples = cache(partial(learner.examples, self._lines))
        self._trained = cache(self._train)

    def model(self, day: date) -> LearnedChance | StandIn:
        demand, trees = Demand.of(self._lines.on(day)), self._trained(day - (day - self._first_day) % HORIZON)
        return LearnedChance(demand, trees) if trees else StandIn(demand)

    def lines(self, day: date, customer_ids: Collection[str]) -> Lines:
        return Lines.of(self._history.purchases_on(day, customer_ids), self._catalogue, day)

    def _train(self, day: date) -> Trees | None:
        return learner.fit(pd.concat(map(self._examples, learner.period_starts(day))))


def backtest(history: History, settings: Settings) -> Iterator[Result]:
    days = history.cutoffs(_MORNINGS, 2 * HORIZON.days, HORIZON.days)
    if not days:
        return
    replay = Replay(history, days[0])
    places = pd.concat([_places(history, replay, day) for day in days], ignore_index=True)
    for method, rows in places.groupby("method", sort=False):
        each = rows.groupby(["customer_id", "day"], as_index=False)["bought"].sum()
        figures = {f"precision@{PLACES}": each["bought"] / PLACES, f"hit@{PLACES}": each["bought"] > 0}
        for measure, hits in figures.items():
            yield Result("four places", str(method), measure, share(hits, each["customer_id"]))
    own = places[places["method"] == "learned"]
    for band, rows in own.groupby(pd.cut(own["chance"], [0, *_BANDS.values()], labels=list(_BANDS), right=False)):
        for measure in ("chance", "bought"):
            yield Result("calibration", str(band), measure, share(rows[measure], rows["customer_id"]))


def last_order(lines: Lines) -> pd.DataFrame:
    """What they bought last; of one order, what they have bought most often."""
    times = lines.last - lines.first + 1
    return lists.ranked(lines, 1 / (lines.ago[lines.last] + 1 / (times + 1)), PLACES)


def _most_often(lines: Lines) -> pd.DataFrame:
    times = lines.last - lines.first + 1
    return lists.ranked(lines, times + 1 / (lines.ago[lines.last] + 1), PLACES)


def _places(history: History, replay: Replay, day: date) -> pd.DataFrame:
    """Each method's lists for those who order again. A buyer with an empty list has one row, without a product."""
    progress.step(f"Replaying what was ordered again after {day}")
    soon = history.purchases_between(day, day + HORIZON)[_PAIR].drop_duplicates()
    lines, learned = replay.lines(day, soon["customer_id"].unique()), replay.model(day)
    methods = {"last order": last_order(lines), "bought most often": _most_often(lines)}
    for name, model in (("stand-in", StandIn(learned.demand)), ("learned", learned)):
        methods[name] = lists.ranked(lines, lists.chances(lines, model), PLACES)
    buyers = pd.DataFrame({"customer_id": lines.customer_ids[np.unique(lines.customer)], "day": day})
    places = pd.concat(buyers.merge(listed, how="left").assign(method=name) for name, listed in methods.items())
    return places.assign(bought=pd.MultiIndex.from_frame(places[_PAIR]).isin(pd.MultiIndex.from_frame(soon)))
