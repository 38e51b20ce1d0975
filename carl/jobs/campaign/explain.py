"""One customer, up close: why this day and these products, and the mail itself."""

import secrets
from dataclasses import replace
from datetime import date
from email import message_from_bytes, policy
from pathlib import Path

import pandas as pd

from carl.compose.message import Composer
from carl.core.addresses import address_key, digest
from carl.core.errors import CarlError
from carl.core.records import Arm, Envelope, Item, Mail, Suppression
from carl.deliver.relay import send_once
from carl.jobs.campaign.plan import Planner
from carl.jobs.campaign.send import check_sendable, write_to_outbox
from carl.jobs.campaign.stock import Stock
from carl.jobs.workspace import Workspace
from carl.plan.due import NOT_DUE
from carl.plan.rules import NOTHING_TO_SHOW
from carl.store import history, mails, recipients

_STAND_IN = "customer@example.com"


def explain(workspace: Workspace, customer_id: str, as_of: date | None = None) -> dict[str, list[str]]:
    """Sentences by topic."""
    planner = Planner(workspace, as_of or workspace.today())
    with workspace.reading() as db:
        past = [_past_mail(mail) for mail in mails.status(db, customer_id=customer_id)]
    return {
        "Decision": _decision(planner, customer_id),
        "Timing": planner.forecaster.explain(customer_id),
        "New products": planner.recommender.explain(customer_id),
        "Reminders": planner.reminder.explain(customer_id),
        "Mails": past or ["None so far."],
    }


def preview(workspace: Workspace, customer_id: str, as_of: date | None = None) -> list[Path]:
    """Write the customer's mail, due or not, as a message and as a web page."""
    day = as_of or workspace.today()
    message = _compose(workspace, _mail(workspace, customer_id, day))
    page = message_from_bytes(message.data, policy=policy.default).get_body(["html"])
    name = f"{day}-preview-{digest(customer_id)[:12]}"
    return [
        write_to_outbox(workspace, f"{name}.eml", message.data),
        write_to_outbox(workspace, f"{name}.html", page.get_content().encode() if page else b""),
    ]


def send_preview(workspace: Workspace, customer_id: str, to: str, as_of: date | None = None) -> None:
    address = address_key(to)
    if address is None:
        raise CarlError(f"{to!r} is not a valid address.")
    with workspace.reading() as db:
        objection = (
            Suppression.FORGOTTEN if recipients.forgotten(db, [digest(address)]) else mails.objection(db, address)
        )
    if objection:
        raise CarlError(f"{to} must not be mailed, not even a preview: {objection}.")
    check_sendable(workspace.settings)
    mail = _mail(workspace, customer_id, as_of or workspace.today())
    send_once(workspace.settings.mail, _compose(workspace, replace(mail, email=to.strip())))


def _decision(planner: Planner, customer_id: str) -> list[str]:
    outlook = planner.outlook([customer_id])
    if outlook.empty:
        with planner.workspace.reading() as db:
            if customer_id not in history.customer_ids(db, planner.day):
                raise CarlError(f"There is no customer {customer_id!r}.")
        return [f"No mail on {planner.day}: not on the customer list, so there is no address and no consent."]
    customer = outlook.iloc[0]
    if pd.notna(reason := customer["reason"]):
        when = f"; it falls due on {customer['send_on']:%Y-%m-%d}" if reason == NOT_DUE else ""
        return [f"No mail on {planner.day}: {reason}{when}."]
    arm, items = _content(planner, customer_id, customer["address"])
    if not items:
        return [f"No mail on {planner.day}: {'holdout' if arm == Arm.HOLDOUT else NOTHING_TO_SHOW}."]
    titles = planner.catalogue.products["title"]
    opening = f"A {'newsletter' if arm == Arm.NEWSLETTER else 'mail'} is due on {planner.day}, and it shows:"
    return [opening, *(f"{item.section}: {titles[item.product_id]} ({item.product_id})" for item in items)]


def _content(planner: Planner, customer_id: str, address: str) -> tuple[Arm, list[Item]]:
    return planner.contents([customer_id], [address]).get(customer_id, (Arm.CARL, []))


def _past_mail(mail: dict[str, object]) -> str:
    return f"{mail['planned_on']}: {mail['state']}" + (f" ({mail['reason']})" if mail["reason"] else "")


def _mail(workspace: Workspace, customer_id: str, day: date) -> Mail:
    with workspace.reading() as db:
        mail = mails.blank_mail(db, customer_id)
    if mail is None:
        raise CarlError(f"There is no customer {customer_id!r} on the customer list.")
    address = address_key(mail.email)
    arm, items = _content(Planner(workspace, day), customer_id, address or _STAND_IN)
    if arm == Arm.HOLDOUT:
        raise CarlError(f"Customer {customer_id!r} is in the holdout, and gets no mail.")
    # A key of its own: a bounce of a preview must match no real mail, and mailboxes hide a repeated Message-ID.
    key = secrets.token_hex(12)
    return replace(mail, key=key, email=mail.email if address else _STAND_IN, items=tuple(items))


def _compose(workspace: Workspace, planned: Mail) -> Envelope:
    stock = Stock()
    with workspace.reading() as db:
        [mail] = stock.show(db, [planned])
    if not mail.items:
        raise CarlError(f"There is {NOTHING_TO_SHOW} to customer {mail.customer_id!r}, so there is no mail.")
    return Composer(workspace.settings, workspace.home).compose(mail, stock.products, workspace.now())
