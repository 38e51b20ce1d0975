"""A planned mail → a MIME message."""

import re
from binascii import b2a_qp
from collections.abc import Mapping
from datetime import datetime
from email.generator import Generator
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.policy import Compat32
from email.utils import format_datetime
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from carl.compose import headers
from carl.compose.content import Content
from carl.compose.templates import Templates
from carl.compose.text import one_line
from carl.core.errors import CarlError
from carl.core.records import Envelope, Mail, Product
from carl.settings import Settings

NO_SENDER = "rehearsal@carl.invalid"
_BOUNDARY = "=_carl"  # Quoted-printable text cannot hold "=_".
_RESERVED = re.compile(
    r"from|to|cc|bcc|subject|date|reply-to|return-path|message-id|mime-version|content-.*|list-unsubscribe.*|x-carl-mail",
    re.IGNORECASE,
)


class _Prefolded(Compat32):
    """Headers arrive folded. Refolding would turn a long List-Unsubscribe into encoded words, which voids it."""

    def fold(self, name: str, value: str) -> str:
        return f"{name}: {value}\n".replace("\n", self.linesep)


class _Writer(Generator):
    def _handle_text(self, part: Message) -> None:
        """In one write: line by line, as Generator does it, takes a quarter of a mail's time."""
        self.write(str(part.get_payload()).replace("\n", "\r\n"))


_POLICY = _Prefolded(linesep="\r\n", mangle_from_=False)


class Composer:
    def __init__(self, settings: Settings, home: Path) -> None:
        self._content = Content(settings, home)
        self._templates = Templates(home)
        name, sender = headers.split_mailbox(settings.mail.sender or NO_SENDER)
        self._domain = sender.rpartition("@")[2]
        self._return_path = headers.split_mailbox(settings.mail.return_path)[1] if settings.mail.return_path else sender
        self._common = {"From": headers.mailbox(one_line(name or settings.shop.name, 120), sender)} | _extras(settings)
        self._key_headers = _key_headers(settings)

    def compose(self, mail: Mail, products: Mapping[str, Product], now: datetime) -> Envelope:
        """`products` holds the mail's items and, where known, the products that they are recommended because of."""
        values = self._content.values(mail, products)
        recipient = headers.wire_address(mail.email)
        values["subject"] = one_line(self._templates.render("mail/subject.txt", values), 200)
        fields = {
            **self._common,
            "To": headers.mailbox(values["name"], recipient),
            "Subject": headers.text("Subject", values["subject"]),
            "Date": format_datetime(now),
            "Message-ID": f"<{mail.key}@{self._domain}>",
            "List-Unsubscribe": f"<{values['unsubscribe_url']}>",
            "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
            **dict.fromkeys(self._key_headers, mail.key),
        }
        data = _message(fields, plain=self._body("txt", values), html=self._body("html", values))
        return Envelope(self._return_path, recipient, data)

    def _body(self, kind: str, values: Mapping[str, Any]) -> str:
        """No mail goes without its unsubscribe link, even if the shop's own template leaves it out."""
        body = self._templates.render(f"mail/body.{kind}", values)
        if values["unsubscribe_url"] in body:
            return body
        return f"{body}\n\n{self._templates.render(f'mail/unsubscribe.{kind}', values)}"


def _extras(settings: Settings) -> dict[str, str]:
    extras = {}
    if settings.mail.reply_to:
        extras["Reply-To"] = headers.mailbox(*headers.split_mailbox(settings.mail.reply_to))
    for name, value in settings.mail.headers.items():
        if _RESERVED.fullmatch(name):
            raise CarlError(f"The setting mail.headers cannot set {name}, which Carl writes itself or never.")
        if not (re.fullmatch(r"[!-9;-~]{1,70}", name) and value.isprintable()):
            raise CarlError(f"In the setting mail.headers, {name!r} needs a plain name and a value of one line.")
        extras[name] = headers.text(name, value)
    return extras


def _key_headers(settings: Settings) -> list[str]:
    """Postmark's webhooks quote no header of the mail but its metadata."""
    relay = urlsplit(settings.mail.url.get_secret_value()).hostname if settings.mail.url else None
    return ["X-Carl-Mail", "X-PM-Metadata-carl-mail"] if (relay or "").endswith(".postmarkapp.com") else ["X-Carl-Mail"]


def _message(fields: Mapping[str, str], **bodies: str) -> bytes:
    message = MIMEMultipart("alternative", _BOUNDARY, [_part(subtype, body) for subtype, body in bodies.items()])
    for name, value in fields.items():
        message.set_raw(name, value)
    _Writer(written := StringIO(), policy=_POLICY).flatten(message)
    return written.getvalue().encode()


def _part(subtype: str, body: str) -> Message:
    part = Message()
    part.set_raw("Content-Type", f"text/{subtype}; charset=utf-8")
    part.set_raw("Content-Transfer-Encoding", "quoted-printable")
    part.set_payload(b2a_qp(body.replace("\r", "").encode()).decode())
    return part
