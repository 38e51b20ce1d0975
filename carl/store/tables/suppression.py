"""Who must not be mailed."""

from sqlalchemy import Column, Table

from carl.store.tables.base import Id, Instant, Serial, metadata

suppressions = Table(
    "suppressions",
    metadata,
    Column("address", Id, primary_key=True),
    Column("cause", Id, primary_key=True),  # One row a cause, so that undoing an unsubscribe leaves a bounce.
    Column("suppressed_at", Instant, nullable=False),
    Column("mail_id", Serial),  # The mail that led to it, if any.
)


forgotten = Table("forgotten", metadata, Column("digest", Id, primary_key=True))
