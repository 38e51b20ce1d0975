"""The lists that the console pages through, each by its key."""

from collections.abc import Collection, Iterable
from datetime import date
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Table, exists

from carl.store.queries import rows
from carl.store.tables.console import matched_customers, matched_products, upcoming_mails
from carl.store.tables.shop import customers

Row = dict[str, Any]

_BLOCK = 10_000


def replace_upcoming(db: Connection, mails: Iterable[Row]) -> None:
    _replace(db, upcoming_mails, mails)


def replace_matches(db: Connection, products: Iterable[Row], people: Iterable[Row]) -> None:
    _replace(db, matched_products, products)
    _replace(db, matched_customers, people)


def drop_upcoming(db: Connection, customer_id: str, day: date | None = None) -> None:
    theirs = upcoming_mails.delete().where(upcoming_mails.c.customer_id == customer_id)
    db.execute(theirs.where(upcoming_mails.c.send_on == day) if day else theirs)


def mark_approved(db: Connection, customer_id: str | None) -> None:
    chosen = upcoming_mails.c.planned if customer_id is None else upcoming_mails.c.customer_id == customer_id
    db.execute(upcoming_mails.update().where(chosen).values(needs_approval=False))


def count_upcoming(db: Connection) -> dict[date, int]:
    return {row.send_on: row.mail_count for row in rows(db, "console.count-upcoming")}


def titles(db: Connection, product_ids: Collection[str]) -> dict[str, str]:
    return {row.product_id: row.title for row in rows(db, "console.list-titles", product_ids=product_ids)}


def listed(db: Connection, query: str, /, **parameters: Any) -> list[Row]:
    """The rows of a query in console.sql."""
    return [row._asdict() for row in rows(db, f"console.{query}", **parameters)]


def _replace(db: Connection, table: Table, new: Iterable[Row]) -> None:
    db.execute(table.delete())
    remaining = iter(new)
    while block := list(islice(remaining, _BLOCK)):
        db.execute(table.insert(), block)
    if "customer_id" in table.c:  # Somebody may have been forgotten while the list was worked out.
        db.execute(table.delete().where(~exists().where(customers.c.customer_id == table.c.customer_id)))
