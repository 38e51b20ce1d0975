"""What all senders share."""

from sqlalchemy import Column, Date, Double, Integer, Table, Text

from carl.store.tables.base import metadata

installation = Table(
    "installation",
    metadata,
    Column("salt", Text, primary_key=True),  # Keeps mail keys from being guessed from a customer id.
    Column("next_slot", Double, nullable=False),  # Unix time before which no sender may start another mail.
    Column("counted_on", Date),
    Column("counted", Integer, nullable=False),  # Mails handed to the relay on that day.
)
