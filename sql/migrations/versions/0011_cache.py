"""One cache for the candidates and the day's summaries."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0011", "0010"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.drop_table("candidates")
    op.create_table(
        "cache",
        sa.Column("name", Id, primary_key=True),
        sa.Column("fingerprint", Id, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
