"""What to remind each customer of."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

import pandas as pd

from carl.core import progress
from carl.core.frames import Catalogue
from carl.core.sections import PLACES
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.train import Trainer, current_model
from carl.jobs.workspace import Workspace
from carl.learning.sampling import stable_sample
from carl.remind import lists
from carl.remind.browsing import MEMORY_DAYS, Browsing
from carl.remind.choices import HISTORY_DAYS
from carl.remind.explain import explain
from carl.remind.learned import UNTRAINED, LearnedReminders, ReminderData, ReminderLearner
from carl.remind.products import ProductIndex
from carl.remind.strategies import STRATEGIES, Strategy
from carl.store import behaviour, history
from carl.store.imports import inventory

log = logging.getLogger(__name__)

_TRAINING_SAMPLE = 10_000


class Reminder:
    def __init__(self, workspace: Workspace, day: date, catalogue: Catalogue) -> None:
        self.workspace, self.day, self.settings = workspace, day, workspace.settings.remind
        self.index = ProductIndex(catalogue)
        self.untrained = False
        self.strategy: Strategy = STRATEGIES.get(self.settings.strategy) or self._learned()

    def reminders(self, customer_ids: list[str], top: int) -> pd.DataFrame:
        return lists.reminders(self._browsing(customer_ids), self.strategy, self.settings, top)

    def explain(self, customer_id: str) -> list[str]:
        browsing = self._browsing([customer_id])
        lines = explain(browsing, self.strategy, self.settings, PLACES)
        if self.untrained and not browsing.bought.all():
            lines.append("No reminder model is trained yet, so fixed weights stand in.")
        return lines

    def _learned(self) -> LearnedReminders:
        model = current_model(self.workspace, ReminderLearner(self.settings), self.day)
        self.untrained = model is None
        return model or UNTRAINED

    def _browsing(self, customer_ids: list[str]) -> Browsing:
        with self.workspace.reading() as db:
            events = behaviour.activity(db, customer_ids, self.day - timedelta(MEMORY_DAYS), self.day)
        return Browsing.of(events, self.index, pd.Timestamp(self.day))


def reminder_lists(workspace: Workspace, as_of: date | None, top: int) -> Iterator[pd.DataFrame]:
    """Every customer's reminders, a block at a time."""
    day = as_of or workspace.today()
    reminder = Reminder(workspace, day, load_catalogue(workspace, day))
    with workspace.reading() as db:
        browsers = sorted(behaviour.browsers(db, day - timedelta(MEMORY_DAYS), day))
    if not browsers:
        log.warning("Nobody has browsed in the %d days before %s, so there are no reminders.", MEMORY_DAYS, day)
    elif reminder.untrained:
        log.warning("No reminder model is trained, so fixed weights stand in; `carl train` trains one if it can.")
    progress.step(f"Listing reminders for {len(browsers):,} customers")
    return (reminder.reminders(block, top) for block in history.blocks(browsers))


def trainers(workspace: Workspace, day: date) -> Iterator[Trainer]:
    if workspace.settings.remind.strategy == "learned":
        with workspace.reading() as db:
            browsed = inventory.latest_event(db) is not None
        yield Trainer(ReminderLearner(workspace.settings.remind), partial(_training_data, workspace, day), browsed)


def _training_data(workspace: Workspace, day: date) -> ReminderData:
    since = day - timedelta(HISTORY_DAYS)
    with workspace.reading() as db:
        events = behaviour.activity(db, stable_sample(behaviour.browsers(db, since, day), _TRAINING_SAMPLE), since, day)
    return ReminderData(events, load_catalogue(workspace, day), day)
