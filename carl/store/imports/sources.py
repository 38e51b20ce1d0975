"""What has been read before, and how fresh each kind of data is."""

from datetime import datetime

from sqlalchemy import Connection

from carl.store.database import insert
from carl.store.queries import rows
from carl.store.tables.shop import refreshes, sources


def read_before(db: Connection, kind: str, source: str) -> bool:
    return rows(db, "imports.find-source", kind=kind, source=source).first() is not None


def read_until(db: Connection, kind: str, source: str) -> str | None:
    return rows(db, "imports.find-source", kind=kind, source=source).scalar()


def remember(db: Connection, kind: str, source: str, until: str | None = None) -> None:
    add = insert(db, sources).values(kind=kind, source=source, read_until=until)
    db.execute(add.on_conflict_do_update(index_elements=sources.primary_key, set_={"read_until": until}))


def refresh(db: Connection, kind: str, now: datetime, *, fresh: bool, changed: bool) -> None:
    """`fresh` data shows how the shop stands now, whether or not it has `changed` any row."""
    if fresh or changed:
        add = insert(db, refreshes).values(kind=kind, refreshed_at=now, version=int(changed))
        values = {"version": refreshes.c.version + int(changed)} | ({"refreshed_at": now} if fresh else {})
        db.execute(add.on_conflict_do_update(index_elements=["kind"], set_=values))


def refreshed(db: Connection) -> dict[str, datetime]:
    return {row.kind: row.refreshed_at for row in rows(db, "imports.list-refreshes")}
