"""Sending can be paused, and the database can tell that it was restored or copied."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0006", "0005"


def upgrade() -> None:
    op.execute("ALTER TABLE installation RENAME COLUMN next_slot TO ready_at")
    for column in (
        sa.Column("sequence", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("accepted", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("paused_at", sa.DateTime()),
        sa.Column("paused_by", sa.Text()),
        sa.Column("stopped_at", sa.DateTime()),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("role", sa.Text(), nullable=False, server_default="live"),
        sa.Column("place", sa.Text()),
        sa.Column("generation", sa.Text(), nullable=False, server_default=""),
        sa.Column("live_on", sa.Date()),
    ):
        op.add_column("installation", column)
    latest = "coalesce((SELECT max(planned_on) FROM mails WHERE NOT rehearsal), :today)"
    op.execute(sa.text(f"UPDATE installation SET live_on = {latest}").bindparams(today=datetime.now(UTC).date()))
