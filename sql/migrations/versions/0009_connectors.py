"""What Carl remembers of a connected shop."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0009", "0008"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "cursors",
        sa.Column("connector", Id, nullable=False),
        sa.Column("kind", Id, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("latest_change", sa.DateTime()),
        sa.Column("fetched_at", sa.DateTime(), nullable=False),
        sa.Column("listed_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("connector", "kind", name="cursors_pk"),
    )
    op.create_table(
        "customer_aliases",
        sa.Column("connector", Id, nullable=False),
        sa.Column("account", Id, nullable=False),
        sa.Column("customer_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("connector", "account", name="customer_aliases_pk"),
    )
    op.create_index("customer_aliases_customer_id_ix", "customer_aliases", ["customer_id"])
    op.create_table(
        "listed_orders",
        sa.Column("connector", Id, nullable=False),
        sa.Column("order_id", Id, nullable=False),
        sa.Column("placed_at", sa.DateTime(), nullable=False),
        sa.Column("customer_id", Id),
        sa.Column("address", Id),
        sa.Column("name", sa.Text()),
        sa.Column("first_name", sa.Text()),
        sa.Column("consent", sa.Boolean()),
        sa.PrimaryKeyConstraint("connector", "order_id", name="listed_orders_pk"),
    )
    op.create_index("listed_orders_customer_id_ix", "listed_orders", ["customer_id"])
    op.create_index("listed_orders_address_ix", "listed_orders", ["address"])
    op.create_table(
        "write_backs",
        sa.Column("customer_id", Id, nullable=False),
        sa.Column("address", Id, nullable=False),
        sa.Column("tried_at", sa.DateTime(), nullable=False),
        sa.Column("settled_at", sa.DateTime()),
        sa.Column("mark", sa.Text()),
        sa.PrimaryKeyConstraint("customer_id", "address", name="write_backs_pk"),
    )
