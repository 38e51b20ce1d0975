"""Learned timing: the chance of an order in each week after the last one, given that none has come yet.

The weeks are counted from the last order and not from today, so the likeliest ones stay put until they arrive.
"""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
import xgboost
from numpy.lib.stride_tricks import sliding_window_view

from carl.learning.arrays import Array, spread
from carl.learning.boosting import Trees
from carl.timing.rhythm import LEAST_REACH, LEAST_REORDERERS, YEAR, Rhythms, spell
from carl.timing.strategy import Limits
from carl.timing.weeks import INPUTS, WEEKS, Calendar, describe

TRAINING_DAYS = 3 * YEAR
RETRAIN_DAYS = 28
_LEAST_DAYS = 120
_ROUNDS = 100
_PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "eta": 0.12,
    "min_child_weight": 20,
    "colsample_bytree": 0.6,
}
_BINS = 64
_ANNIVERSARY_FLOOR = 0.15
_HALF_WINDOW = 14  # Days. The order is expected in the middle of the likeliest four weeks.
# A sharp peak fits into several runs of four weeks. These weights put it just past the middle, where day 365 falls.
_WINDOW = np.array([0.9, 1.05, 1.1, 0.95])


def fit(rhythms: Rhythms) -> Trees | None:
    """Learn from every whole week that a customer waited, those who are still waiting included."""
    if (rhythms.last > rhythms.first).sum() < LEAST_REORDERERS or np.ptp(rhythms.day) < _LEAST_DAYS:
        return None
    orders = np.arange(len(rhythms.day))
    next_day = np.where(orders < rhythms.last[rhythms.owner], np.roll(rhythms.day, -1), np.inf)
    reorder_week = np.floor((next_day - rhythms.day - 1) / 7)
    waits = np.minimum(reorder_week + 1, (rhythms.today - rhythms.day - 1) // 7).clip(max=WEEKS).astype(int)
    which, week = spread(np.where(rhythms.day >= rhythms.today - TRAINING_DAYS, waits, 0))
    if (reordered := week == reorder_week[which]).sum() < LEAST_REORDERERS:
        return None
    calendar = Calendar.of(rhythms)
    inputs = np.concatenate([part.to_numpy() for part in describe(rhythms, calendar, orders, which, week)])
    rows = xgboost.QuantileDMatrix(inputs, reordered, max_bin=_BINS)
    return Trees.fit(rows, INPUTS, _ROUNDS, _PARAMETERS | {"max_bin": _BINS}, **asdict(calendar))


@dataclass(frozen=True)
class LearnedTiming:
    trees: Trees
    floor: float
    basis: ClassVar[str] = "learned"

    def expect(self, rhythms: Rhythms, limits: Limits) -> Array:
        start, chance = self.likeliest(rhythms, limits)
        lead = limits.timing.lead_days
        # A mail that has to go late moves the expected day with it, and so keeps its days to be delivered in.
        soonest = np.maximum(limits.earliest(rhythms) + lead, rhythms.today + min(lead, _HALF_WINDOW))
        return np.where(chance >= self.floor, np.maximum(start + _HALF_WINDOW, soonest), np.nan)

    def worth_an_anniversary(self, rhythms: Rhythms) -> Array:
        """Yearly buyers are, and those with a fair chance of an order around their first anniversary."""
        first_week = (rhythms.anniversary(1) - _HALF_WINDOW - rhythms.day[rhythms.last]).astype(int) // 7
        which, ahead = spread(np.full(len(first_week), len(_WINDOW)))
        hazards = self._hazards(rhythms, which, first_week[which] + ahead).reshape(-1, len(_WINDOW))
        likely = 1 - (1 - hazards).prod(axis=1) >= min(self.floor, _ANNIVERSARY_FLOOR)
        return np.asarray(likely | (np.abs(rhythms.period - YEAR) <= 2 * _HALF_WINDOW))

    def explain(self, rhythms: Rhythms, limits: Limits) -> list[str]:
        (start,), (chance,) = self.likeliest(rhythms, limits)
        if chance < self.floor:
            best = f"; the best has {chance:.0%}" if chance >= 0 else ""
            return [f"No four weeks ahead reach a {self.floor:.0%} chance of an order{best}."]
        return [
            f"The likeliest four weeks for an order start on {spell(start)}. Once they begin, their chance is "
            f"{chance:.0%}; a mail needs {self.floor:.0%}."
        ]

    def likeliest(self, rhythms: Rhythms, limits: Limits) -> tuple[Array, Array]:
        """The first day of the likeliest four weeks that reach the floor, and their chance once they begin.

        They stay open until their middle, so that a missed mail is made up. With none open, the chance is -1.
        """
        hazards = self._open_hazards(rhythms, limits.oldest_deadline)
        waiting = np.cumprod(np.c_[np.ones(len(hazards)), 1 - hazards], axis=1)
        likelihood = sliding_window_view(-np.diff(waiting), len(_WINDOW), axis=1) @ _WINDOW
        chance = 1 - waiting[:, len(_WINDOW) :] / waiting[:, : -len(_WINDOW)].clip(min=1e-300)
        start = rhythms.day[rhythms.last, None] + 1 + 7 * np.arange(chance.shape[1])
        middle = start + _HALF_WINDOW
        # An order that would only top up the last occasion is not worth a mail.
        top_up = start <= np.where(rhythms.reach > LEAST_REACH, rhythms.last_occasion + rhythms.reach, 0)[:, None]
        # If their mail has to wait a week or more, their chance counts days that will be over by then.
        held_up = middle - limits.timing.lead_days + 7 <= limits.earliest(rhythms)[:, None]
        chance[(middle < limits.oldest_deadline) | top_up | held_up] = -1
        best = np.where(chance >= self.floor, 1 + likelihood, chance).argmax(axis=1)
        customer = np.arange(len(best))
        return start[customer, best], chance[customer, best]

    def _open_hazards(self, rhythms: Rhythms, oldest_deadline: int) -> Array:
        """A row for each customer and a column for each week. Weeks too long past for a mail are left at zero."""
        over = ((oldest_deadline - _HALF_WINDOW - rhythms.day[rhythms.last] - 1) // 7).clip(0)
        which, ahead = spread((WEEKS - over).clip(0))
        week, hazards = over[which] + ahead, np.zeros((len(over), WEEKS))
        hazards[which, week] = self._hazards(rhythms, which, week)
        return hazards

    def _hazards(self, rhythms: Rhythms, which: Array, week: Array) -> Array:
        parts = describe(rhythms, Calendar(**self.trees.notes), rhythms.last, which, week)
        return np.concatenate([self.trees.predict(rows) for rows in parts])
