"""Trained models, and the cache of candidates."""

from sqlalchemy import JSON, Column, Date, Double, LargeBinary, Table

from carl.store.tables.base import Id, metadata

models = Table(
    "models",
    metadata,
    Column("kind", Id, primary_key=True),
    Column("parameters", Id, primary_key=True),  # The settings that it was trained for, as JSON.
    Column("as_of", Date, primary_key=True),
    Column("window_start", Date, nullable=False),
    Column("due_on", Date, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Column("score", Double),
    Column("metrics", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),
)

candidates = Table(
    "candidates",
    metadata,
    Column("fingerprint", Id, primary_key=True),
    Column("payload", LargeBinary, nullable=False),
)
