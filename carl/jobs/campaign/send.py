"""Try every waiting mail: at the relay or, in a rehearsal, as a file in outbox/."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

from carl.compose.message import Composer
from carl.core import progress
from carl.core.errors import CarlError
from carl.deliver.relay import Relay
from carl.jobs.campaign.scope import EVERYONE, Scope
from carl.jobs.campaign.sender import Sender
from carl.jobs.campaign.stock import Stock
from carl.jobs.workspace import Workspace
from carl.plan.eligibility import cancel_reason
from carl.plan.freshness import stale_data
from carl.settings import Settings
from carl.store import mails, queue
from carl.store.imports import sources

log = logging.getLogger(__name__)

COUNTS = ("sent", "deferred", "failed", "unknown", "cancelled", "rehearsed", "waiting", "waiting_for_data")
_REHEARSAL_BLOCK = 1000


def send(workspace: Workspace, as_of: date | None = None, scope: Scope = EVERYONE) -> dict[str, int]:
    scope.day(workspace, as_of)
    counts = _rehearse(workspace, as_of, scope) if scope.rehearses(workspace) else _deliver(workspace, scope)
    return {name: counts[name] for name in COUNTS}


def unset_for_sending(settings: Settings) -> str:
    """What real mail must carry and the settings lack, with the variable that gives it."""
    needed = {
        "a sender": ("CARL_MAIL__SENDER", settings.mail.sender),
        "a postal address": ("CARL_SHOP__ADDRESS", settings.shop.address),
        "a links URL": ("CARL_LINKS__BASE_URL", settings.links.base_url),
    }
    return " and ".join(f"{what} ({name})" for what, (name, value) in needed.items() if not (value or "").strip())


def check_sendable(settings: Settings) -> None:
    if unset := unset_for_sending(settings):
        raise CarlError(f"Real sending needs {unset}.")


def data_problem(workspace: Workspace) -> str | None:
    with workspace.reading() as db:
        return stale_data(sources.refreshed(db), workspace.now(), workspace.settings.mail.max_data_age_days)


def write_to_outbox(workspace: Workspace, name: str, content: bytes) -> Path:
    outbox = workspace.home / "outbox"
    outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
    (outbox / name).write_bytes(content)
    return outbox / name


def _deliver(workspace: Workspace, scope: Scope) -> Counter[str]:
    check_sendable(workspace.settings)
    if problem := data_problem(workspace):
        counts = _hold(workspace, f"data: {problem}; run `carl sync` or `carl import`")
        return counts + Counter(waiting_for_data=counts["waiting"])
    with workspace.reading() as db:
        sender = Sender(workspace, db, scope, partial(Relay, workspace.settings.mail))
        sender.run()
    if sender.left_today or sender.breaker.stop:
        counts = sender.counts + _tidy(workspace, sender.breaker.blameless)
    else:
        counts = sender.counts + _hold(workspace, "tomorrow: the daily limit is reached")
    if counts["unknown"]:
        log.warning("%d mails may or may not have gone out; see `carl status --state unknown`.", counts["unknown"])
    if stop := sender.breaker.stop:
        so_far = f"{counts['sent']} sent and {counts['waiting']} waiting"
        raise CarlError(f"Sending stopped with {so_far}: {stop.rstrip('.')}.")
    return counts


def _hold(workspace: Workspace, awaited: str) -> Counter[str]:
    with workspace.writing() as db:
        queue.lock_queue(db)
        queue.hold(db, f"waiting for {awaited}")
    counts = _tidy(workspace, ())
    log.warning("Mails wait for %s (%d in all).", awaited, counts["waiting"])
    return counts


def _tidy(workspace: Workspace, blameless: Collection[int]) -> Counter[str]:
    lease = timedelta(seconds=workspace.settings.mail.lease_seconds)
    with workspace.writing() as db:
        queue.lock_queue(db)
        queue.requeue(db, blameless, "the run stopped after a run of failures")
        lost = queue.give_up_on_senders(db, claimed_before=workspace.now() - lease)
        return Counter(unknown=lost, waiting=queue.count_waiting(db))


def _rehearse(workspace: Workspace, as_of: date | None, scope: Scope) -> Counter[str]:
    """The same checks as real sending, but no mail changes its state."""
    composer, stock, counts = Composer(workspace.settings, workspace.home), Stock(), Counter[str]()
    with workspace.reading() as db:
        day = as_of or mails.rehearsed_day(db) or workspace.today()
        orders_before = day if as_of or day != workspace.today() else day + timedelta(days=1)
        own = (one for one in queue.rehearsable(db, day, scope.customers) if scope.holds(one.address))
        queued, written = islice(own, scope.limit), set[Path]()
        while block := list(islice(queued, _REHEARSAL_BLOCK)):
            progress.step(f"Writing mails to outbox/: {len(written):,} done")
            for waiting in stock.check(db, block):
                if cancel_reason(waiting, day, orders_before):
                    counts["cancelled"] += 1
                    continue
                mail = replace(waiting.mail, click_token=None, unsubscribe_token=None)
                message = composer.compose(mail, stock.products, workspace.now())
                written.add(write_to_outbox(workspace, f"{day}-{mail.key}.eml", message.data))
    return counts + Counter(rehearsed=len(written))
