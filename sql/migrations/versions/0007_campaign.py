"""The variant arm's share, mails that are put off, and approval."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0007", "0006"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # SQLite can add a column that is NOT NULL only with a default.
    op.add_column("mails", sa.Column("variant_share", sa.Double, nullable=False, server_default="0"))
    op.add_column("mails", sa.Column("approved", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("mails", sa.Column("send_on", sa.Date, nullable=False, server_default="1970-01-01"))
    op.execute("UPDATE mails SET send_on = planned_on")
    op.create_table(
        "approvals",
        sa.Column("customer_id", Id, primary_key=True),
        sa.Column("cycle", Id, primary_key=True),
        sa.Column("skipped", sa.Boolean, nullable=False),
        sa.Column("items", sa.JSON, nullable=False),
        sa.Column("expected_on", sa.Date, nullable=False),
    )
