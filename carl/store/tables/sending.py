"""What all senders share."""

from sqlalchemy import BigInteger, Column, Date, Double, Integer, Table, Text

from carl.store.tables.base import Instant, metadata

installation = Table(
    "installation",
    metadata,
    Column("salt", Text, primary_key=True),  # Keeps mail keys and tokens from being guessed from a customer id.
    Column("ready_at", Double, nullable=False),  # Unix time before which no sender may start another mail.
    Column("counted_on", Date),
    Column("counted", Integer, nullable=False),  # Mails handed to the relay on that day.
    Column("sequence", BigInteger, nullable=False),  # Rises with each try and each unsubscribe.
    Column("accepted", BigInteger, nullable=False),  # A running total of mails that the relay took.
    Column("paused_at", Instant),
    Column("paused_by", Text),
    Column("stopped_at", Instant),  # When a run first had to stop. Cleared by the next mail that goes.
    Column("stop_reason", Text),
    Column("role", Text, nullable=False),
    Column("place", Text),  # Where the live database is.
    Column("generation", Text, nullable=False),  # New after each confirmed restore or move.
    Column("live_on", Date),  # The day of the last sender's run, or of the set-up. Any backup is at least this recent.
)
