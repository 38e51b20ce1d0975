"""Plan mails and look them up."""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, delete, select

from carl.core.delivery import State
from carl.store.database import insert
from carl.store.queries import rows
from carl.store.tables.campaign import mails
from carl.store.tables.sending import installation

if TYPE_CHECKING:
    import pandas as pd

NEVER = datetime(1970, 1, 1, tzinfo=UTC)
_TOKEN_BYTES = 15  # 120 random bits, in 20 characters.


def last_mails(db: Connection, customer_ids: Sequence[str], day: date) -> "pd.DataFrame":
    from carl.store.frames import frame

    return frame(db, "mails.list-last-mails", customer_ids=customer_ids, day=day)


def add(db: Connection, planned: list[dict[str, Any]]) -> list[str]:
    """Store mails, and give the arms of those stored. The unique indexes drop any that another planner has made."""
    salt = db.execute(select(installation.c.salt)).scalar_one().encode()
    fresh = [
        mail
        | {
            "key": hmac.digest(salt, f"{mail['cycle']}\0{mail['customer_id']}".encode(), "sha256")[:12].hex(),
            "click_token": secrets.token_urlsafe(_TOKEN_BYTES),
            "unsubscribe_token": secrets.token_urlsafe(_TOKEN_BYTES),
            "attempts": 0,
            "tried_at": NEVER,
        }
        for mail in planned
    ]
    return list(db.scalars(insert(db, mails).on_conflict_do_nothing().returning(mails.c.arm), fresh)) if fresh else []


def clear_rehearsal(db: Connection) -> None:
    db.execute(delete(mails).where(mails.c.rehearsal))


def rehearsed_day(db: Connection) -> date | None:
    return rows(db, "mails.find-rehearsed-day").scalar()


def status(db: Connection, state: State | None = None, customer_id: str | None = None) -> Iterator[dict[str, Any]]:
    filters = {"any_state": not state, "state": state, "anyone": customer_id is None, "customer_id": customer_id}
    return (row._asdict() for row in rows(db.execution_options(yield_per=10_000), "mails.list-status", **filters))


def cycles(db: Connection, customer_ids: Sequence[str], day: date) -> "pd.DataFrame":
    """customer_id, cycle: the cycles that have their mail."""
    from carl.store.frames import frame

    return frame(db, "mails.list-cycles", customer_ids=customer_ids, day=day)


def open_addresses(db: Connection, day: date) -> set[str]:
    """The addresses with a mail on its way."""
    return set(rows(db, "mails.list-open-addresses", day=day).scalars())
