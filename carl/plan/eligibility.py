"""Does this customer get a mail on this day? The planner, `explain`, the report and the sender all ask here."""

from collections.abc import Callable, Collection
from datetime import date
from typing import TypeVar

import pandas as pd

from carl.core.consent import Suppression
from carl.core.delivery import QueuedMail
from carl.core.reasons import Reason
from carl.core.records import Arm
from carl.learning.arrays import Array
from carl.settings import Settings

QUIET_DAYS = 7  # After an order.
GAP_DAYS = 28  # Between two mails to an address.
Days = TypeVar("Days", int, Array)


def decide(customers: pd.DataFrame, day: date, with_content: Callable[[pd.DataFrame], Collection[str]]) -> pd.Series:
    """A Reason for each customer. Customers who share an address must be decided together.

    `customers` has customer_id, address, barred, address_mailed_on, forgotten, cycle_used, address_busy, arm and the
    forecast's columns. `with_content` is asked once, about those who are otherwise due: who has something to be shown?
    """
    today = pd.Timestamp(day)
    since = ((today - customers[name]).dt.days.to_numpy() for name in ("last_order_on", "address_mailed_on"))
    reasons = customers["barred"].map(bar_reason, na_action="ignore").astype(object).fillna(Reason.DUE)

    def rule_out(reason: Reason, applies: "pd.Series | Array") -> None:
        reasons[(reasons == Reason.DUE) & applies] = reason

    rule_out(Reason.FORGOTTEN, customers["forgotten"])
    rule_out(Reason.NO_ORDERS, customers["last_order_on"].isna())
    rule_out(Reason.NO_ORDER_EXPECTED, customers["expected_on"].isna())
    rule_out(Reason.CYCLE_USED, customers["cycle_used"])
    rule_out(Reason.NOT_DUE, customers["send_on"] > today)
    rule_out(Reason.TOO_LATE, customers["expected_on"] < today)
    for reason, days in days_to_wait(*since).items():
        rule_out(reason, days > 0)
    rule_out(Reason.SHARED_ADDRESS, customers["address_busy"])
    rule_out(Reason.NOTHING_TO_SHOW, ~customers["customer_id"].isin(with_content(customers[reasons == Reason.DUE])))
    later = most_pressing_first(customers[reasons == Reason.DUE]).duplicated("address")
    rule_out(Reason.SHARED_ADDRESS, later.reindex(customers.index, fill_value=False))
    # Last, so that the holdout holds exactly those who would have had a mail.
    rule_out(Reason.HOLDOUT, customers["arm"] == Arm.HOLDOUT)
    return reasons


def cancel_reason(
    queued: QueuedMail, day: date, orders_before: date, settings: Settings | None = None
) -> Reason | None:
    """The last check: why a queued mail must not go after all."""
    if queued.barred:
        return bar_reason(queued.barred)
    if queued.present_address != queued.address:
        return Reason.ADDRESS_CHANGED
    if queued.expected_on < day:
        return Reason.TOO_LATE
    if queued.next_order_on and queued.next_order_on < orders_before:
        return Reason.ORDERED_SINCE
    if queued.address_mailed_on and days_to_wait(0, (day - queued.address_mailed_on).days)[Reason.JUST_MAILED] > 0:
        return Reason.JUST_MAILED
    return None if queued.mail.items else Reason.NOTHING_TO_SHOW


def days_to_wait(since_order: Days, since_mail: Days) -> dict[Reason, Days]:
    """The frequency caps: how many more days each holds a mail back. The timing replay applies them too."""
    return {Reason.JUST_ORDERED: QUIET_DAYS + 1 - since_order, Reason.JUST_MAILED: GAP_DAYS - since_mail}


def most_pressing_first(customers: pd.DataFrame) -> pd.DataFrame:
    return customers.sort_values(["expected_on", "customer_id"])


def bar_reason(barred: str) -> Reason:
    """The Reason for what the store says against an address."""
    return Reason.LISTED if barred == Suppression.LISTED else Reason(barred)
