"""Compare ways to time the mails."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from carl.core import progress
from carl.evaluate.history import History
from carl.evaluate.results import Result
from carl.learning.arrays import Array
from carl.learning.intervals import estimate
from carl.settings import Settings
from carl.timing import learned
from carl.timing.replay import f1, replay, replayed_days
from carl.timing.rhythm import YEAR, Rhythms, shop_period, spell
from carl.timing.schedule import ByPeriod, Strategy


@dataclass(frozen=True)
class YearLater(ByPeriod):
    """The paper's example made a rule: every customer's period is a year."""

    shop_period: int = YEAR

    def expect(self, rhythms: Rhythms, among: Array) -> Array:
        return np.asarray(rhythms.last_occasion[among] + self.shop_period)


def backtest(history: History, settings: Settings) -> Iterator[Result]:
    if history.purchases.empty:
        return
    rhythms = Rhythms.to_date(history.purchases[["customer_id", "day"]].drop_duplicates())
    methods: dict[str, dict[int, Strategy]] = {"a year later": {}, "by period": {}, "learned": {}}
    for day in replayed_days(rhythms)[:: learned.RETRAIN_DAYS]:
        progress.step(f"Training the timing model as of {spell(day)}")
        past = rhythms.on(day)
        by_period, trees = ByPeriod(shop_period(past)), learned.fit(past)
        methods["a year later"][day], methods["by period"][day] = YearLater(), by_period
        methods["learned"][day] = learned.LearnedTiming(trees, settings.timing.floor) if trees else by_period
    for method, strategies in methods.items():
        if strategies and (counts := replay(rhythms, strategies))["reorders"].any():
            for measure, figure in (("mails timely", _timely), ("reorders reached", _reached), ("F1", f1)):
                yield Result("daily campaign", method, measure, estimate(counts, figure))


def _timely(sums: pd.DataFrame) -> "pd.Series[Any]":
    return sums["timely"] / sums["mails"]


def _reached(sums: pd.DataFrame) -> "pd.Series[Any]":
    return (sums["timely"] / sums["reorders"]).clip(upper=1)
