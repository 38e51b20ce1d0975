"""Replay the daily campaign's timing. A mail is timely if the customer's next order comes 1 to 28 days after it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.learning.intervals import Estimate, estimate
from carl.plan.eligibility import QUIET_DAYS, days_to_wait
from carl.timing.rhythm import YEAR, Rhythms
from carl.timing.schedule import LEAD_DAYS, Strategy, next_days

TIMELY_DAYS = 28


def replayed_days(rhythms: Rhythms) -> range:
    """The later half of the history, a year at most, less the days whose mails have no outcome yet."""
    end = rhythms.today - TIMELY_DAYS
    return range(max(end - YEAR, (int(rhythms.day.min()) + rhythms.today) // 2 + 1), end)


def replay(rhythms: Rhythms, strategies: Mapping[int, Strategy]) -> pd.DataFrame:
    """Each customer's mails, timely mails and reorders. `strategies` says which takes over on which day.

    A week is played at a time: an order during the week cannot lead to a mail before the next.
    """
    start, end, everyone = min(strategies), rhythms.today - TIMELY_DAYS, np.arange(len(rhythms.customers))
    expected, mailed = np.full((2, len(everyone)), np.nan)
    counts = np.zeros((2, len(everyone)), int)
    days, strategy = np.append(rhythms.day, np.inf), strategies[start]
    for today in range(start, end, 7):
        upcoming = rhythms.orders_until(everyone, np.array(today - 1))
        last_order = np.where(upcoming > rhythms.first, days[upcoming - 1], np.nan)
        next_order = np.where(upcoming <= rhythms.last, days[upcoming], np.inf)
        # Other customers' forecasts would come out as they did a week ago.
        stale = (last_order >= today - 7) | (expected - LEAD_DAYS < today)
        if today in strategies:
            strategy, stale = strategies[today], ~np.isnan(last_order)
        expected[stale] = next_days(rhythms.only(stale).on(today), strategy, mailed[stale])[0]
        held_back = np.fmax(*days_to_wait(today - last_order, today - mailed).values())
        day = np.maximum(expected - LEAD_DAYS, today + held_back.clip(0))
        sent = (day < min(today + 7, end)) & (day <= expected) & (day < next_order)
        counts += [sent, sent & (next_order <= day + TIMELY_DAYS)]
        mailed[sent] = day[sent]
    return pd.DataFrame(
        {"mails": counts[0], "timely": counts[1], "reorders": _reorders(rhythms, start, end + TIMELY_DAYS // 2)}
    )


def f1(sums: pd.DataFrame) -> "pd.Series[Any]":
    """The harmonic mean of the share of mails that were timely and the share of reorders that had one."""
    return 2 * sums["timely"] / (sums["mails"] + sums["reorders"])


def score(counts: pd.DataFrame) -> float | None:
    return estimate(counts, f1).value if counts["reorders"].any() else None


def gain(counts: pd.DataFrame, baseline: pd.DataFrame) -> Estimate:
    """How much higher F1 is in one replay than in another of the same customers."""
    both = pd.concat({"new": counts, "old": baseline}, axis="columns")
    return estimate(both, lambda sums: f1(pd.DataFrame(sums["new"])) - f1(pd.DataFrame(sums["old"])))


def _reorders(rhythms: Rhythms, start: int, end: int) -> Array:
    """Orders that came long enough after the one before for a mail to fit between."""
    day, owner = rhythms.day[1:], rhythms.owner[1:]
    counted = (np.diff(rhythms.owner) == 0) & (np.diff(rhythms.day) > QUIET_DAYS + 1) & (day > start) & (day <= end)
    return np.bincount(owner[counted], minlength=len(rhythms.customers))
