"""Why an address must not be mailed."""

from enum import StrEnum


class Suppression(StrEnum):
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"
    LISTED = "on the shop's suppression list"
    FORGOTTEN = "forgotten"


# A person's own no follows them to a new address. A bounce is about the old mailbox only.
FOLLOWING = (Suppression.UNSUBSCRIBED.value, Suppression.COMPLAINED.value, Suppression.LISTED.value)
