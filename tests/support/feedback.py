"""Mails that have been sent, and what comes back about them."""

import asyncio
from contextlib import asynccontextmanager
from datetime import date

import httpx
from sqlalchemy import select

from carl.core.records import Item
from carl.core.sections import Section
from carl.store import mails
from carl.store.tables import campaign, feedback
from carl.store.tables import suppression as suppression_tables
from carl.web.app import create_app
from tests.support.shop import add_customers, add_products, configured

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
ITEMS = Item(0, Section.NEW, "cup"), Item(2, Section.REMINDER, "medal")


def add_sent(workspace, *rows):
    """Rows are dicts with a customer_id, and any other columns of a mail."""
    day = date(2026, 5, 1)
    usual = {"cycle": "first", "rehearsal": False, "arm": "carl", "holdout_share": 0, "newsletter_share": 0}
    usual |= dict.fromkeys(["planned_on", "expected_on", "last_order_on", "mailed_on"], day)
    usual |= {"state": "sent", "relay_reply": "250 Ok", "items": [item.stored() for item in ITEMS]}
    with workspace.writing() as db:
        mails.add(db, [usual | {"address": f"{row['customer_id']}@example.com"} | row for row in rows])
    return stored(workspace, campaign.mails)[-len(rows) :]


def mailed_shop(workspace):
    """The workspace with a shop's settings, and the mails that anna (in German) and ben have been sent."""
    shop = {"name": "Podium", "address": "1 Example Street", "url": "https://shop.example"}
    workspace = configured(workspace, shop=shop, links={"base_url": "https://mail.shop.example"})
    add_products(workspace, {"product_id": "cup"}, {"product_id": "medal"})
    add_customers(workspace, {"customer_id": "anna", "name": "Anna", "language": "de"}, {"customer_id": "ben"})
    return workspace, *add_sent(workspace, {"customer_id": "anna"}, {"customer_id": "ben"})


def stored(workspace, table):
    with workspace.reading() as db:
        return db.execute(select(table).order_by(*table.primary_key)).all()


def suppressed(workspace):
    return [(row.address, row.cause) for row in stored(workspace, suppression_tables.suppressions)]


def verdicts(workspace):
    return [row.verdict for row in stored(workspace, feedback.notices)]


@asynccontextmanager
async def visitor(workspace):
    """A client of the app, which starts and stops with it."""
    app = create_app(workspace)
    options = {"base_url": "https://mail.shop.example", "headers": {"user-agent": BROWSER}}
    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=httpx.ASGITransport(app), **options) as client,
    ):
        yield client


def ask(workspace, method, path, **options):
    async def request():
        async with visitor(workspace) as client:
            return await client.request(method, path, **options)

    return asyncio.run(request())


def report(kind, fields, quoted):
    return (
        "From: MAILER-DAEMON@relay.example\nSubject: Returned\n"
        f'Content-Type: multipart/report; report-type={kind}; boundary="b"\n\n'
        "--b\nContent-Type: text/plain\n\nAbout your mail.\n"
        f"--b\nContent-Type: message/{kind}\n\n{fields}\n\n"
        f"--b\nContent-Type: message/rfc822\n\n{quoted}\nSubject: New for you\n\nHello\n--b--\n"
    ).encode()


def bounce(
    key, recipient, status="5.1.1", reply="550 No such user", action="failed", header="Message-ID: <{}@x.example>"
):
    fields = f"Final-Recipient: rfc822; {recipient}\nAction: {action}\nStatus: {status}\nDiagnostic-Code: smtp; {reply}"
    return report("delivery-status", f"Reporting-MTA: dns; relay.example\n\n{fields}", header.format(key))


def complaint(key, kind="abuse"):
    return report(
        "feedback-report", f"Feedback-Type: {kind}\nVersion: 1", f"X-Carl-Mail: {key}\nTo: redacted@x.example"
    )
