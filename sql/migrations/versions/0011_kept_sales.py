"""The count of the shop's sales is kept from one day to the next, and rehearsed mails are found by an index."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0011", "0010"


def upgrade() -> None:
    op.create_table(
        "kept_sales",
        sa.Column("daily_since", sa.Date, primary_key=True),
        sa.Column("valid_before", sa.Date, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
    op.execute("DELETE FROM cache WHERE name <> 'candidates'")
    rehearsed = sa.text("rehearsal")
    op.create_index("mails_rehearsal_ix", "mails", ["mail_id"], postgresql_where=rehearsed, sqlite_where=rehearsed)
