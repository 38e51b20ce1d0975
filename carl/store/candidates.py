"""The candidates of the latest assortment. They are kept among the models, under the fingerprint of what made them."""

from datetime import date

from sqlalchemy import Connection, delete

from carl.core.records import Model
from carl.store import models
from carl.store.tables import campaign

KIND = "candidates"


def find(db: Connection, fingerprint: str) -> bytes | None:
    found = models.current(db, KIND, fingerprint, date.max)
    return found.payload if found else None


def replace(db: Connection, fingerprint: str, payload: bytes, day: date) -> None:
    db.execute(delete(campaign.models).where(campaign.models.c.kind == KIND))
    models.save(db, Model(KIND, day, day, day, fingerprint, payload, score=None))
