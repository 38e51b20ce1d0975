"""How much more one arm ordered than another, over everyone assigned whose window has closed.

`mails` has a row an assignment: person, arm, holdout_share, newsletter_share, planned_on, closed, orders, revenue.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from carl.core.records import Arm

_SHARES = ["holdout_share", "newsletter_share"]
# With less than this, the normal curve is no guide.
_LEAST_IN_STRATUM = 10
_LEAST_PEOPLE = 30
_LEAST_BUYERS = 20
_SMALLEST_OF_INTEREST = 0.1  # A share of what the other arm orders.
_DETECTABLE = 2.8  # In standard errors: found four times in five, at 95% confidence.
_GUESSED_CHANCE = 1 / 3  # Of an order in the window, until the shop's own figures say.


class Conclusion(StrEnum):
    MORE = "more"
    LESS = "less"
    ALIKE = "no difference of 10% or more"
    TOO_FEW = "too few to tell"


@dataclass(frozen=True)
class Lift:
    """`extra`, `low` and `high` are totals over the arm's `compared` assignments. The rates are for one."""

    arm: Arm
    against: Arm
    measure: str
    verdict: Conclusion
    compared: int
    compared_with: int
    rate: float | None = None
    rate_against: float | None = None
    extra: float | None = None
    low: float | None = None
    high: float | None = None
    more_needed: int | None = None  # Closed windows, over all arms.


def lift(mails: pd.DataFrame, arm: Arm, against: Arm, measure: str) -> Lift | None:
    """None if the two arms never ran side by side."""
    columns = dict.fromkeys(["person", "arm", *_SHARES, "planned_on", "closed", "orders", measure])
    tried = mails.loc[(_share(mails, arm) > 0) & (_share(mails, against) > 0), list(columns)]
    if tried.empty:
        return None
    rows = _comparable(tried[tried["closed"] & tried["arm"].isin([arm, against])], arm)
    own, other = rows[rows["own"]], rows[~rows["own"]]
    facts = arm, against, measure
    people = min(own["person"].nunique(), other["person"].nunique())
    error = _standard_error(rows, measure) if people >= _LEAST_PEOPLE else 0
    if not error or rows.loc[rows["orders"] > 0, "person"].nunique() < _LEAST_BUYERS:
        return Lift(*facts, Conclusion.TOO_FEW, len(own), len(other), more_needed=_guess_needed(tried, arm, against))
    total, without = float(own[measure].sum()), float((other[measure] * other["odds"]).sum())
    extra, margin = total - without, float(stdtrit(people - 1, 0.975)) * error
    verdict = _verdict(extra - margin, extra + margin, _SMALLEST_OF_INTEREST * abs(without))
    sought = max(abs(extra), _SMALLEST_OF_INTEREST * abs(without), error / 100)
    more = _about(tried["closed"].sum() * ((_DETECTABLE * error / sought) ** 2 - 1))
    figures = total / len(own), without / len(own), extra, extra - margin, extra + margin
    return Lift(*facts, verdict, len(own), len(other), *figures, more if verdict == Conclusion.TOO_FEW else None)


def _share(mails: pd.DataFrame, arm: Arm) -> pd.Series:
    rest = (1 - mails["holdout_share"] - mails["newsletter_share"]).round(9)
    return rest if arm == Arm.CARL else mails[f"{arm}_share"]


def _comparable(rows: pd.DataFrame, arm: Arm) -> pd.DataFrame:
    """Arms are compared only under the same shares, or a change of shares would pass a season off as a lift.

    `odds` is how many of the arm's assignments in that stratum one of the other arm's stands for.
    """
    rows = rows.assign(own=rows["arm"] == arm, stratum=rows.groupby(_SHARES).ngroup())
    own = rows.groupby("stratum")["own"].transform("sum")
    other = rows.groupby("stratum")["own"].transform("size") - own
    return rows.assign(odds=own / other)[np.minimum(own, other) >= _LEAST_IN_STRATUM]


def _standard_error(rows: pd.DataFrame, measure: str) -> float:
    """Of the extra total. An address keeps its arm, so its rows count as one draw.

    The spread is taken from both arms together, as in a permutation test. By its own spread, a small holdout that
    happens to lack a big order looks both poor and steady, which would prove a lift that is not there.
    """
    cells = rows.groupby(["stratum", "own"])[measure]
    size = cells.transform("size")
    residual = (rows[measure] - cells.transform("mean")) * np.sqrt(size / (size - 1))
    return float(np.linalg.norm((residual * np.sqrt(rows["odds"])).groupby(rows["person"]).sum()))


def _verdict(low: float, high: float, of_interest: float) -> Conclusion:
    if low > 0 or high < 0:
        return Conclusion.MORE if low > 0 else Conclusion.LESS
    return Conclusion.ALIKE if max(-low, high) < of_interest else Conclusion.TOO_FEW


def _guess_needed(tried: pd.DataFrame, arm: Arm, against: Arm) -> int:
    """With no interval to go by: what it takes to find 10% more buyers, at the latest shares."""
    closed, latest = tried[tried["closed"]], tried.nlargest(1, "planned_on")
    chance = ((closed["orders"] > 0).sum() + _LEAST_BUYERS * _GUESSED_CHANCE) / (len(closed) + _LEAST_BUYERS)
    in_each = max((_DETECTABLE / _SMALLEST_OF_INTEREST) ** 2 * (1 - chance) / chance, 2 * _LEAST_PEOPLE)
    return _about(in_each * sum(1 / _share(latest, one).iloc[0] for one in (arm, against)) - len(closed))


def _about(number: float) -> int:
    """Rounded up to two digits, and to at least ten."""
    step = 10 ** max(int(math.log10(max(number, 10))) - 1, 1)
    return int(max(math.ceil(number / step), 1) * step)
