"""Check the whole set-up, and say how to mend it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from http.client import HTTPException
from urllib.parse import urlsplit
from urllib.request import urlopen

from carl.compose.headers import split_mailbox
from carl.compose.message import NO_SENDER, Composer
from carl.core import progress
from carl.core.errors import CarlError
from carl.core.records import Item, Mail, Product, Section
from carl.deliver import domain
from carl.deliver.relay import Relay
from carl.jobs.campaign import daily
from carl.jobs.campaign.send import data_problem, unset_for_sending
from carl.jobs.workspace import Workspace
from carl.settings.campaign import is_loopback
from carl.store import mails, models

_PATIENCE_SECONDS = 15


class Health(StrEnum):
    OK = "ok"
    ADVICE = "advice"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    check: str
    health: Health
    detail: str


_Status = tuple[Health, str]


def examine(workspace: Workspace) -> Iterator[Finding]:
    checks = {
        "database": _database,
        "identity": _identity,
        "data": _data,
        "consent": _consent,
        "models": _models,
        "templates": _templates,
        "relay": _relay,
        "DNS": _dns,
        "links": _links,
    }
    for name, check in checks.items():
        progress.step(f"Checking the {name}")
        try:
            yield Finding(name, *check(workspace))
        except CarlError as error:
            yield Finding(name, Health.PROBLEM, str(error))


def _database(workspace: Workspace) -> _Status:
    return Health.OK, f"{workspace.engine.dialect.name}, at the current schema."


def _identity(workspace: Workspace) -> _Status:
    if unset := unset_for_sending(workspace.settings):
        return Health.PROBLEM, f"Real sending needs {unset}."
    shop = workspace.settings.shop
    if not shop.name:
        return Health.ADVICE, "Mails carry no shop name; set CARL_SHOP__NAME."
    return Health.OK, f"{shop.name}, in the time zone {shop.timezone}, with prices in {shop.currency}."


def _data(workspace: Workspace) -> _Status:
    if problem := data_problem(workspace):
        return Health.PROBLEM, f"Mails wait for data: {problem}. Run `carl sync` or `carl import`."
    with workspace.reading() as db:
        loaded = mails.refreshed(db)
    if "products" not in loaded:
        return Health.PROBLEM, "There are no products; run `carl import products FILE`."
    if "events" not in loaded:
        return Health.ADVICE, "There are no browsing events, so mails have no reminders; see docs/browsing.md."
    return Health.OK, "Orders and customers are fresh."


def _consent(workspace: Workspace) -> _Status:
    with workspace.reading() as db:
        mailable = mails.count_mailable(db)
    if not mailable:
        return Health.PROBLEM, "Nobody can be mailed; import customers with a consent column."
    return Health.OK, f"{mailable:,} customers can be mailed."


def _models(workspace: Workspace) -> _Status:
    day = workspace.today()
    with workspace.reading() as db:
        found = {one.kind: models.current(db, one.kind, one.recipe, day) for one in daily.trainers(workspace, day)}
    if due := [kind for kind, model in found.items() if model is None or model.due_on <= day]:
        return Health.ADVICE, f"Missing or due: {', '.join(due)}. `carl train` trains those that have enough history."
    return Health.OK, f"Up to date: {', '.join(found)}."


def _templates(workspace: Workspace) -> _Status:
    items = tuple(Item(slot, section, "sample", "sample") for slot, section in enumerate(Section))
    product = Product("sample", "Sample", "https://shop.example/sample", None, None, 1.0, True)
    mail = Mail("0" * 24, "sample", "customer@example.com", "Sample", None, items)
    Composer(workspace.settings, workspace.home).compose(mail, {"sample": product}, workspace.now())
    return Health.OK, "A sample mail renders."


def _relay(workspace: Workspace) -> _Status:
    settings = workspace.settings.mail
    if settings.url is None:
        return Health.ADVICE, "No relay is set, so Carl only rehearses; set CARL_MAIL__URL."
    with closing(Relay(settings, _PATIENCE_SECONDS)) as relay:
        refusal = relay.probe(split_mailbox(settings.return_path or settings.sender or NO_SENDER)[1])
    if refusal:
        return Health.PROBLEM, f"Check CARL_MAIL__URL and CARL_MAIL__SENDER: {refusal.reason.rstrip('.')}."
    return Health.OK, "The relay takes the login and the sender."


def _dns(workspace: Workspace) -> _Status:
    settings = workspace.settings.mail
    if not (settings.url and settings.sender) or is_loopback(urlsplit(settings.url.get_secret_value()).hostname):
        return Health.ADVICE, "SPF and DMARC are looked up once a sender and a remote relay are set."
    name = split_mailbox(settings.sender)[1].rpartition("@")[2]
    if absent := [what for what, has in (("SPF", domain.has_spf), ("DMARC", domain.has_dmarc)) if not has(name)]:
        return Health.ADVICE, f"{name} has no {' or '.join(absent)} record; see docs/sending.md."
    return Health.OK, f"{name} has SPF and DMARC records. Check DKIM with `carl preview CUSTOMER --to YOU`."


def _links(workspace: Workspace) -> _Status:
    base = workspace.settings.links.base_url
    if base is None:
        return Health.PROBLEM, "Nobody could unsubscribe; run `carl serve` and set CARL_LINKS__BASE_URL."
    try:
        urlopen(f"{base}/health", timeout=_PATIENCE_SECONDS).close()
    except (OSError, HTTPException) as error:
        return Health.PROBLEM, f"{base}/health does not answer ({error}); run `carl serve` behind that URL."
    return Health.OK, f"{base} answers."
