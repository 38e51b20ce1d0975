"""Queue the day's mails."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from carl.core import progress
from carl.core.addresses import digest
from carl.core.errors import CarlError
from carl.core.frames import Catalogue
from carl.core.records import Arm, Item, State
from carl.jobs.campaign.queue import clear_rehearsal
from carl.jobs.campaign.scope import EVERYONE, Scope
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.forecast import Forecaster
from carl.jobs.models.recommend import Recommender
from carl.jobs.models.remind import Reminder
from carl.jobs.workspace import Workspace
from carl.plan import content
from carl.plan.arms import arm
from carl.plan.due import reasons
from carl.store import history, mails, recipients

log = logging.getLogger(__name__)


class Planner:
    """One day's decisions. The catalogue and its models are loaded only once somebody is due."""

    def __init__(self, workspace: Workspace, day: date) -> None:
        self.workspace, self.day = workspace, day
        progress.step("Reading the customers' rhythms")
        self.forecaster = Forecaster(workspace, day)
        with workspace.reading() as db:
            self._open_addresses = recipients.open_addresses(db, day)

    @cached_property
    def catalogue(self) -> Catalogue:
        return load_catalogue(self.workspace, self.day)

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(self.workspace, self.day, self.catalogue)

    @cached_property
    def reminder(self) -> Reminder:
        return Reminder(self.workspace, self.day, self.catalogue)

    def outlook(self, customer_ids: Sequence[str]) -> pd.DataFrame:
        """Each customer's standing and forecast, and the reason if they get no mail today."""
        with self.workspace.reading() as db:
            standing = recipients.standing(db, customer_ids, self.day)
            cycles = recipients.cycles(db, customer_ids, self.day)
        # Whoever said no is not profiled either.
        mailable = standing.loc[standing["barred"].isna(), "customer_id"].tolist()
        customers = standing.merge(self.forecaster.forecast(sorted(mailable)), how="left", on="customer_id")
        return customers.assign(reason=reasons(customers, cycles, self._open_addresses, self.day))

    def contents(self, customer_ids: list[str], addresses: list[str]) -> dict[str, tuple[Arm, list[Item]]]:
        """The arm and items of those with something to show. Carl's own mail decides who that is, in every arm."""
        popular = self.recommender.popular(customer_ids, content.POPULAR_ASKED)
        own = content.contents(
            self.recommender.new_products(customer_ids, content.PRODUCTS),
            self.reminder.reminders(customer_ids, content.REMINDERS_ASKED),
            popular,
            self.catalogue.products["family"],
        )
        shares = self.workspace.settings.experiment
        arms = {one: arm(address, shares) for one, address in zip(customer_ids, addresses, strict=True) if one in own}
        readers = [one for one, assigned in arms.items() if assigned == Arm.NEWSLETTER]
        shown = {Arm.CARL: own, Arm.NEWSLETTER: content.newsletters(popular[popular["customer_id"].isin(readers)])}
        return {one: (assigned, shown.get(assigned, {}).get(one, [])) for one, assigned in arms.items()}


def plan(workspace: Workspace, as_of: date | None = None, scope: Scope = EVERYONE) -> dict[str, int]:
    day = scope.day(workspace, as_of)
    scope = replace(scope, rehearse=scope.rehearse or day != workspace.today())
    if scope.shards == 1:
        clear_rehearsal(workspace)
    planner = Planner(workspace, day)
    due = _due(planner, scope)
    arms: Counter[str] = Counter()
    for planned in _mails(planner, due, scope):
        with workspace.writing(lock="plan") as db:
            arms.update(mails.add(db, planned))
    return {"due": len(due), "queued": arms.total() - arms[Arm.HOLDOUT], "held_out": arms[Arm.HOLDOUT]}


def outlook(workspace: Workspace, day: date) -> Iterator[pd.DataFrame]:
    """Every customer's outlook, in blocks."""
    return _outlooks(Planner(workspace, day), EVERYONE)


def _outlooks(planner: Planner, scope: Scope) -> Iterator[pd.DataFrame]:
    customer_ids = _customer_ids(planner.workspace, scope)
    for number, block in enumerate(history.blocks(customer_ids)):
        progress.step(f"Finding who is due: {number * history.BLOCK:,} of {len(customer_ids):,} customers")
        yield planner.outlook(block)


def _customer_ids(workspace: Workspace, scope: Scope) -> list[str]:
    with workspace.reading() as db:
        listed = recipients.addresses(db)
    if scope.customers is not None:
        listed = listed[listed["customer_id"].isin(scope.customers)]
        if strangers := sorted(set(scope.customers) - set(listed["customer_id"])):
            raise CarlError(f"There is no customer {strangers[0]!r} on the customer list.")
    if scope.shards > 1:
        listed = listed.loc[[scope.holds(address) for address in listed["address"].fillna("").tolist()]]
    return listed["customer_id"].tolist()


def _due(planner: Planner, scope: Scope) -> pd.DataFrame:
    """The most pressing first, since a limit or a shared address may leave out the later ones."""
    due, mailable = [], 0
    for customers in _outlooks(planner, scope):
        due.append(customers[customers["reason"].isna()])
        mailable += customers["barred"].isna().sum()
    if not mailable and scope.shards == 1:
        log.warning("Nobody can be mailed: that takes a customer with a valid address whose consent is yes.")
    found = pd.concat(due).sort_values(["expected_on", "customer_id"])
    # An import that was under way while somebody was forgotten can have put their record back.
    digests = found["address"].map(digest)
    with planner.workspace.reading() as db:
        return found[~digests.isin(recipients.forgotten(db, digests.tolist()))]


def _mails(planner: Planner, due: pd.DataFrame, scope: Scope) -> Iterator[list[dict[str, Any]]]:
    taken: set[str] = set()
    for start in range(0, len(due), history.BLOCK):
        if len(taken) == scope.limit:
            return
        progress.step(f"Choosing products: {start:,} of {len(due):,} mails")
        block = due[start : start + history.BLOCK]
        contents, planned = planner.contents(block["customer_id"].tolist(), block["address"].tolist()), []
        for customer in block.itertuples():
            if customer.customer_id in contents and customer.address not in taken and len(taken) != scope.limit:
                taken.add(str(customer.address))
                planned.append(_row(planner, customer, *contents[str(customer.customer_id)], scope.rehearse))
        yield planned


def _row(planner: Planner, customer: Any, assigned: Arm, items: list[Item], rehearsal: bool) -> dict[str, Any]:
    shares, held_out = planner.workspace.settings.experiment, assigned == Arm.HOLDOUT
    return {
        "customer_id": customer.customer_id,
        "cycle": customer.cycle,
        "rehearsal": rehearsal,
        "address": customer.address,
        "arm": assigned,
        "holdout_share": shares.holdout,
        "newsletter_share": shares.newsletter,
        "planned_on": planner.day,
        "expected_on": customer.expected_on.date(),
        "last_order_on": customer.last_order_on.date(),
        "items": [item.stored() for item in items],
        "state": State.CANCELLED if held_out else State.QUEUED,
        "reason": "holdout" if held_out else "rehearsal" if rehearsal else None,
        # Holding out uses the turn as a mail would, so that the arms meet the same caps.
        "mailed_on": planner.day if held_out and not rehearsal else None,
    }
