"""When each customer is expected to order."""

import logging
from collections.abc import Iterator
from datetime import date
from functools import partial

import pandas as pd

from carl.core import progress
from carl.jobs.models.train import Trainer
from carl.jobs.workspace import Workspace
from carl.learning.sampling import stable_sample
from carl.store import behaviour, history, mails, models
from carl.timing.explain import explain
from carl.timing.learned import LearnedTiming
from carl.timing.learner import TimingData, TimingLearner
from carl.timing.rhythm import Rhythms, shop_period
from carl.timing.schedule import ByPeriod, Strategy, next_tries

log = logging.getLogger(__name__)

_SAMPLE = 20_000


class Forecaster:
    def __init__(self, workspace: Workspace, day: date) -> None:
        self.workspace, self.day, settings = workspace, day, workspace.settings.timing
        learner = TimingLearner(settings.floor)
        with workspace.reading() as db:
            self.model = models.current(db, learner, day) if settings.strategy != "period" else None
        self.strategy: Strategy
        if self.model and (settings.strategy == "learned" or self.model.metrics["better than by period"]):
            self.strategy = LearnedTiming(learner.load(self.model), settings.floor)
        else:
            self.strategy = self._by_period()

    def forecast(self, customer_ids: list[str]) -> pd.DataFrame:
        rhythms = _rhythms(self.workspace, customer_ids, self.day)
        tries = next_tries(rhythms, self.strategy, self._last_mails(customer_ids))
        return tries.reindex(pd.Index(customer_ids, dtype="str", name="customer_id")).reset_index()

    def explain(self, customer_id: str) -> list[str]:
        rhythms = _rhythms(self.workspace, [customer_id], self.day)
        return [self._choice(), *explain(rhythms, self.strategy, self._last_mails([customer_id]))]

    def _choice(self) -> str:
        chosen = "Timing is learned" if isinstance(self.strategy, LearnedTiming) else "Timing is by period"
        if self.workspace.settings.timing.strategy == "period":
            return f"{chosen}."
        if self.model is None:
            return f"{chosen}, because no timing model is trained yet."
        if self.model.score is None:
            return f"{chosen}; there were too few reorders to compare the strategies."
        scores = f"learned timing scored F1 {self.model.score:.2f} and the period {self.model.metrics['by period']:.2f}"
        return f"{chosen}. On held-back customers, {scores}."

    def _by_period(self) -> ByPeriod:
        with self.workspace.reading() as db:
            buyers = behaviour.buyers(db, self.day)
        sample = stable_sample(buyers["customer_id"][buyers["returned"]].tolist(), _SAMPLE)
        return ByPeriod(shop_period(_rhythms(self.workspace, sample, self.day)))

    def _last_mails(self, customer_ids: list[str]) -> pd.DataFrame:
        with self.workspace.reading() as db:
            return mails.last_mails(db, customer_ids, self.day)


def forecasts(workspace: Workspace, as_of: date | None = None) -> Iterator[pd.DataFrame]:
    """Every customer's forecast, a block at a time."""
    day = as_of or workspace.today()
    progress.step("Forecasting orders")
    forecaster = Forecaster(workspace, day)
    if workspace.settings.timing.strategy == "learned" and forecaster.model is None:
        log.warning("No timing model is trained, so the period stands in; `carl train` trains one if it can.")
    with workspace.reading() as db:
        return map(forecaster.forecast, history.blocks(history.customer_ids(db, day)))


def trainers(workspace: Workspace, day: date) -> Iterator[Trainer]:
    if workspace.settings.timing.strategy != "period":
        yield Trainer(TimingLearner(workspace.settings.timing.floor), partial(_training_data, workspace, day))


def _training_data(workspace: Workspace, day: date) -> TimingData:
    with workspace.reading() as db:
        sample = stable_sample(behaviour.buyers(db, day)["customer_id"].tolist(), _SAMPLE)
        return TimingData(history.order_days(db, sample, day), day)


def _rhythms(workspace: Workspace, customer_ids: list[str], day: date) -> Rhythms:
    with workspace.reading() as db:
        return Rhythms.of(history.order_days(db, customer_ids, day), day)
