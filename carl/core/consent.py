"""Why an address must not be mailed."""

from enum import StrEnum


class Suppression(StrEnum):
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"
    LISTED = "on the shop's suppression list"
    FORGOTTEN = "forgotten"
