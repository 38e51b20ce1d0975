"""Dated shop data, withdrawals of consent, and further input columns."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision, down_revision = "0005", "0004"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_REFRESHED = "(SELECT refreshed_at FROM refreshes WHERE kind = '{}')"
_LONG_AGO = "'1970-01-01 00:00:00.000000'"


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _date_stored_rows()


def _add_columns() -> None:
    added: dict[str, list[sa.Column]] = {  # type: ignore[type-arg]
        "products": [
            sa.Column("sale_price", sa.Double()),
            sa.Column("sale_from", sa.Date()),
            sa.Column("sale_until", sa.Date()),
            sa.Column("currency", sa.Text()),
            sa.Column("promotable", sa.Boolean()),
            sa.Column("as_of", sa.Date()),
            sa.Column("dated_at", sa.DateTime()),
        ],
        "customers": [
            sa.Column("first_name", sa.Text()),
            sa.Column("consent_at", sa.DateTime()),
            sa.Column("attributes", sa.JSON().with_variant(JSONB(), "postgresql"), nullable=False, server_default="{}"),
            sa.Column("deleted", sa.Boolean(), nullable=False, server_default=sa.false()),
            sa.Column("first_yes_at", sa.DateTime()),
            sa.Column("dated_at", sa.DateTime()),
        ],
        "order_lines": [sa.Column("currency", sa.Text())],
        "sources": [
            sa.Column("dated_at", sa.DateTime()),
            sa.Column("modified_at", sa.DateTime()),
            sa.Column("extent", sa.Text()),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.create_index("products_parent_id_ix", "products", ["parent_id"])


def _add_tables() -> None:
    op.create_table(
        "order_dates",
        sa.Column("order_id", Id, nullable=False),
        sa.Column("dated_at", sa.DateTime(), nullable=False),
        sa.Column("all_lines_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("order_id", name="order_dates_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "paths",
        sa.Column("kind", Id, nullable=False),
        sa.Column("path", Id, nullable=False),
        sa.Column("last_source", Id),
        sa.Column("failed_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("kind", "path", name="paths_pk"),
    )
    op.create_table(
        "withdrawals",
        sa.Column("customer_id", Id, nullable=False),
        sa.Column("address", Id, nullable=False),
        sa.Column("withdrawn_at", sa.DateTime(), nullable=False),
        sa.Column("live_source", Id),
        sa.PrimaryKeyConstraint("customer_id", "address", name="withdrawals_pk"),
    )
    op.create_table(
        "former_addresses",
        sa.Column("customer_id", Id, nullable=False),
        sa.Column("address", Id, nullable=False),
        sa.PrimaryKeyConstraint("customer_id", "address", name="former_addresses_pk"),
    )
    for table in ("withdrawals", "former_addresses"):
        op.create_index(f"{table}_address_ix", table, ["address"])


def _date_stored_rows() -> None:
    """Stored rows are no newer than the last refresh of their kind."""
    products, customers, orders = map(_REFRESHED.format, ("products", "customers", "orders"))
    op.execute("INSERT INTO sources (kind, source, dated_at) SELECT kind, 'upgrade', refreshed_at FROM refreshes")
    op.execute(f"UPDATE products SET as_of = date({products}), dated_at = {products}")
    op.execute(
        "INSERT INTO order_dates (order_id, dated_at)"
        f" SELECT DISTINCT order_id, {orders} FROM order_lines WHERE {orders} IS NOT NULL"
    )
    # Unless the list never changed after its first import, any stored no may have been a yes before.
    changed = "(SELECT version FROM refreshes WHERE kind = 'customers') > 1"
    mailed = "customer_id IN (SELECT customer_id FROM mails)"
    had_yes = f"consent OR {mailed} OR (NOT consent AND {changed})"
    op.execute(
        f"UPDATE customers SET dated_at = {customers},"
        f" first_yes_at = CASE WHEN consent THEN {customers} WHEN {had_yes} THEN {_LONG_AGO} END"
    )
    op.execute(
        "INSERT INTO withdrawals (customer_id, address, withdrawn_at)"
        " SELECT customer_id, coalesce(address, ''), dated_at FROM customers"
        " WHERE NOT consent AND first_yes_at IS NOT NULL AND dated_at IS NOT NULL"
    )
    op.execute(
        "INSERT INTO former_addresses SELECT DISTINCT m.customer_id, m.address"
        " FROM mails m JOIN customers c ON c.customer_id = m.customer_id WHERE m.address <> coalesce(c.address, '')"
    )
    # The last release lost an unsubscribe or complaint when the customer's address changed afterwards.
    op.execute(
        "INSERT INTO suppressions (address, cause, suppressed_at, mail_id)"
        " SELECT c.address, s.cause, s.suppressed_at, s.mail_id FROM former_addresses f"
        " JOIN suppressions s ON s.address = f.address JOIN customers c ON c.customer_id = f.customer_id"
        " WHERE s.cause <> 'bounced' AND c.address IS NOT NULL ON CONFLICT DO NOTHING"
    )
