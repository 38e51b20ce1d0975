"""Replay the daily campaign's timing. A mail is timely if the customer's next order comes 1 to 28 days after it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from carl.core import progress
from carl.evaluate.history import History
from carl.evaluate.intervals import Estimate, Result, estimate
from carl.learning.arrays import Array
from carl.plan.rules import AFTER_ORDER, BETWEEN_MAILS
from carl.settings import Settings
from carl.timing import learned
from carl.timing.rhythm import YEAR, Rhythms, shop_period, spell
from carl.timing.schedule import LEAD, ByPeriod, Strategy, next_days

TIMELY = 2 * LEAD
_AFTER_ORDER, _BETWEEN_MAILS = AFTER_ORDER.days, BETWEEN_MAILS.days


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


def replayed_days(rhythms: Rhythms) -> range:
    """The later half of the history, a year at most, less the days whose mails have no outcome yet."""
    end = rhythms.today - TIMELY
    return range(max(end - YEAR, (int(rhythms.day.min()) + rhythms.today) // 2 + 1), end)


def replay(rhythms: Rhythms, strategies: Mapping[int, Strategy]) -> pd.DataFrame:
    """Each customer's mails, timely mails and reorders. `strategies` says which takes over on which day.

    A week is played at a time: an order during the week cannot lead to a mail before the next.
    """
    start, end, everyone = min(strategies), rhythms.today - TIMELY, np.arange(len(rhythms.customers))
    expected, mailed = np.full((2, len(everyone)), np.nan)
    counts = np.zeros((2, len(everyone)), int)
    days, strategy = np.append(rhythms.day, np.inf), strategies[start]
    for today in range(start, end, 7):
        upcoming = rhythms.orders_until(everyone, np.array(today - 1))
        last_order = np.where(upcoming > rhythms.first, days[upcoming - 1], np.nan)
        next_order = np.where(upcoming <= rhythms.last, days[upcoming], np.inf)
        # Other customers' forecasts would come out as they did a week ago.
        stale = (last_order >= today - 7) | (expected - LEAD < today)
        if today in strategies:
            strategy, stale = strategies[today], ~np.isnan(last_order)
        expected[stale] = next_days(rhythms.only(stale).on(today), strategy, mailed[stale])[0]
        day = np.fmax(np.maximum(expected - LEAD, last_order + _AFTER_ORDER + 1).clip(today), mailed + _BETWEEN_MAILS)
        sent = (day < min(today + 7, end)) & (day <= expected) & (day < next_order)
        counts += [sent, sent & (next_order <= day + TIMELY)]
        mailed[sent] = day[sent]
    return pd.DataFrame({"mails": counts[0], "timely": counts[1], "reorders": _reorders(rhythms, start, end + LEAD)})


def f1(sums: pd.DataFrame) -> "pd.Series[Any]":
    """The harmonic mean of the share of mails that were timely and the share of reorders that had one."""
    return 2 * sums["timely"] / (sums["mails"] + sums["reorders"])


def score(counts: pd.DataFrame) -> float | None:
    return estimate(counts, f1).value if counts["reorders"].any() else None


def gain(counts: pd.DataFrame, baseline: pd.DataFrame) -> Estimate:
    """How much higher F1 is in one replay than in another of the same customers."""
    both = pd.concat({"new": counts, "old": baseline}, axis="columns")
    return estimate(both, lambda sums: f1(pd.DataFrame(sums["new"])) - f1(pd.DataFrame(sums["old"])))


def _timely(sums: pd.DataFrame) -> "pd.Series[Any]":
    return sums["timely"] / sums["mails"]


def _reached(sums: pd.DataFrame) -> "pd.Series[Any]":
    return (sums["timely"] / sums["reorders"]).clip(upper=1)


def _reorders(rhythms: Rhythms, start: int, end: int) -> Array:
    """Orders that came long enough after the one before for a mail to fit between."""
    day, owner = rhythms.day[1:], rhythms.owner[1:]
    counted = (np.diff(rhythms.owner) == 0) & (np.diff(rhythms.day) > _AFTER_ORDER + 1) & (day > start) & (day <= end)
    return np.bincount(owner[counted], minlength=len(rhythms.customers))
