"""Trained models."""

from dataclasses import asdict
from datetime import date

from sqlalchemy import Connection

from carl.core.records import Model
from carl.store.database import insert
from carl.store.queries import rows
from carl.store.tables.campaign import models


def current(db: Connection, kind: str, recipe: str, day: date) -> Model | None:
    """The latest model for this recipe that has seen nothing of that day or later."""
    row = rows(db, "models.find-current", kind=kind, recipe=recipe, day=day).first()
    return Model(**row._asdict()) if row else None


def save(db: Connection, model: Model) -> None:
    values = asdict(model)
    db.execute(insert(db, models).values(values).on_conflict_do_update(index_elements=models.primary_key, set_=values))
