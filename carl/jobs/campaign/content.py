"""Choose the products of the day's mails."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property

import pandas as pd

from carl.core.frames import Catalogue, among
from carl.core.records import Arm, Item
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.purchases import purchase_reader
from carl.jobs.models.recommend import Recommender
from carl.jobs.models.remind import Reminder
from carl.jobs.models.replenish import Replenisher
from carl.jobs.workspace import Workspace
from carl.plan.content import DEPTH, REMEMBERED_MAILS, Contents, contents, lists_needed
from carl.recommend.twins import twin_groups
from carl.store import shown


class ContentPlanner:
    """The catalogue and its models are loaded only once somebody is due."""

    def __init__(self, workspace: Workspace, day: date, assumed: Mapping[str, list[list[Item]]] | None = None) -> None:
        """`assumed` has the items of the mails that `upcoming` has listed for earlier days, by customer."""
        self._workspace, self._day, self._assumed = workspace, day, assumed or {}
        self._purchases = purchase_reader(workspace, day)

    @cached_property
    def catalogue(self) -> Catalogue:
        return load_catalogue(self._workspace, self._day)

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(self._workspace, self._day, self.catalogue, self._purchases)

    @cached_property
    def replenisher(self) -> Replenisher:
        return Replenisher(self._workspace, self._day, self.catalogue, self._purchases)

    @cached_property
    def reminder(self) -> Reminder:
        return Reminder(self._workspace, self._day, self.catalogue)

    def contents(self, customers: pd.DataFrame) -> Contents:
        """The items of those customers (customer_id, arm) who have something to be shown.

        The main arm's mail decides who that is in every arm, so that the arms can be compared. It also stands in
        where another arm's mail would be empty.
        """
        if customers.empty:
            return {}
        settings = self._workspace.settings
        parts = settings.mail.sections
        found = self._fill(customers["customer_id"].tolist(), parts, lists_needed(parts), self.recommender)
        arms = customers[among(customers["customer_id"], found)].groupby("arm")["customer_id"].agg(list)
        if readers := arms.get(Arm.NEWSLETTER):
            found |= self._fill(readers, ("new",), ["popular"], self.recommender)
        if (readers := arms.get(Arm.VARIANT)) and (settings.variant.sections or settings.variant.strategy):
            parts = settings.variant.sections or parts
            found |= self._fill(readers, parts, lists_needed(parts), self._variant_recommender)
        return found

    def _fill(
        self, customer_ids: list[str], parts: tuple[str, ...], sources: Collection[str], recommender: Recommender
    ) -> Contents:
        pushed = self._products.index[self._products["pushed"]].tolist()
        ranking: dict[str, Callable[[list[str], int], pd.DataFrame]] = {
            "pushed": lambda ids, top: recommender.among(ids, pushed, top),
            "launched": recommender.just_launched,
            "new": recommender.new_products,
            "popular": recommender.popular,
            "again": lambda ids, top: self.replenisher.wanted(ids, top),
            "reminder": lambda ids, top: self.reminder.reminders(ids, top),
        }
        lists = {source: ranking[source](customer_ids, DEPTH) for source in sources if pushed or source != "pushed"}
        with self._workspace.reading() as db:
            seen = shown.in_last_mails(db, customer_ids, self._day, REMEMBERED_MAILS, self._assumed)
        return contents(lists, self._products, seen, parts)

    @cached_property
    def _products(self) -> pd.DataFrame:
        return self.catalogue.products.assign(twin_group=twin_groups(self.recommender.market.names))

    @cached_property
    def _variant_recommender(self) -> Recommender:
        settings = self._workspace.settings
        if settings.variant.strategy in (None, settings.recommend.strategy):
            return self.recommender
        other = settings.recommend.model_copy(update={"strategy": settings.variant.strategy})
        workspace = replace(self._workspace, settings=settings.model_copy(update={"recommend": other}))
        return Recommender(workspace, self._day, self.catalogue)
