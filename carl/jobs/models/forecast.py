"""When each customer is expected to order, and the training of learned timing."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd

from carl.core import progress
from carl.core.records import Model, Trained
from carl.evaluate import timing as evaluation
from carl.jobs.models.train import Trainer
from carl.jobs.workspace import Workspace
from carl.learning.boosting import Trees
from carl.learning.sampling import fold, stable_sample
from carl.store import behaviour, history, mails, models
from carl.timing import learned
from carl.timing.explain import explain
from carl.timing.learned import LearnedTiming
from carl.timing.rhythm import Rhythms, shop_period
from carl.timing.schedule import ByPeriod, Strategy, next_tries

log = logging.getLogger(__name__)

KIND = "timing"
_SAMPLE = 20_000
_FOLDS = 5  # One fold of the customers is never trained on, so any two models can be compared on it.
_RETRAIN = timedelta(learned.RETRAIN_DAYS)


class Forecaster:
    def __init__(self, workspace: Workspace, day: date) -> None:
        self.workspace, self.day, settings = workspace, day, workspace.settings.timing
        with workspace.reading() as db:
            self.model = models.current(db, KIND, _recipe(workspace), day) if settings.strategy != "period" else None
        self.strategy: Strategy
        if self.model and (settings.strategy == "learned" or self.model.metrics["better than by period"]):
            self.strategy = LearnedTiming(Trees.load(self.model.payload), settings.floor)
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
        yield Trainer(KIND, _recipe(workspace), partial(_train, workspace, day))


def _train(workspace: Workspace, day: date, current: Model | None) -> Trained | None:
    with workspace.reading() as db:
        sample = stable_sample(behaviour.buyers(db, day)["customer_id"].tolist(), _SAMPLE)
        orders = history.order_days(db, sample, day)
    if orders.empty:
        return None
    rhythms, floor = Rhythms.to_date(orders), workspace.settings.timing.floor
    held = np.array([fold(name, _FOLDS) == 0 for name in rhythms.customers], bool)
    trees = learned.fit(rhythms.only(~held))
    if trees is None:
        return None
    progress.step("Comparing learned timing with the period")
    held_back, first = rhythms.only(held), evaluation.replayed_days(rhythms).start
    new = evaluation.replay(held_back, {first: LearnedTiming(trees, floor)})
    by_period = evaluation.replay(held_back, {first: ByPeriod(shop_period(rhythms))})
    rival = (
        evaluation.replay(held_back, {first: LearnedTiming(Trees.load(current.payload), floor)}) if current else None
    )
    metrics = {
        "score": "F1",
        "by period": evaluation.score(by_period),
        "better than by period": bool(evaluation.gain(new, by_period).low > 0),
    }
    start = max(orders["day"].min(), orders["day"].max() - timedelta(learned.TRAINING_DAYS)).date()
    model = Model(KIND, day, start, day + _RETRAIN, _recipe(workspace), trees.dump(), evaluation.score(new), metrics)
    return Trained(model, None if rival is None else evaluation.score(rival))


def _recipe(workspace: Workspace) -> str:
    return f"weekly hazard 1, floor {workspace.settings.timing.floor}"


def _rhythms(workspace: Workspace, customer_ids: list[str], day: date) -> Rhythms:
    with workspace.reading() as db:
        return Rhythms.of(history.order_days(db, customer_ids, day), day)
