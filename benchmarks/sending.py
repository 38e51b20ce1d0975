"""Compose, send and record, against a plain loop that records nothing, and against a slow relay's ceiling."""

import os
import shutil
import smtplib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import format_datetime
from itertools import islice
from urllib.parse import urlsplit

from benchmarks import slow_relay
from benchmarks.harness import Bench, Row, timed
from carl.compose.content import Content
from carl.compose.templates import Templates
from carl.jobs.campaign.send import send
from carl.jobs.campaign.stock import Stock
from carl.jobs.workspace import Workspace
from carl.store import queue
from tests.support.campaign import PRODUCTS, fill_queue, sending
from tests.support.services import free_port, running

CONNECTIONS = 16


def measure(bench: Bench) -> Iterator[Row]:
    count = int(10_000 * bench.scale)
    with sink() as url, _queue(bench, count, url) as workspace:
        sample = count // 4
        _, baseline = timed(plain_loop(workspace, url, sample))
        seconds = _send(workspace, count)
    yield Row("Compose, send and record", "Jinja, EmailMessage and smtplib", seconds, baseline * count / sample, 2)

    port = free_port()
    relay = running([sys.executable, "-m", slow_relay.__name__, str(port)], port)
    with relay, _queue(bench, count, f"smtp://127.0.0.1:{port}", connections=CONNECTIONS) as workspace:
        seconds = _send(workspace, count)
    yield Row("The same, to a 50 ms relay", "320 mails a second", seconds, count * slow_relay.DELAY / CONNECTIONS, 0.9)


def plain_loop(workspace: Workspace, url: str, count: int):
    """The same mails from the same templates, with their data already in memory."""
    with workspace.reading() as db:
        waiting = list(islice(queue.rehearsable(db, workspace.today(), None), count))
        (stock := Stock(workspace.settings.rules)).read(db, ["old", *PRODUCTS])
    content, templates = Content(workspace.settings, workspace.home), Templates(workspace.home)

    def loop() -> None:
        with smtplib.SMTP("127.0.0.1", urlsplit(url).port, "bench") as smtp:
            for one in waiting:
                values, message = content.values(one.mail, stock.products, workspace.now()), EmailMessage()
                message["From"], message["To"] = workspace.settings.mail.sender, one.mail.email
                message["Subject"] = templates.render("mail/subject.txt", values).strip()
                message["Date"] = format_datetime(workspace.now())
                message["Message-ID"] = f"<{one.mail.key}@shop.example>"
                message["List-Unsubscribe"] = f"<{values['unsubscribe_url']}>"
                message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
                message.set_content(templates.render("mail/body.txt", values))
                message.add_alternative(templates.render("mail/body.html", values), subtype="html")
                assert not smtp.send_message(message)

    return loop


def _send(workspace: Workspace, count: int) -> float:
    counts, seconds = timed(lambda: send(workspace))
    assert counts["sent"] == count
    return seconds


@contextmanager
def _queue(bench: Bench, count: int, url: str, **mail: int) -> Iterator[Workspace]:
    with bench.workspace() as workspace:
        fill_queue(workspace, count)
        with workspace.writing() as db:
            db.exec_driver_sql("ANALYZE")
        yield sending(workspace, url, **mail)


@contextmanager
def sink() -> Iterator[str]:
    program, port = shutil.which("smtp-sink", path=f"{os.environ['PATH']}:/usr/sbin"), free_port()
    if not program:
        sys.exit("This benchmark needs smtp-sink, which comes with Postfix.")
    with running([program, *["-u", "nobody"] * (os.geteuid() == 0), f"127.0.0.1:{port}", "128"], port):
        yield f"smtp://127.0.0.1:{port}"
