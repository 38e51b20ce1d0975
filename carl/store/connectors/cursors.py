"""How far each kind of a shop's data has been read."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection

from carl.store.database import insert
from carl.store.queries import rows
from carl.store.tables.connectors import cursors


@dataclass(frozen=True)
class Cursor:
    fingerprint: str
    latest_change: datetime | None
    fetched_at: datetime
    listed_at: datetime


def find(db: Connection, connector: str, kind: str) -> Cursor | None:
    row = rows(db, "connectors.find-cursor", connector=connector, kind=kind).first()
    return Cursor(*row) if row else None


def save(db: Connection, connector: str, kind: str, cursor: Cursor) -> None:
    add = insert(db, cursors).values(connector=connector, kind=kind, **asdict(cursor))
    db.execute(add.on_conflict_do_update(index_elements=cursors.primary_key, set_=asdict(cursor)))
