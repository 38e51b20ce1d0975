"""When each customer's next mail falls due: once after an order, and then before two anniversaries."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.timing.rhythm import Rhythms, dates, day_numbers, spell

LEAD_DAYS = 14
ANNIVERSARY_PAUSE = 180
ANNIVERSARIES = ("first anniversary", "second anniversary")
MAILED = "already mailed"


class Strategy(Protocol):
    """A way to tell when the next order will come."""

    basis: ClassVar[str]

    def expect(self, rhythms: Rhythms, among: Array) -> Array:
        """The expected day, or NaN, for the customers at these positions."""

    def explain(self, rhythms: Rhythms) -> list[str]:
        """Why that day, for the only customer."""


@dataclass(frozen=True)
class ByPeriod:
    shop_period: int
    basis: ClassVar[str] = "period"

    def expect(self, rhythms: Rhythms, among: Array) -> Array:
        expected: Array = rhythms.last_occasion + np.nan_to_num(rhythms.period, nan=self.shop_period)
        return expected[among]

    def explain(self, rhythms: Rhythms) -> list[str]:
        expected = spell(self.expect(rhythms, np.array([0]))[0])
        if np.isnan(rhythms.period[0]):
            period = f"With one occasion, the period is the shop's, {self.shop_period} days"
        else:
            period = f"The median gap between occasions is {rhythms.period[0]:.0f} days"
        return [f"{period}, which points to an order on {expected}."]


def next_tries(rhythms: Rhythms, strategy: Strategy, mails: pd.DataFrame) -> pd.DataFrame:
    """last_order_on, expected_on, send_on, cycle and basis, by customer_id.

    `mails` has each customer's latest mail: customer_id, mailed_on, expected_on and cycle.
    """
    mail = mails.set_index("customer_id").reindex(rhythms.customers)
    mailed, promised = day_numbers(mail["mailed_on"]), day_numbers(mail["expected_on"])
    last_order = rhythms.day[rhythms.last]
    expected, attempt = next_days(rhythms, strategy, mailed)
    still_expected = (mailed > last_order) & (promised >= rhythms.today)
    expected = np.where(still_expected, promised, expected)
    occasion = pd.Series(pd.DatetimeIndex(dates(rhythms.last_occasion)).strftime("%Y-%m-%d"), rhythms.customers)
    tries = {
        "last_order_on": dates(last_order),
        "expected_on": dates(expected),
        "send_on": dates(expected - LEAD_DAYS),
        "cycle": (occasion + "/" + attempt.astype(str)).mask(still_expected, mail["cycle"]),
        "basis": np.where(still_expected, MAILED, np.array([strategy.basis, *ANNIVERSARIES])[attempt]),
    }
    found = pd.DataFrame(tries, rhythms.customers).astype({"cycle": "str", "basis": "str"})
    found.loc[np.isnan(expected), ["cycle", "basis"]] = None
    return found


def next_days(rhythms: Rhythms, strategy: Strategy, mailed: Array) -> tuple[Array, Array]:
    """The expected day of the next try, or NaN, and which try it is: 0 after the order, else the anniversary."""
    after_order = np.full(len(mailed), np.nan)
    unmailed = np.flatnonzero(~(mailed > rhythms.last_occasion))
    after_order[unmailed] = strategy.expect(rhythms, unmailed)
    anniversaries = np.array([_anniversary(rhythms.last_occasion, years) for years in (1, 2)])
    anniversaries[anniversaries - LEAD_DAYS < mailed + ANNIVERSARY_PAUSE] = np.nan
    tries = np.vstack([after_order, anniversaries])
    tries[tries < rhythms.today] = np.nan
    attempt = (~np.isnan(tries)).argmax(axis=0)
    return tries[attempt, np.arange(len(mailed))], attempt


def _anniversary(days: Array, years: int) -> Array:
    return day_numbers(pd.Series(dates(days)) + pd.DateOffset(years=years))
