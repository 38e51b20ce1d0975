"""A real SMTP server on loopback that misbehaves when told to."""

import asyncio
import logging
from collections import Counter
from dataclasses import dataclass
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.services import free_port

HANG_UP = "hang up"
TAKE_AND_HANG_UP = "take the message, and hang up without a reply"

logging.getLogger("mail.log").setLevel(logging.CRITICAL)


@dataclass
class Received:
    sender: str
    recipient: str
    data: bytes
    options: list
    tls: bool

    @property
    def message(self):
        return message_from_bytes(self.data, policy=policy.default)


class Relay:
    """`fault(command, address, session)` gives a reply, HANG_UP or TAKE_AND_HANG_UP; None behaves well.

    The command is EHLO, MAIL, RCPT or DATA, and `session.taken` counts the mails of that connection.
    Other options go to aiosmtpd.
    """

    def __init__(self, fault=None, delay=0, keep_data=True, pipelining=False, **options):
        self.extensions = ["250-PIPELINING"] * pipelining
        self.fault, self.delay, self.keep_data = fault or (lambda *_: None), delay, keep_data
        self.received, self.connections, self.port = [], 0, free_port()
        self.url = f"smtp{'s' * ('ssl_context' in options)}://127.0.0.1:{self.port}"
        self._server = Controller(self, "127.0.0.1", self.port, server_hostname="relay", ready_timeout=30, **options)

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    @property
    def recipients(self):
        return Counter(mail.recipient for mail in self.received)

    async def handle_EHLO(self, server, session, envelope, hostname, responses):  # noqa: N802
        session.host_name, session.taken = hostname, 0
        self.connections += 1
        refusal = self.fault("EHLO", None, session)
        return [_answer(server, refusal)] if refusal else [responses[0], *self.extensions, *responses[1:]]

    async def handle_HELO(self, server, session, envelope, hostname):  # noqa: N802
        return "421 4.7.0 Too many connections"

    async def handle_MAIL(self, server, session, envelope, address, options):  # noqa: N802
        if refusal := self.fault("MAIL", address, session):
            return _answer(server, refusal)
        envelope.mail_from, envelope.mail_options = address, options
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if refusal := self.fault("RCPT", address, session):
            return _answer(server, refusal)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        [recipient] = envelope.rcpt_tos
        refusal = self.fault("DATA", recipient, session)
        if refusal in (None, TAKE_AND_HANG_UP):
            data = envelope.original_content if self.keep_data else b""
            tls = server.transport.get_extra_info("ssl_object") is not None
            self.received.append(Received(envelope.mail_from, recipient, data, envelope.mail_options, tls))
            session.taken += 1
        reply = f"250 2.0.0 Ok: queued as Q{len(self.received):08}"
        await asyncio.sleep(self.delay)
        return _answer(server, refusal) if refusal else reply


def reply_to(address, command, reply):
    return lambda asked, about, _: reply if (asked, about) == (command, address) else None


def _answer(server, refusal):
    if refusal in (HANG_UP, TAKE_AND_HANG_UP):
        server.transport.abort()
    return refusal
