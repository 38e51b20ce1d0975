"""Whether the mails go out. A row has kind, mails, of, days and cause; those that do not apply are empty."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from enum import StrEnum, auto

import pandas as pd

from carl.core.delivery import State
from carl.report.tables import Row

# A few mails always fail. Trouble is a tenth of them, and at least three unless that is all.
LEAST_SHARE, LEAST_MAILS = 0.1, 3
IDLE_DAYS = 7
_RECENT_DAYS = (7, 28)


class Trouble(StrEnum):
    """In the order in which they lead the report."""

    HELD = auto()
    IDLE = auto()
    STUCK = auto()
    REFUSED = auto()
    EXPIRED = auto()
    UNKNOWN = auto()
    BOUNCES = auto()
    COMPLAINTS = auto()


def row(kind: Trouble, mails: int, of: int | None = None, days: int | None = None, cause: str | None = None) -> Row:
    return {"kind": kind, "mails": mails, "of": of, "days": days, "cause": cause and _without_addresses(cause)}


def undelivered(deliveries: pd.DataFrame, today: date, overdue_on: date, period_days: int) -> Iterator[Row]:
    """Each way in which too many mails did not go, over the shortest span that shows it.

    `deliveries` counts `mails` by send_on, state, reason, tried and expired. An untried mail is stuck if it could
    have gone on `overdue_on`.
    """
    state, send_on = deliveries["state"], deliveries["send_on"]
    kinds = {
        Trouble.STUCK: (state == State.QUEUED) & (deliveries["tried"] | (send_on <= pd.Timestamp(overdue_on))),
        Trouble.REFUSED: state == State.FAILED,
        Trouble.EXPIRED: deliveries["expired"],
        Trouble.UNKNOWN: (state == State.UNKNOWN) & deliveries["tried"],
    }
    decided = pd.concat([state == State.SENT, *kinds.values()], axis="columns").any(axis="columns")
    for kind, affected in kinds.items():
        for days in sorted({*_RECENT_DAYS, period_days}):
            within = send_on >= pd.Timestamp(today - timedelta(days))
            mails, of = (int(deliveries.loc[rows & within, "mails"].sum()) for rows in (affected, decided))
            if mails and mails >= min(max(LEAST_SHARE * of, LEAST_MAILS), of):
                yield row(kind, mails, of, days, _commonest_reason(deliveries[affected & within]))
                break


def idle(last_planned_on: date | None, overdue: int, today: date) -> Iterator[Row]:
    """Carl used to run, and customers have been due for days, but nothing is planned for them."""
    if last_planned_on and (days := (today - last_planned_on).days) >= IDLE_DAYS and overdue >= LEAST_MAILS:
        yield row(Trouble.IDLE, overdue, days=days)


def over_limit(health: list[Row], days: int) -> Iterator[Row]:
    for one in health:
        if one["over_limit"] and one["count"] >= LEAST_MAILS:
            yield row(Trouble(one["kind"]), one["count"], one["sent"], days)


def _commonest_reason(deliveries: pd.DataFrame) -> str | None:
    counts = deliveries.groupby(deliveries["reason"].map(_without_addresses, na_action="ignore"))["mails"].sum()
    return str(counts.idxmax()) if len(counts) else None


def _without_addresses(reply: str) -> str:
    """A relay's reply may quote the recipient, and the report is passed around."""
    return re.sub(r"\S+@\S+", "…", reply[:500])
