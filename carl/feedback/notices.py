"""One vocabulary for all that comes back about a mail."""

from dataclasses import dataclass
from enum import StrEnum

from carl.core.consent import Suppression


class Verdict(StrEnum):
    HARD_BOUNCE = "hard_bounce"
    COMPLAINT = "complaint"
    UNSUBSCRIBE = "unsubscribe"
    RELAY_SUPPRESSED = "relay_suppressed"  # The relay has the address on a list of its own, and drops its mail.
    SOFT_BOUNCE = "soft_bounce"
    MAILBOX_FULL = "mailbox_full"
    BLOCKED = "blocked"
    DELAYED = "delayed"
    AUTO_REPLY = "auto_reply"
    OTHER = "other"


SUPPRESSES = {
    Verdict.HARD_BOUNCE: Suppression.BOUNCED,
    Verdict.COMPLAINT: Suppression.COMPLAINED,
    Verdict.UNSUBSCRIBE: Suppression.UNSUBSCRIBED,
    Verdict.RELAY_SUPPRESSED: Suppression.LISTED,
}


@dataclass(frozen=True, slots=True)
class Notice:
    verdict: Verdict
    references: tuple[str, ...] = ()  # What may name the mail: its key, its unsubscribe token or the relay's id.
    recipients: tuple[str, ...] = ()  # The address keys that the report is about.
    raw: str | None = None
    by_address: bool = False  # A relay's own word on an address, which needs to name no mail.

    def verdict_for(self, address: str) -> Verdict:
        """A mail that was forwarded to a dead mailbox says nothing against the address that Carl wrote to."""
        elsewhere = self.recipients and address not in self.recipients
        return Verdict.SOFT_BOUNCE if self.verdict == Verdict.HARD_BOUNCE and elsewhere else self.verdict


def feedback_verdict(feedback_type: str) -> Verdict:
    """For a Feedback-Type of RFC 5965 and its successors."""
    harmless = {"not-spam": Verdict.OTHER, "auth-failure": Verdict.OTHER, "opt-out": Verdict.UNSUBSCRIBE}
    return harmless.get(feedback_type.strip().lower(), Verdict.COMPLAINT)
