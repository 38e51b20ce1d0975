"""What a relay's reply means for the mail, and for the run."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from carl.core.delivery import Envelope
from carl.feedback.diagnosis import diagnose, names_sender, plain_words
from carl.feedback.notices import Verdict
from carl.feedback.phrases import any_of
from carl.feedback.relays import PROVIDERS


class Result(Enum):
    SENT = auto()
    DEFERRED = auto()  # This mail must wait.
    THROTTLED = auto()  # This mail must wait, because the relay is busy or wants fewer.
    REFUSED = auto()
    UNKNOWN = auto()
    BLOCKED = auto()  # The fault is the shop's, and every further mail would meet it.
    NO_CONNECTION = auto()  # The mail was not tried.


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    reason: str
    names_recipient: bool = False
    dead_address: bool = False


_ACCOUNT = any_of(
    r"^(530|534|535|538) |\b5\.7\.(8|9|14)\b|\bauth\w* (is )?(required|needed|first)|not authenticated|starttls",
    r"\b(your|sending) (\w+ )?(account|domain|plan|credit|quota|limit)|sending (is )?(paused|suspended|disabled)",
    r"\b5\.4\.5\b|\b(sending|submission|daily|monthly|hourly|outgoing|outbound|relay) (\w+ ){0,2}(quota|limit)",
    r"credits|max(imum)? (e?mails|messages) per",
)
# The shop's account, unless the reply points to the recipient.
_SOME_ACCOUNT = any_of(r"\baccount\b.{0,40}(suspend|disabl|paus|block|lock|review|activated|limit)|quota|rate limit")
_RECIPIENT = any_of(r"\b[45]\.(1\.([1-6]|10)|2\.[12])\b|recipient(?!s)|mailbox|gr[ae]y.?list|you (tried|are trying) to")
_BUSY = any_of(r"^(421|454) |\b4\.(3\.[12]|4\.5|7\.28)\b|throttl|\brate\b|too (many|much|fast)|slow down|busy|limit")
_TOO_MANY_CONNECTIONS = any_of(r"concurrent connections?|too many (\w+ )?(connections|sessions)|thread limit")


def refusal(command: str, code: int, text: str, envelope: Envelope | None = None) -> Outcome:
    """Judge a reply other than the one hoped for to MAIL, RCPT or DATA."""
    reply = f"{code} {text}"
    if any(provider.blames_account(reply) for provider in PROVIDERS.values()):
        return Outcome(Result.BLOCKED, f"the relay blocks this shop's mail: {reply}")
    words, verdict = plain_words(reply), diagnose(reply)
    addressed = bool(envelope and _quotes(text, envelope.recipient))
    hinted = bool(_RECIPIENT.search(text.lower()))
    # Postfix holds back its verdict on the sender until RCPT, so the command alone does not tell.
    surely_ours = command == "MAIL" or names_sender(reply) or _ACCOUNT.search(words)
    seems_ours = (envelope and _quotes(text, envelope.sender)) or (_SOME_ACCOUNT.search(words) and not hinted)
    ours = bool(surely_ours or (seems_ours and not addressed))
    theirs = not ours and (addressed or hinted or verdict in (Verdict.HARD_BOUNCE, Verdict.MAILBOX_FULL))
    # RFC 5321, 4.5.3.1.10: a 552 for too many recipients is to be taken as temporary.
    if code // 100 != 5 or (code == 552 and re.search(r"5\.5\.3|too many recipients", words)):
        if _TOO_MANY_CONNECTIONS.search(words) and not theirs:
            return Outcome(Result.NO_CONNECTION, f"the relay refused the connection: {reply}")
        busy = ours or (not theirs and _BUSY.search(words))
        return Outcome(Result.THROTTLED if busy else Result.DEFERRED, f"deferred: {reply}", theirs)
    if ours:
        what = "refused the sender" if command == "MAIL" else "blocks this shop's mail"
        return Outcome(Result.BLOCKED, f"the relay {what}: {reply}")
    return Outcome(Result.REFUSED, reply, theirs, verdict == Verdict.HARD_BOUNCE)


def _quotes(text: str, address: str) -> bool:
    return bool(re.search(rf"(?<![\w.+-]){re.escape(address)}(?![\w-])", text, re.IGNORECASE))
