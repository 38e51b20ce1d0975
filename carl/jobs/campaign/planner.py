"""One day's decisions on who gets a mail."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from carl.core import progress
from carl.core.frames import among
from carl.core.reasons import Reason
from carl.core.records import Item
from carl.jobs.campaign.audience import listed
from carl.jobs.campaign.content import ContentPlanner
from carl.jobs.models.forecast import Forecaster
from carl.jobs.workspace import Workspace
from carl.learning.arrays import Array
from carl.plan import backlog
from carl.plan.arms import arm
from carl.plan.calendar import SendingDays
from carl.plan.content import Contents
from carl.plan.eligibility import bars, decide
from carl.store import approvals, history, planning

_CYCLE = ["customer_id", "cycle"]


class Assumed(NamedTuple):
    """What `upcoming` takes to have happened by a later day."""

    pending: pd.DataFrame  # Stands in for the queue. Its mails that have gone by then have mailed_on.
    shown: dict[str, list[list[Item]]]  # The items of those mails, by customer.


class Planner:
    def __init__(self, workspace: Workspace, day: date, assumed: Assumed | None = None) -> None:
        self.workspace, self.day, self.calendar = workspace, day, SendingDays(workspace.settings.calendar)
        progress.step("Reading the customers' rhythms")
        self.forecaster = Forecaster(workspace, day)
        self.content = ContentPlanner(workspace, day, assumed.shown if assumed else None)
        with workspace.reading() as db:
            self._pending = assumed.pending if assumed else planning.queued(db, day)

    def facts(self, customer_ids: Sequence[str]) -> pd.DataFrame:
        """What `decide` needs to know of these customers, and of any who share their addresses."""
        customers = listed(self.workspace, customer_ids, self.day)
        # Whoever said no is not profiled either.
        mailable = sorted(customers["customer_id"][bars(customers) == Reason.DUE].tolist())
        pending = self._pending
        pending = pending[among(pending["address"], customers["address"]) | among(pending["customer_id"], mailable)]
        used = pd.concat([self.forecaster.mailed(mailable), pending], join="inner", ignore_index=True)
        forecast = self.forecaster.forecast(mailable, used.dropna(subset="mailed_on"))
        customers = customers.merge(forecast, how="left", on="customer_id")
        addresses = customers["address"].fillna("").tolist()
        with self.workspace.reading() as db:
            refusals = planning.refusals(db, addresses, self.day)
            answers = approvals.of(db, mailable, self.calendar.oldest_deadline(self.day))
        cycles = list(zip(*(customers[name].tolist() for name in _CYCLE), strict=True))
        approved = {(one.customer_id, one.cycle): one.items for one in answers if not one.skipped}
        skipped = {(one.customer_id, one.cycle) for one in answers if one.skipped}
        last_gone = pending.groupby("address")["mailed_on"].max().reindex(addresses).to_numpy()
        return customers.merge(refusals, how="left", on="address").assign(
            cycle_used=pd.MultiIndex.from_frame(customers[_CYCLE]).isin(pd.MultiIndex.from_frame(used[_CYCLE])),
            address_busy=among(customers["address"], pending["address"][pending["mailed_on"].isna()]),
            address_mailed_on=np.fmax(customers["address_mailed_on"].to_numpy(), last_gone),
            skipped=np.array([cycle in skipped for cycle in cycles], bool),
            approved_items=pd.Series([approved.get(cycle) for cycle in cycles], dtype=object),
            arm=[arm(address, self.workspace.settings.experiment) for address in addresses],
        )

    def decisions(self, customers: pd.DataFrame, choose_products: bool = True) -> pd.DataFrame:
        """The `facts` with each customer's reason and, if they are otherwise due, their items.

        Without `choose_products`, everybody counts as having something to be shown.
        """
        items: Contents = {}

        def with_content(due: pd.DataFrame) -> Contents:
            items.update(self._contents(due) if choose_products else {one: [] for one in due["customer_id"].tolist()})
            return items

        reasons = decide(customers, self.day, self.workspace.settings, with_content)
        return customers.assign(reason=reasons, items=customers["customer_id"].map(items.get))

    def sending_days(self, due: pd.DataFrame, shards: int) -> pd.Series:
        """The day on which each of these mails may go: today, unless it is part of a first run's backlog."""
        send_on = pd.Series(pd.Timestamp(self.day), due.index).dt.as_unit("us")
        with self.workspace.reading() as db:
            earlier = planning.count_planned_before(db, self.day, most=len(due) * shards)
        earlier += self._pending["mailed_on"].count()
        if backlog.needs_spreading(len(due) * shards, earlier):
            overdue = due[self._due_before(due["customer_id"].tolist())]
            if backlog.needs_spreading(len(overdue) * shards, earlier):
                send_on[overdue.index] = backlog.spread(overdue["expected_on"], self.day, self.calendar)
        return send_on

    def _contents(self, due: pd.DataFrame) -> Contents:
        """A mail that was approved before its day goes with the products that the shop saw."""
        seen = due["approved_items"].notna()
        approved = zip(due["customer_id"][seen], due["approved_items"][seen], strict=True)
        return self.content.contents(due[~seen]) | {one: list(map(Item.of, items)) for one, items in approved}

    def _due_before(self, customer_ids: list[str]) -> Array:
        """Learned timing moves a missed day to today, so only an earlier morning's forecast tells who is overdue."""
        before, forecaster = self.calendar.open_before(self.day), self.forecaster
        tries = (forecaster.forecast(block, forecaster.mailed(block), before) for block in history.blocks(customer_ids))
        return (pd.concat(tries)["send_on"] <= pd.Timestamp(before)).to_numpy()
