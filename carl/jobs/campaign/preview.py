"""One customer's mail, due or not, to look at."""

import secrets
from dataclasses import replace
from datetime import date
from email import message_from_bytes, policy
from pathlib import Path

import pandas as pd

from carl.compose.message import Composer
from carl.core.addresses import address_key, digest
from carl.core.consent import Suppression
from carl.core.delivery import Envelope
from carl.core.errors import CarlError
from carl.core.records import Arm, Mail
from carl.deliver.relay import send_once
from carl.jobs.campaign.content import ContentPlanner
from carl.jobs.campaign.send import check_sendable, write_to_outbox
from carl.jobs.campaign.stock import Stock
from carl.jobs.workspace import Workspace
from carl.plan.arms import arm
from carl.plan.eligibility import bar_reason
from carl.plan.wording import phrase
from carl.store import recipients

_STAND_IN = "customer@example.com"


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
            Suppression.FORGOTTEN if recipients.forgotten(db, [digest(address)]) else recipients.objection(db, address)
        )
    if objection:
        raise CarlError(f"{to} must not be mailed, not even a preview: {phrase(bar_reason(objection))}.")
    check_sendable(workspace.settings)
    mail = _mail(workspace, customer_id, as_of or workspace.today())
    send_once(workspace.settings.mail, _compose(workspace, replace(mail, email=to.strip())))


def _mail(workspace: Workspace, customer_id: str, day: date) -> Mail:
    with workspace.reading() as db:
        mail = recipients.blank_mail(db, customer_id)
    if mail is None:
        raise CarlError(f"There is no customer {customer_id!r} on the customer list.")
    address = address_key(mail.email)
    assigned = arm(address or _STAND_IN, workspace.settings.experiment)
    if assigned == Arm.HOLDOUT:
        raise CarlError(f"Customer {customer_id!r} is in the holdout, and gets no mail.")
    customer = pd.DataFrame({"customer_id": [customer_id], "arm": assigned})
    items = ContentPlanner(workspace, day).contents(customer).get(customer_id, [])
    # A key of its own: a bounce of a preview must match no real mail, and mailboxes hide a repeated Message-ID.
    key = secrets.token_hex(12)
    return replace(mail, key=key, email=mail.email if address else _STAND_IN, items=tuple(items))


def _compose(workspace: Workspace, planned: Mail) -> Envelope:
    stock = Stock()
    with workspace.reading() as db:
        [mail] = stock.show(db, [planned])
    if not mail.items:
        raise CarlError(f"There is nothing to show to customer {mail.customer_id!r}, so there is no mail.")
    return Composer(workspace.settings, workspace.home).compose(mail, stock.products, workspace.now())
