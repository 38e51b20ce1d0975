"""Choose the products of the day's mails."""

from datetime import date
from functools import cached_property

import pandas as pd

from carl.core.frames import Catalogue
from carl.core.records import Arm
from carl.core.sections import PLACES
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.recommend import Recommender
from carl.jobs.models.remind import Reminder
from carl.jobs.workspace import Workspace
from carl.plan.content import Contents, contents


class ContentPlanner:
    """The catalogue and its models are loaded only once somebody is due."""

    def __init__(self, workspace: Workspace, day: date) -> None:
        self._workspace, self._day = workspace, day

    @cached_property
    def catalogue(self) -> Catalogue:
        return load_catalogue(self._workspace, self._day)

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(self._workspace, self._day, self.catalogue)

    @cached_property
    def reminder(self) -> Reminder:
        return Reminder(self._workspace, self._day, self.catalogue)

    def contents(self, customers: pd.DataFrame) -> Contents:
        """The items of those customers (customer_id, arm) who have something to be shown.

        Carl's own mail decides who that is in every arm, so that the arms can be compared.
        """
        if customers.empty:
            return {}
        ids, families = customers["customer_id"].tolist(), self.catalogue.products["family"]
        # The later lists are longer, because they lose what an earlier one shows.
        popular = self.recommender.popular(ids, 2 * PLACES)
        lists = {
            "new": self.recommender.new_products(ids, PLACES),
            "reminder": self.reminder.reminders(ids, 2 * PLACES),
        }
        own = contents(lists | {"popular": popular}, families)
        readers = customers["customer_id"][(customers["arm"] == Arm.NEWSLETTER) & customers["customer_id"].isin(own)]
        return (
            own
            | {one: [] for one in readers}
            | contents({"popular": popular[popular["customer_id"].isin(readers)]}, families)
        )
