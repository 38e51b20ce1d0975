"""Trained models."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

from sqlalchemy import Connection

from carl.learning.models import Learner, Model, StoredModel
from carl.store.database import insert
from carl.store.queries import rows
from carl.store.tables.models import models


def current(db: Connection, learner: Learner[Any, Model], day: date) -> StoredModel | None:
    """The latest model that has seen nothing of that day or later, if it still fits the learner."""
    row = rows(db, "models.find-latest", kind=learner.kind, parameters=_spelled(learner.parameters), day=day).first()
    fits = row is not None and set(row.inputs) == set(learner.inputs)
    return StoredModel(**row._asdict(), parameters=learner.parameters) if row and fits else None


def save(db: Connection, model: StoredModel) -> None:
    values = asdict(model) | {"parameters": _spelled(model.parameters)}
    db.execute(insert(db, models).values(values).on_conflict_do_update(index_elements=models.primary_key, set_=values))


def _spelled(parameters: Mapping[str, Any]) -> str:
    return json.dumps(parameters, sort_keys=True)
