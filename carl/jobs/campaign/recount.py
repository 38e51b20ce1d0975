"""After a restore, store the mails that may have gone since the backup."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from carl.core.delivery import State
from carl.core.reasons import Reason
from carl.jobs.campaign.plan import fell_due, mail_rows, oldest_relevant_day
from carl.jobs.workspace import Workspace
from carl.plan.arms import arm
from carl.plan.calendar import SendingDays
from carl.store import mails
from carl.store.journal import Journal, Plan


def count_as_mailed(workspace: Workspace, since: date, until: date, reason: str) -> int:
    """Those of these days, both included. Gives their number."""
    counted, first = 0, max(min(since, until), oldest_relevant_day(workspace, until))
    for day, due in _fallen_due(workspace, first, until):
        gone = {"state": State.UNKNOWN, "reason": reason, "mailed_on": day}
        rows = [row | gone if row["state"] == State.QUEUED else row for row in mail_rows(workspace, day, due)]
        with workspace.writing(lock="plan") as db:
            counted += sum(mail["state"] == State.UNKNOWN for mail in mails.add(db, rows))
    return counted


def _fallen_due(workspace: Workspace, first: date, until: date) -> Iterator[tuple[date, pd.DataFrame]]:
    """The journal knows of plans made with settings or models that are lost. Planning again finds other machines'."""
    with workspace.reading() as db:
        planned = pd.DataFrame(Journal(db, workspace.home).plans(db, first, until), columns=Plan._fields)
    planned = planned.astype(dict.fromkeys(["send_on", "expected_on", "last_order_on"], "datetime64[us]"))
    arms = [arm(address, workspace.settings.experiment) for address in planned["address"]]
    planned = planned.assign(arm=arms, reason=Reason.DUE, items=pd.Series([[] for _ in arms]), approved_items=None)
    for _, due in planned.groupby("send_on"):
        yield due["send_on"].iloc[0].date(), due
    for day in SendingDays(workspace.settings.calendar).between(first, until):
        yield from ((day, due) for due in fell_due(workspace, day))
