"""Postmark."""

import re
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_pascal

from carl.feedback.diagnosis import addresses_in, diagnose_permanent, diagnose_transient
from carl.feedback.notices import Notice, Verdict
from carl.feedback.relays.provider import Provider

_TYPES = {
    "SpamComplaint": Verdict.COMPLAINT,
    "Unsubscribe": Verdict.UNSUBSCRIBE,
    "ManualSuppression": Verdict.UNSUBSCRIBE,
    "ManuallyDeactivated": Verdict.RELAY_SUPPRESSED,
    "Transient": Verdict.DELAYED,
    "AutoResponder": Verdict.AUTO_REPLY,
    "Blocked": Verdict.BLOCKED,
    "DMARCPolicy": Verdict.BLOCKED,
    "SpamNotification": Verdict.BLOCKED,  # A filter's doing, not the recipient's.
}
_OTHER_ERROR = re.compile(r"ErrorCode\W{1,4}(?!406\b)\d")  # 406 is an inactive recipient.


class _PostmarkEvent(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal)

    record_type: str
    message_id: str | None = Field(None, alias="MessageID")
    recipient: str = Field("", validation_alias=AliasChoices("Email", "Recipient"))
    metadata: dict[str, Any] | None = None
    type: str = ""
    details: str | None = None
    description: str | None = None
    content: str | None = None
    suppress_sending: bool = False
    suppression_reason: str | None = None


def read_event(payload: str) -> list[Notice]:
    event = _PostmarkEvent.model_validate_json(payload)
    keys = [str(value) for name, value in (event.metadata or {}).items() if name.lower() == "carl-mail"]
    verdict = _verdict(event)
    references = tuple(filter(None, [*keys, event.message_id]))
    # A manual suppression has no MessageID, and a mail that Postmark refused to send may have no metadata.
    by_address = event.record_type == "SubscriptionChange" or verdict == Verdict.RELAY_SUPPRESSED
    return [Notice(verdict, references, addresses_in(event.recipient), payload, by_address)] if verdict else []


def _verdict(event: _PostmarkEvent) -> Verdict | None:
    if event.record_type == "SubscriptionChange":  # A bounce also comes as its own event, which says why.
        return _TYPES.get(event.suppression_reason or "") if event.suppress_sending else None
    if event.record_type == "SpamComplaint":
        return Verdict.COMPLAINT
    if event.record_type != "Bounce":
        return None
    if (
        event.type == "SMTPApiError"
    ):  # Postmark takes every mail over SMTP, and reports in this way that it dropped one.
        other_error = _OTHER_ERROR.search(f"{event.details} {event.description} {event.content}")
        return Verdict.SOFT_BOUNCE if other_error else Verdict.RELAY_SUPPRESSED
    if event.type in ("HardBounce", "BadEmailAddress"):
        return diagnose_permanent(event.details or "")
    return _TYPES.get(event.type) or diagnose_transient(event.details or "")


def headers(key: str | None, user: str, password: str) -> dict[str, str]:
    if not key:
        return {}
    # A server token is both user and password, and sends as transactional mail unless a header names a stream.
    # An SMTP token belongs to one stream already.
    stream = {"X-PM-Message-Stream": "broadcast"} if user == password else {}
    return {**stream, "X-PM-Metadata-carl-mail": key}  # Webhooks quote no header of the mail but its metadata.


PROVIDER = Provider("postmark", (".postmarkapp.com",), read_event, headers)
