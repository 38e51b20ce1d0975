"""The operator's pause, and the last run that had to stop."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, literal, select, update

from carl.store.tables.base import Instant
from carl.store.tables.sending import installation


class Stops(NamedTuple):
    paused_at: datetime | None
    paused_by: str | None
    stopped_at: datetime | None
    stop_reason: str | None


def read(db: Connection) -> Stops:
    return Stops(*db.execute(select(*installation.c[Stops._fields])).one())


def pause(db: Connection, now: datetime, by: str | None) -> None:
    db.execute(update(installation).where(installation.c.paused_at.is_(None)).values(paused_at=now, paused_by=by))


def resume(db: Connection) -> None:
    db.execute(update(installation).values(paused_at=None, paused_by=None))


def note_stop(db: Connection, now: datetime, reason: str) -> None:
    first = func.coalesce(installation.c.stopped_at, literal(now, Instant))
    db.execute(update(installation).values(stopped_at=first, stop_reason=reason))
