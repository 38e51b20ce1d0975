"""Forecasts and shop-wide results that are kept from one run to the next."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0010", "0009"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "forecasts",
        sa.Column("customer_id", Id, primary_key=True),
        sa.Column("method", Id, nullable=False),
        sa.Column("made_on", sa.Date, nullable=False),
        sa.Column("expires_on", sa.Date, nullable=False),
        sa.Column("last_order_on", sa.Date),
        sa.Column("expected_on", sa.Date),
        sa.Column("send_on", sa.Date),
        sa.Column("cycle", Id),
        sa.Column("basis", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "cache",
        sa.Column("name", Id, primary_key=True),
        sa.Column("fingerprint", Id, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
