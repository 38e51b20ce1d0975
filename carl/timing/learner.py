"""Train learned timing, and compare it with the period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from carl.core import progress
from carl.core.frames import OrderDays
from carl.learning.boosting import Trees
from carl.learning.models import StoredModel, Trained
from carl.learning.sampling import fold
from carl.settings.timing import TimingSettings
from carl.timing.learned import RETRAIN_DAYS, TRAINING_DAYS, LearnedTiming, fit
from carl.timing.replay import gain, replay, replayed_days, score
from carl.timing.rhythm import Rhythms, day_date, shop_period
from carl.timing.schedule import ByPeriod
from carl.timing.strategy import Strategy
from carl.timing.weeks import INPUTS

_FOLDS = 5  # One fold of the customers is never trained on, so any two models can be compared on it.


class TimingData(NamedTuple):
    orders: OrderDays
    day: date


@dataclass(frozen=True)
class TimingLearner:
    timing: TimingSettings
    kind: ClassVar[str] = "timing"
    inputs: ClassVar[Sequence[str]] = INPUTS

    @property
    def parameters(self) -> dict[str, Any]:
        return {"floor": self.timing.floor} | self.timing.model_dump(exclude={"strategy"}, exclude_defaults=True)

    def train(self, data: TimingData, current: StoredModel | None) -> Trained | None:
        if data.orders.empty:
            return None
        rhythms, floor = Rhythms.to_date(data.orders, self.timing.quiet_days), self.timing.floor
        held = np.array([fold(name, _FOLDS) == 0 for name in rhythms.customers], bool)
        trees = fit(rhythms.only(~held))
        if trees is None:
            return None
        progress.step("Comparing learned timing with the period")
        held_back, first = rhythms.only(held), replayed_days(rhythms).start

        def play(strategy: Strategy) -> pd.DataFrame:
            return replay(held_back, {first: strategy}, self.timing)

        new, by_period = play(LearnedTiming(trees, floor)), play(ByPeriod(shop_period(rhythms)))
        rival = score(play(LearnedTiming(self.load(current), floor))) if current else None
        metrics = {
            "score": "F1",
            "by period": score(by_period),
            "better than by period": bool(gain(new, by_period).low > 0),
        }
        start = day_date(max(rhythms.day.min(), rhythms.today - 1 - TRAINING_DAYS))
        return Trained(trees, start, data.day + timedelta(RETRAIN_DAYS), score(new), metrics, rival)

    def load(self, stored: StoredModel) -> Trees:
        return Trees.load(stored)
