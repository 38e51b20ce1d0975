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
from carl.settings.timing import TimingSettings
from carl.timing import learned
from carl.timing.replay import campaign, counts, f1, gain, replay, replayed_days
from carl.timing.rhythm import YEAR, Rhythms, dates, shop_period, spell
from carl.timing.schedule import ByPeriod
from carl.timing.strategy import Limits, Strategy


@dataclass(frozen=True)
class YearLater(ByPeriod):
    """The paper's example made a rule: every customer's period is a year."""

    shop_period: int = YEAR

    def expect(self, rhythms: Rhythms, limits: Limits) -> Array:
        return np.where(limits.tries == 0, rhythms.last_occasion + self.shop_period, np.nan)


def backtest(history: History, settings: Settings) -> Iterator[Result]:
    if history.purchases.empty:
        return
    rhythms = _rhythms(history, settings.timing)
    for method, strategies in _methods(rhythms, settings.timing).items():
        if strategies and (found := replay(rhythms, strategies, settings.timing))["reorders"].any():
            for measure, figure in (("mails timely", _timely), ("reorders reached", _reached), ("F1", f1)):
                yield Result("daily campaign", method, measure, estimate(found, figure))


def mails(history: History, settings: Settings) -> pd.DataFrame:
    """customer_id, day: the mails of the replayed campaign, under the shop's strategy."""
    timing = settings.timing
    if history.purchases.empty or not (days := replayed_days(rhythms := _rhythms(history, timing))):
        return history.purchases[["customer_id", "day"]].iloc[:0]
    methods = _methods(rhythms, timing)
    by_period, learnt = (campaign(rhythms, methods[name], timing) for name in ("by period", "learned"))
    better = gain(*(counts(rhythms, one, days.start, timing) for one in (learnt, by_period))).low > 0
    sent = learnt if timing.strategy == "learned" or (timing.strategy == "auto" and better) else by_period
    return pd.DataFrame({"customer_id": rhythms.customers[sent["owner"]], "day": dates(sent["day"].to_numpy())})


def _rhythms(history: History, timing: TimingSettings) -> Rhythms:
    return Rhythms.to_date(history.purchases[["customer_id", "day"]].drop_duplicates(), timing.quiet_days)


def _methods(rhythms: Rhythms, timing: TimingSettings) -> dict[str, dict[int, Strategy]]:
    """Each method's strategies, by the day on which they were trained."""
    methods: dict[str, dict[int, Strategy]] = {"a year later": {}, "by period": {}, "learned": {}}
    for day in replayed_days(rhythms)[:: learned.RETRAIN_DAYS]:
        progress.step(f"Training the timing model as of {spell(day)}")
        past = rhythms.on(day)
        by_period, trees = ByPeriod(shop_period(past)), learned.fit(past)
        methods["a year later"][day], methods["by period"][day] = YearLater(), by_period
        methods["learned"][day] = learned.LearnedTiming(trees, timing.floor) if trees else by_period
    return methods


def _timely(sums: pd.DataFrame) -> "pd.Series[Any]":
    return sums["timely"] / sums["mails"]


def _reached(sums: pd.DataFrame) -> "pd.Series[Any]":
    return (sums["timely"] / sums["reorders"]).clip(upper=1)
