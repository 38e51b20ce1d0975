"""Amazon SES."""

import logging
import re

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from carl.feedback.diagnosis import addresses_in, diagnose_permanent, diagnose_transient
from carl.feedback.notices import Notice, Verdict, feedback_verdict
from carl.feedback.relays.provider import Provider

log = logging.getLogger(__name__)

_SNS_URL = re.compile(r"https://sns\.[a-z]{2}(-[a-z]+)+-\d\.amazonaws\.com(\.cn)?/[!-~]*")
_TRANSIENT = {"MailboxFull": Verdict.MAILBOX_FULL, "ContentRejected": Verdict.BLOCKED}


class _Sns(BaseModel):
    message: str | None = Field(None, alias="Message")
    subscribe_url: str = Field("", alias="SubscribeURL")
    kind: str = Field("Notification", alias="Type")


class _Ses(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Recipient(_Ses):
    email_address: str
    status: str | None = None
    diagnostic_code: str | None = None


class _Bounce(_Ses):
    bounce_type: str
    bounce_sub_type: str = ""
    bounced_recipients: list[_Recipient] = Field(max_length=50)


class _Complaint(_Ses):
    complaint_feedback_type: str | None = None


class _Header(_Ses):
    name: str
    value: str


class _Mail(_Ses):
    message_id: str
    destination: list[str] = Field(default_factory=list)
    headers: list[_Header] = Field(default_factory=list)


class _SesEvent(_Ses):
    mail: _Mail | None = None
    bounce: _Bounce | None = None
    complaint: _Complaint | None = None


def read_event(payload: str) -> list[Notice]:
    """Takes an SNS message, or the bare event that SNS's raw delivery posts."""
    sns = _Sns.model_validate_json(payload)
    if sns.kind == "SubscriptionConfirmation" and _SNS_URL.fullmatch(sns.subscribe_url):
        log.warning("Amazon SNS asks to confirm its subscription. If you made it, open %s", sns.subscribe_url)
    text = payload if sns.message is None else sns.message
    if sns.kind != "Notification" or not text.lstrip().startswith("{"):  # SES tests a new topic with a sentence.
        return []
    event = _SesEvent.model_validate_json(text)
    if not event.mail:
        return []
    keys = [header.value for header in event.mail.headers if header.name.lower() == "x-carl-mail"]
    references = (*keys, event.mail.message_id)
    if event.complaint:
        verdict = feedback_verdict(event.complaint.complaint_feedback_type or "abuse")
        return [Notice(verdict, references, addresses_in(" ".join(event.mail.destination)), payload)]
    if bounce := event.bounce:
        return [
            Notice(_verdict(bounce, recipient), references, addresses_in(recipient.email_address), payload)
            for recipient in bounce.bounced_recipients
        ]
    return []


def _verdict(bounce: _Bounce, recipient: _Recipient) -> Verdict:
    reply = recipient.diagnostic_code or "", recipient.status or ""
    if bounce.bounce_type == "Permanent":
        return diagnose_permanent(*reply)
    return _TRANSIENT.get(bounce.bounce_sub_type) or diagnose_transient(*reply)


PROVIDER = Provider(
    "ses",
    (".amazonaws.com",),
    read_event,
    account_refusals=(
        r"^554 Access denied",  # The login may not send, or not from this address.
        r"Email address is not verified",  # The sender is not, or the account is still in the sandbox.
        r"Daily message quota exceeded",  # A 454, like the rate's, but it lasts for hours.
        r"Sending (is )?(paused|suspended) for this",
        r"Configuration set\b.* does not exist",
    ),
)
