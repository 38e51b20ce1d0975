"""Stored settings, the console's accounts, and its results from the background."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0008", "0007"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _settings()
    _accounts()
    _snapshots()


def _settings() -> None:
    op.create_table(
        "stored_settings",
        sa.Column("layer", Id, nullable=False),
        sa.Column("setting", Id, nullable=False),
        sa.Column("setting_value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("layer", "setting", name="stored_settings_pk"),
    )
    op.create_table(
        "setting_changes",
        sa.Column("change_id", Serial, nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("changed_by", sa.Text(), nullable=False),
        sa.Column("old_values", sa.JSON(), nullable=False),
        sa.Column("new_values", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("change_id", name="setting_changes_pk"),
    )


def _accounts() -> None:
    op.create_table(
        "accounts",
        sa.Column("account", Id, nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("account", name="accounts_pk"),
    )
    op.create_table(
        "logins",
        sa.Column("token_digest", Id, nullable=False),
        sa.Column("account", Id, nullable=False),
        sa.Column("by_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account"], ["accounts.account"], name="logins_account_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("token_digest", name="logins_pk"),
    )
    op.create_table(
        "login_attempts",
        sa.Column("attempt_id", Serial, nullable=False),
        sa.Column("account_digest", Id, nullable=False),
        sa.Column("tried_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("attempt_id", name="login_attempts_pk"),
    )
    op.create_index("login_attempts_account_digest_ix", "login_attempts", ["account_digest"])


def _snapshots() -> None:
    op.create_table(
        "snapshots",
        sa.Column("snapshot", Id, nullable=False),
        sa.Column("taken_at", sa.DateTime(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("snapshot", name="snapshots_pk"),
    )
    op.create_table(
        "upcoming_mails",
        sa.Column("send_on", sa.Date(), nullable=False),
        sa.Column("customer_id", Id, nullable=False),
        sa.Column("arm", sa.Text(), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.Column("planned", sa.Boolean(), nullable=False),
        sa.Column("needs_approval", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("send_on", "customer_id", name="upcoming_mails_pk"),
    )
    op.create_index("upcoming_mails_customer_id_ix", "upcoming_mails", ["customer_id"])
    op.create_table(
        "matched_customers",
        sa.Column("rule_key", Id, nullable=False),
        sa.Column("customer_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("rule_key", "customer_id", name="matched_customers_pk"),
    )
    op.create_index("matched_customers_customer_id_ix", "matched_customers", ["customer_id"])
    op.create_table(
        "matched_products",
        sa.Column("rule_key", Id, nullable=False),
        sa.Column("product_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("rule_key", "product_id", name="matched_products_pk"),
    )
    op.create_table(
        "customer_words",
        sa.Column("word", Id, nullable=False),
        sa.Column("customer_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("word", "customer_id", name="customer_words_pk"),
        sqlite_with_rowid=False,
    )
    op.create_index("customer_words_customer_id_word_ix", "customer_words", ["customer_id", "word"])
