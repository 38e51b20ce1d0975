"""Does this customer get a mail on this day? The planner, `explain`, the report and the sender all ask here."""

from collections.abc import Callable, Collection
from datetime import date, timedelta
from typing import TypeVar

import numpy as np
import pandas as pd

from carl.core.consent import Suppression
from carl.core.delivery import QueuedMail
from carl.core.frames import among
from carl.core.reasons import Reason
from carl.core.records import Arm
from carl.learning.arrays import Array
from carl.plan.calendar import SendingDays
from carl.plan.rules import Matcher
from carl.settings import Settings
from carl.settings.timing import TimingSettings

Days = TypeVar("Days", int, Array)
_BACKLOG_GRACE = timedelta(7)


def decide(
    customers: pd.DataFrame, day: date, settings: Settings, with_content: Callable[[pd.DataFrame], Collection[str]]
) -> pd.Series:
    """A Reason for each customer. Customers who share an address must be decided together.

    `customers` has the columns that `bars` reads, the forecast's, and customer_id, address, arm, cycle_used, skipped,
    address_busy, address_mailed_on and address_refused_on. `with_content` is asked once, about those who are otherwise
    due: who has something to be shown?
    """
    today, calendar, reasons = pd.Timestamp(day), SendingDays(settings.calendar), bars(customers)

    def days_since(column: str) -> Array:
        return np.asarray((today - customers[column]).dt.days)

    def rule_out(reason: Reason, applies: "pd.Series | Array | bool") -> None:
        reasons[(reasons == Reason.DUE) & applies] = reason

    rule_out(Reason.NO_ORDERS, customers["last_order_on"].isna())
    rule_out(Reason.NO_ORDER_EXPECTED, customers["expected_on"].isna())
    rule_out(Reason.CYCLE_USED, customers["cycle_used"])
    rule_out(Reason.NOT_DUE, customers["send_on"] > today)
    waits = days_to_wait(days_since("last_order_on"), days_since("address_mailed_on"), settings.timing)
    for reason, days in waits.items():
        rule_out(reason, days > 0)
    # Offering a refused mail again every day would harm the shop's name with that provider.
    rule_out(Reason.REFUSED, days_since("address_refused_on") < settings.timing.gap_days)
    rule_out(Reason.SHARED_ADDRESS, customers["address_busy"])
    rule_out(Reason.CLOSED_DAY, not calendar.is_open(day))
    rule_out(Reason.NOTHING_TO_SHOW, ~among(customers["customer_id"], with_content(customers[reasons == Reason.DUE])))
    later = most_pressing_first(customers[reasons == Reason.DUE]).duplicated("address")
    rule_out(Reason.SHARED_ADDRESS, later.reindex(customers.index, fill_value=False))
    # Last, so that the holdout holds exactly those who would have had a mail.
    rule_out(Reason.HOLDOUT, customers["arm"] == Arm.HOLDOUT)
    rule_out(Reason.SKIPPED, customers["skipped"])
    return reasons


def bars(customers: pd.DataFrame) -> pd.Series:
    """Why each customer may not be mailed on any day, or else DUE. It reads barred, forgotten and left_out."""
    reasons = customers["barred"].map(bar_reason, na_action="ignore").astype(object)
    for reason, column in ((Reason.FORGOTTEN, "forgotten"), (Reason.LEFT_OUT, "left_out")):
        reasons[reasons.isna() & customers[column]] = reason
    return reasons.fillna(Reason.DUE)


def cancel_reason(queued: QueuedMail, day: date, orders_before: date, settings: Settings) -> Reason | None:
    """The last check: why a queued mail must not go after all."""
    if queued.barred:
        return bar_reason(queued.barred)
    if _left_out(queued, settings):
        return Reason.LEFT_OUT
    if queued.present_address != queued.address:
        return Reason.ADDRESS_CHANGED
    if _deadline(queued) < SendingDays(settings.calendar).oldest_deadline(day):
        return Reason.TOO_LATE
    if queued.next_order_on and queued.next_order_on < orders_before:
        return Reason.ORDERED_SINCE
    since_mail = (day - (queued.address_mailed_on or date.min)).days
    if days_to_wait(0, since_mail, settings.timing)[Reason.JUST_MAILED] > 0:
        return Reason.JUST_MAILED
    return None if queued.mail.items else Reason.NOTHING_TO_SHOW


def days_to_wait(since_order: Days, since_mail: Days, timing: TimingSettings) -> dict[Reason, Days]:
    """The frequency caps: how many more days each holds a mail back. Forecasts and the replay apply them too."""
    return {Reason.JUST_ORDERED: timing.quiet_days + 1 - since_order, Reason.JUST_MAILED: timing.gap_days - since_mail}


def most_pressing_first(customers: pd.DataFrame) -> pd.DataFrame:
    return customers.sort_values(["expected_on", "customer_id"])


def bar_reason(barred: str) -> Reason:
    """The Reason for what the store says against an address."""
    return Reason.LISTED if barred == Suppression.LISTED else Reason(barred)


def _left_out(queued: QueuedMail, settings: Settings) -> bool:
    columns = {name: getattr(queued.mail, name) for name in ("customer_id", "email", "name", "first_name", "language")}
    return Matcher(settings.rules.leave_out)(columns | {"attributes": queued.attributes})


def _deadline(queued: QueuedMail) -> date:
    """A mail that Carl put off has a week from its new day, so that a shop that runs only weekly loses none."""
    put_off = queued.send_on > queued.planned_on
    return max(queued.expected_on, queued.send_on + _BACKLOG_GRACE) if put_off else queued.expected_on
