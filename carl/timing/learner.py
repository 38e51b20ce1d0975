"""Train learned timing, and compare it with the period."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from typing import Any, ClassVar, NamedTuple

import numpy as np

from carl.core import progress
from carl.core.frames import OrderDays
from carl.learning.boosting import Trees
from carl.learning.models import StoredModel, Trained
from carl.learning.sampling import fold
from carl.timing.learned import RETRAIN_DAYS, TRAINING_DAYS, LearnedTiming, fit
from carl.timing.replay import gain, replay, replayed_days, score
from carl.timing.rhythm import Rhythms, shop_period
from carl.timing.schedule import ByPeriod
from carl.timing.weeks import INPUTS

_FOLDS = 5  # One fold of the customers is never trained on, so any two models can be compared on it.


class TimingData(NamedTuple):
    orders: OrderDays
    day: date


@dataclass(frozen=True)
class TimingLearner:
    floor: float
    kind: ClassVar[str] = "timing"
    inputs: ClassVar[Sequence[str]] = INPUTS

    @property
    def parameters(self) -> dict[str, Any]:
        return asdict(self)

    def train(self, data: TimingData, current: StoredModel | None) -> Trained | None:
        if data.orders.empty:
            return None
        rhythms, days = Rhythms.to_date(data.orders), data.orders["day"]
        held = np.array([fold(name, _FOLDS) == 0 for name in rhythms.customers], bool)
        trees = fit(rhythms.only(~held))
        if trees is None:
            return None
        progress.step("Comparing learned timing with the period")
        held_back, first = rhythms.only(held), replayed_days(rhythms).start
        new = replay(held_back, {first: LearnedTiming(trees, self.floor)})
        by_period = replay(held_back, {first: ByPeriod(shop_period(rhythms))})
        rival = score(replay(held_back, {first: LearnedTiming(self.load(current), self.floor)})) if current else None
        metrics = {
            "score": "F1",
            "by period": score(by_period),
            "better than by period": bool(gain(new, by_period).low > 0),
        }
        start = max(days.min(), days.max() - timedelta(TRAINING_DAYS)).date()
        return Trained(trees, start, data.day + timedelta(RETRAIN_DAYS), score(new), metrics, rival)

    def load(self, stored: StoredModel) -> Trees:
        return Trees.load(stored)
