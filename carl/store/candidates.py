"""A cache of the latest assortment's candidates, under the fingerprint of what they were computed from."""

from sqlalchemy import Connection

from carl.store.queries import rows
from carl.store.tables.models import candidates

LOCK = "candidates"


def find(db: Connection, fingerprint: str) -> bytes | None:
    return rows(db, "models.find-candidates", fingerprint=fingerprint).scalar()


def replace(db: Connection, fingerprint: str, payload: bytes) -> None:
    db.execute(candidates.delete())
    db.execute(candidates.insert().values(fingerprint=fingerprint, payload=payload))
