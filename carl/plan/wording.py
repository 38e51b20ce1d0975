"""Each Reason in words."""

from carl.core.consent import Suppression
from carl.core.reasons import Reason
from carl.plan.eligibility import GAP_DAYS, QUIET_DAYS

_PHRASES = {
    Reason.NOT_A_CUSTOMER: "not on the customer list, so there is no address and no consent",
    Reason.NO_ADDRESS: "no valid address",
    Reason.LISTED: Suppression.LISTED.value,
    Reason.NO_ORDERS: "no orders yet",
    Reason.NO_ORDER_EXPECTED: "no further order is expected",
    Reason.CYCLE_USED: "this cycle's mail is already planned or sent",
    Reason.NOT_DUE: "not due yet",
    Reason.TOO_LATE: "the expected day has passed",
    Reason.JUST_ORDERED: f"ordered in the last {QUIET_DAYS} days",
    Reason.JUST_MAILED: f"this address had a mail in the last {GAP_DAYS} days",
    Reason.SHARED_ADDRESS: "another mail to this address is on its way",
    Reason.ADDRESS_CHANGED: "the customer's address has changed",
    Reason.ORDERED_SINCE: "the customer has ordered since the mail was planned",
}


def phrase(reason: Reason) -> str:
    return _PHRASES.get(reason, reason.replace("_", " "))
