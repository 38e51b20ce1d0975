"""Read a mail that came back: a delivery report (RFC 3464), a complaint (RFC 5965), an auto-reply, or none of these."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, message_from_string
from email.message import Message

from pydantic import ValidationError

from carl.feedback.diagnosis import addresses_in, diagnose
from carl.feedback.notices import Notice, Verdict, feedback_verdict
from carl.feedback.relays import ses

LONGEST_REPORT = 1_000_000  # Bytes read of a mail. A report and the headers that it quotes come first.

_REFERENCE = re.compile(r"(?i:X-Carl-Mail):\s{0,9}([\w.-]{8,99})|<([\w.-]{8,99})@|/u/([\w-]{16,99})", re.ASCII)
_DAEMON = re.compile(r"mailer-daemon|post_?master|mail delivery|^\s*<>", re.IGNORECASE)
_QUOTED_MAIL = re.compile(r"^(Received|Return-Path|DKIM-Signature|MIME-Version|X-Carl-Mail):", re.I | re.MULTILINE)
_DELAY = re.compile(r"\bdelayed\b|warning (message )?only|will (be retried|retry|keep trying)|not yet been", re.I)
_AUTO_SUBJECT = re.compile(r"\s*(auto(matic|matische)?[ -]?(reply|respon|antwort)|out of (the )?office|abwesen)", re.I)
_ATTACHED_MAIL = ("message/rfc822", "message/global", "text/rfc822-headers", "message/global-headers")


def read_report(data: bytes) -> list[Notice]:
    """At least one notice: one for each recipient that the report names."""
    raw = data.decode(errors="replace")
    try:
        message = message_from_bytes(data)
        own, everything = "\n\n".join(_own_texts(message)), "\n".join([raw, *map(_decoded, message.walk())])
    except RecursionError:
        return [Notice(Verdict.OTHER)]
    if "x-amz-sns-message-id" in message:
        return _from_sns(own) or [Notice(Verdict.OTHER)]
    references = tuple(dict.fromkeys(map("".join, _REFERENCE.findall(everything))))[:100]
    return [Notice(verdict, references, addresses_in(about), raw) for verdict, about in _findings(message, own)]


def _findings(message: Message, own: str) -> list[tuple[Verdict, str]]:
    """Verdicts, each with the text that names its recipient."""
    is_report = message.get_content_type() == "multipart/report"
    blocks = [message_from_string(block.strip()) for block in re.split(r"\n\s*\n", own[:100_000])[:100]]
    if is_report and (feedback := next((block for block in blocks if "Feedback-Type" in block), None)):
        return [(feedback_verdict(feedback["Feedback-Type"]), feedback.get("Original-Rcpt-To", ""))]
    # Outlook.com's complaints are only the attached mail, with this header added.
    if marked := next(filter(None, (part["X-HmXmrOriginalRecipient"] for part in message.walk())), None):
        return [(Verdict.COMPLAINT, str(marked))]
    if str(message.get_param("report-type")).lower().endswith("delivery-status") or _is_from_daemon(message):
        explanation = _QUOTED_MAIL.split(own, maxsplit=1)[0][:20_000]
        statuses = [_status(block, explanation) for block in blocks if "Action" in block]
        return statuses or [_free_form(message, explanation)]
    return [(Verdict.AUTO_REPLY if _is_automatic(message) else Verdict.OTHER, "")]


def _status(block: Message, explanation: str) -> tuple[Verdict, str]:
    recipients = f"{block.get('Original-Recipient', '')} {block.get('Final-Recipient', '')}"
    action = block["Action"].strip().lower()
    if action.startswith(("fail", "error")):
        return diagnose(f"{block.get('Status', '')} {block.get('Diagnostic-Code') or explanation}"), recipients
    return Verdict.DELAYED if action.startswith("delayed") else Verdict.OTHER, recipients


def _free_form(message: Message, explanation: str) -> tuple[Verdict, str]:
    delayed = _DELAY.search(f"{message['Subject']} {explanation}")
    return Verdict.DELAYED if delayed else diagnose(explanation), str(message.get("X-Failed-Recipients", explanation))


def _is_from_daemon(message: Message) -> bool:
    return "X-Failed-Recipients" in message or bool(_DAEMON.search(str(message["From"])))


def _is_automatic(message: Message) -> bool:
    """By RFC 3834's header, or by what servers that ignore it write."""
    declared = str(message.get("Auto-Submitted", "no")).strip().lower() != "no"
    marked = any(name in message for name in ("X-Autoreply", "X-Autorespond", "X-Auto-Response-Suppress"))
    return declared or marked or bool(_AUTO_SUBJECT.match(str(message["Subject"])))


def _from_sns(text: str) -> list[Notice]:
    """SNS mails an SES event as JSON above a footer, and breaks its long lines with "!"."""
    with suppress(ValidationError):
        return ses.read_event(text.replace("!\n ", "").partition("\n--\n")[0])
    return []


def _own_texts(part: Message) -> Iterator[str]:
    """What the reporter wrote, without the mail that it returns."""
    if part.get_content_type() in _ATTACHED_MAIL or part.get_content_maintype() in ("image", "application"):
        return
    if not part.is_multipart():
        yield _decoded(part)
        return
    for child in part.get_payload():
        if isinstance(child, Message):
            if part.get_content_maintype() == "message":  # Its fields have been parsed as headers.
                fields = "\n".join(f"{name}: {value}" for name, value in child.raw_items())
                yield fields.encode(errors="surrogateescape").decode(errors="replace")
            yield from _own_texts(child)


def _decoded(part: Message) -> str:
    """As UTF-8 whatever the charset: the codes, keys and words that matter are ASCII."""
    payload = part.get_payload(decode=True)
    return payload.decode(errors="replace").replace("\r\n", "\n") if isinstance(payload, bytes) else ""
