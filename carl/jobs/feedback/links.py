"""What the links in a mail do."""

from collections.abc import Sequence
from dataclasses import dataclass

from carl.compose.links import tagged, web_url
from carl.core.consent import Suppression
from carl.feedback.notices import Verdict
from carl.jobs.workspace import Workspace
from carl.store import clicks, notices, suppressions
from carl.store.clicks import Click, Link
from carl.store.notices import SentMail


@dataclass(frozen=True)
class Subscription:
    address: str
    language: str | None
    causes: set[str]  # Why the address is suppressed, if it is.


def follow(workspace: Workspace, links: Sequence[Link]) -> dict[Link, str]:
    """Where each known link leads: to its product or, if that has lost its URL, to the shop."""
    with workspace.reading() as db:
        targets = clicks.targets(db, links)
    shop = web_url(workspace.settings.shop.url)
    return {link: tagged(url, to.section) for link, to in targets.items() if (url := web_url(to.url) or shop)}


def record_clicks(workspace: Workspace, new: Sequence[Click]) -> None:
    with workspace.writing() as db:
        clicks.add(db, new)


def subscription(workspace: Workspace, token: str) -> Subscription | None:
    if not (mail := _mail(workspace, token)):
        return None
    with workspace.reading() as db:
        return Subscription(mail.address, mail.language, suppressions.causes(db, mail.address))


def unsubscribe(workspace: Workspace, token: str) -> None:
    if mail := _mail(workspace, token):
        with workspace.writing() as db:
            if suppressions.add(db, mail.addresses, Suppression.UNSUBSCRIBED, workspace.now(), mail.mail_id):
                notices.add(db, mail.mail_id, Verdict.UNSUBSCRIBE, workspace.now())


def undo_unsubscribe(workspace: Workspace, token: str) -> None:
    if mail := _mail(workspace, token):
        with workspace.writing() as db:
            suppressions.lift(db, mail.address, Suppression.UNSUBSCRIBED, mail.mail_id)
            mail_ids = [other.mail_id for other in notices.named_mails(db, (), [mail.address])]
            notices.remove(db, mail_ids, Verdict.UNSUBSCRIBE)


def _mail(workspace: Workspace, token: str) -> SentMail | None:
    with workspace.reading() as db:
        return next((mail for mail in notices.named_mails(db, [token]) if mail.unsubscribe_token == token), None)
