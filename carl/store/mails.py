"""Plan mails and look them up."""

import hmac
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import Connection, Exists, case, delete, exists, select, text, update

from carl.core.delivery import State
from carl.store import tokens
from carl.store.database import insert
from carl.store.queries import IS_REAL, rows
from carl.store.tables.campaign import mails
from carl.store.tables.sending import installation

NEVER = datetime(1970, 1, 1, tzinfo=UTC)
_ASSIGNMENT = {"arm", "holdout_share", "newsletter_share", "variant_share"}


def add(db: Connection, planned: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Store mails, and give those stored. The unique indexes drop any that another planner has made."""
    salt = db.execute(select(installation.c.salt)).scalar_one().encode()
    fresh = [
        mail
        | {
            "key": hmac.digest(salt, f"{mail['cycle']}\0{mail['customer_id']}".encode(), "sha256")[:12].hex(),
            "attempts": 0,
            "tried_at": NEVER,
        }
        | tokens.issue(salt, mail["customer_id"])
        for mail in planned
    ]
    adding = insert(db, mails).on_conflict_do_nothing().returning(mails.c.click_token)
    added = set(db.scalars(adding, fresh)) if fresh else set()
    return [
        mail for mail, row in zip(planned, fresh, strict=True) if row["click_token"] in added or _plan_again(db, mail)
    ]


def _plan_again(db: Connection, mail: dict[str, Any]) -> bool:
    """A mail that never went gives up its row to the new one.

    So a cycle has one row, one key and one set of links for ever, and the report counts it once, as first assigned.
    """
    never_went = mails.c.state.in_([State.CANCELLED, State.FAILED]) & mails.c.mailed_on.is_(None)
    same_cycle = (mails.c.customer_id == mail["customer_id"]) & (mails.c.cycle == mail["cycle"]) & IS_REAL
    day = mail["planned_on"]
    # The row's own day is later only if the clock ran ahead when it was planned.
    first_planned = case((mails.c.planned_on < day, mails.c.planned_on), else_=day)
    values = {"send_on": day, "tried_at": NEVER} | {name: mail[name] for name in mail.keys() - _ASSIGNMENT}
    values["planned_on"] = first_planned
    again = update(mails).where(same_cycle, never_went, ~_address_is_busy(mail["address"])).values(values)
    return not mail["rehearsal"] and db.execute(again).rowcount > 0


def _address_is_busy(address: str) -> Exists:
    other = mails.alias()
    return exists().where(other.c.address == address, other.c.state.in_([State.QUEUED, State.SENDING]), IS_REAL)


def clear_rehearsal(db: Connection) -> None:
    db.execute(delete(mails).where(text("rehearsal")))  # Spelled as in its index, or SQLite scans all mails.


def rehearsed_day(db: Connection) -> date | None:
    return rows(db, "mails.find-rehearsed-day").scalar()


def status(db: Connection, state: State | None = None, customer_id: str | None = None) -> Iterator[dict[str, Any]]:
    name = "mails.list-status" if customer_id is None else "mails.list-status-of"
    filters = {"any_state": not state, "state": state, "customer_id": customer_id}
    return (row._asdict() for row in rows(db.execution_options(yield_per=10_000), name, **filters))
