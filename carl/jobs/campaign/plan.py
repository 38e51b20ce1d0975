"""Queue the day's mails."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import pandas as pd

from carl.core import progress
from carl.core.addresses import digest
from carl.core.delivery import State
from carl.core.errors import CarlError
from carl.core.reasons import Reason
from carl.core.records import Arm
from carl.jobs.campaign.content import ContentPlanner
from carl.jobs.campaign.queue import clear_rehearsal
from carl.jobs.campaign.scope import EVERYONE, Scope
from carl.jobs.models.forecast import Forecaster
from carl.jobs.workspace import Workspace
from carl.plan.arms import arm
from carl.plan.content import Contents
from carl.plan.eligibility import decide, most_pressing_first
from carl.store import history, mails, recipients

log = logging.getLogger(__name__)

_ASSIGNED = [Reason.DUE, Reason.HOLDOUT]


class Planner:
    """One day's decisions."""

    def __init__(self, workspace: Workspace, day: date) -> None:
        self.workspace, self.day = workspace, day
        progress.step("Reading the customers' rhythms")
        self.forecaster, self.content = Forecaster(workspace, day), ContentPlanner(workspace, day)
        with workspace.reading() as db:
            self._open_addresses = mails.open_addresses(db, day)

    def facts(self, customer_ids: Sequence[str]) -> pd.DataFrame:
        """What `decide` needs to know of these customers, and of any who share their addresses."""
        with self.workspace.reading() as db:
            listed = recipients.with_same_address(db, customer_ids, self.day)
        # Whoever said no is not profiled either.
        mailable = sorted(listed.loc[listed["barred"].isna(), "customer_id"].tolist())
        customers = listed.merge(self.forecaster.forecast(mailable), how="left", on="customer_id")
        addresses = customers["address"].fillna("").tolist()
        digests = [digest(address) for address in addresses]
        with self.workspace.reading() as db:
            cycles = mails.cycles(db, mailable, self.day)
            # An import that was under way while somebody was forgotten can have put their record back.
            forgotten = recipients.forgotten(db, digests)
        return customers.assign(
            cycle_used=customers[["customer_id", "cycle"]].merge(cycles, "left", indicator=True)["_merge"] == "both",
            address_busy=pd.Series([address in self._open_addresses for address in addresses], dtype=bool),
            forgotten=pd.Series([one in forgotten for one in digests], dtype=bool),
            arm=[arm(address, self.workspace.settings.experiment) for address in addresses],
        )

    def decisions(self, customers: pd.DataFrame) -> pd.DataFrame:
        """The `facts` with each customer's reason and, if they are otherwise due, their items."""
        items: Contents = {}

        def with_content(due: pd.DataFrame) -> Contents:
            items.update(self.content.contents(due))
            return items

        reasons = decide(customers, self.day, with_content)
        return customers.assign(reason=reasons, items=customers["customer_id"].map(items.get))


def plan(workspace: Workspace, as_of: date | None = None, scope: Scope = EVERYONE) -> dict[str, int]:
    day = scope.day(workspace, as_of)
    scope = replace(scope, rehearse=scope.rehearse or day != workspace.today())
    if scope.shards == 1:
        clear_rehearsal(workspace)
    planner, arms = Planner(workspace, day), Counter[str]()
    due = _due(planner, scope)
    # A shared address stays in one block.
    for _, block in due.groupby(pd.factorize(due["address"])[0] // history.BLOCK):
        if arms.total() == scope.limit:
            break
        progress.step(f"Choosing products: {arms.total():,} of {len(due):,} mails")
        decided = planner.decisions(block)
        chosen = decided[decided["reason"].isin(_ASSIGNED) & decided["asked"]]
        chosen = chosen if scope.limit is None else chosen[: scope.limit - arms.total()]
        with workspace.writing(lock="plan") as db:
            arms.update(mails.add(db, [_row(planner, customer, scope.rehearse) for customer in chosen.itertuples()]))
    return {"due": int(due["asked"].sum()), "queued": arms.total() - arms[Arm.HOLDOUT], "held_out": arms[Arm.HOLDOUT]}


def outlook(workspace: Workspace, day: date) -> Iterator[pd.DataFrame]:
    """Every customer's decision, in blocks."""
    planner = Planner(workspace, day)
    for customers, block in _blocks(planner, _customer_ids(workspace, EVERYONE)):
        decided = planner.decisions(customers)
        yield decided[decided["customer_id"].isin(block)]


def _blocks(planner: Planner, customer_ids: list[str]) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    for number, block in enumerate(history.blocks(customer_ids)):
        progress.step(f"Finding who is due: {number * history.BLOCK:,} of {len(customer_ids):,} customers")
        yield planner.facts(block), block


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
    """The facts of those who may get a mail, found before any product is chosen. `asked` is true within the scope."""
    due, mailable, customer_ids = [], 0, _customer_ids(planner.workspace, scope)
    for customers, _ in _blocks(planner, customer_ids):
        reasons = decide(customers, planner.day, lambda rest: rest["customer_id"])
        due.append(customers[reasons.isin([*_ASSIGNED, Reason.SHARED_ADDRESS]) & ~customers["address_busy"]])
        mailable += customers["barred"].isna().sum()
    if not mailable and scope.shards == 1:
        log.warning("Nobody can be mailed: that takes a customer with a valid address whose consent is yes.")
    found = most_pressing_first(pd.concat(due, ignore_index=True).drop_duplicates("customer_id"))
    return found.assign(asked=scope.customers is None or found["customer_id"].isin(customer_ids))


def _row(planner: Planner, customer: Any, rehearsal: bool) -> dict[str, Any]:
    shares, held_out = planner.workspace.settings.experiment, customer.reason == Reason.HOLDOUT
    return {
        "customer_id": customer.customer_id,
        "cycle": customer.cycle,
        "rehearsal": rehearsal,
        "address": customer.address,
        "arm": customer.arm,
        "holdout_share": shares.holdout,
        "newsletter_share": shares.newsletter,
        "variant_share": shares.variant,
        "planned_on": planner.day,
        "expected_on": customer.expected_on.date(),
        "last_order_on": customer.last_order_on.date(),
        "items": [] if held_out else [item.stored() for item in customer.items],
        "state": State.CANCELLED if held_out else State.QUEUED,
        "reason": "holdout" if held_out else "rehearsal" if rehearsal else None,
        # A held-out mail starts the gap as a sent one would, so that the arms meet the same caps.
        "mailed_on": planner.day if held_out and not rehearsal else None,
    }
