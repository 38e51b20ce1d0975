"""The mails that wait. A mail changes state only in a transaction that has called `lock_queue`."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, exists, select, update

from carl.core.delivery import Pace, QueuedMail, State
from carl.core.records import Item, Mail
from carl.core.sections import Section
from carl.store.mails import NEVER
from carl.store.queries import IS_REAL, rows
from carl.store.tables.campaign import mails
from carl.store.tables.sending import installation
from carl.store.tables.shop import refreshes

_VERSION = select(refreshes.c.version).where(refreshes.c.kind == "products").scalar_subquery()
_LOCK = select(_VERSION, *installation.c["next_slot", "counted_on", "counted"]).with_for_update(of=installation)
_SET_PACE = update(installation)
_CLAIM = (
    update(mails).where(mails.c.mail_id.in_(bindparam("ids", expanding=True))).values(attempts=mails.c.attempts + 1)
)
# A sender that outlived its lease may still report, unless the mail has been tried again since.
_SETTLE = update(mails).where(mails.c.mail_id == bindparam("id"), mails.c.attempts == bindparam("attempt"))
_WAITING = (mails.c.state == State.QUEUED) & IS_REAL


def lock_queue(db: Connection) -> tuple[Pace, int | None]:
    """Wait for the other senders' transactions. Gives the shared pace and the catalogue's version."""
    version, *pace = db.execute(_LOCK).one()
    return Pace(*pace), version


def set_pace(db: Connection, pace: Pace) -> None:
    db.execute(_SET_PACE, vars(pace))


def next_mails(db: Connection, most: int, started: datetime, customer_ids: Collection[str] | None) -> list[QueuedMail]:
    """Mails that nobody has tried since `started`."""
    found = rows(db, "queue.list-next", most=most, started=started, day=date.max, **_among(customer_ids))
    return [_waiting(row) for row in found]


def rehearsable(db: Connection, day: date, customer_ids: Collection[str] | None) -> Iterator[QueuedMail]:
    return map(_waiting, rows(db, "queue.list-rehearsable", day=day, **_among(customer_ids)))


def claim(db: Connection, waiting: Sequence[QueuedMail], now: datetime, day: date) -> None:
    ids = [one.mail_id for one in waiting]
    db.execute(_CLAIM, {"ids": ids, "state": State.SENDING, "reason": None, "tried_at": now, "mailed_on": day})


def settle(db: Connection, ended: Sequence[tuple[QueuedMail, State, str]], now: datetime, day: date) -> None:
    """Record what became of claimed mails, and what they showed. One that surely did not go starts no gap."""
    values = [
        {
            "id": waiting.mail_id,
            "attempt": waiting.attempts + 1,
            "state": state,
            "reason": None if state == State.SENT else said,
            "relay_reply": said if state == State.SENT else None,
            "sent_at": now if state == State.SENT else None,
            "mailed_on": day if state in (State.SENT, State.UNKNOWN) else None,
            "items": [item.stored() for item in waiting.mail.items],
        }
        for waiting, state, said in ended
    ]
    if values:
        db.execute(_SETTLE, values)


def count_as_untried(db: Connection, waiting: QueuedMail) -> None:
    db.execute(_SETTLE, {"id": waiting.mail_id, "attempt": waiting.attempts + 1, "tried_at": NEVER})


def cancel(db: Connection, waiting: QueuedMail, reason: str) -> None:
    db.execute(update(mails).where(mails.c.mail_id == waiting.mail_id).values(state=State.CANCELLED, reason=reason))


def give_up_on_senders(db: Connection, claimed_before: datetime) -> int:
    """A dead sender's mails may have reached the relay, so they are never simply tried again."""
    lost = update(mails).where(mails.c.state == State.SENDING, mails.c.tried_at < claimed_before)
    return db.execute(lost.values(state=State.UNKNOWN, reason="the sender stopped before it recorded a reply")).rowcount


def hold(db: Connection, reason: str) -> None:
    db.execute(update(mails).where(_WAITING, mails.c.reason.is_distinct_from(reason)).values(reason=reason))


def count_waiting(db: Connection) -> int:
    return int(rows(db, "queue.count-waiting").scalar_one())


def find(db: Connection, states: Collection[State], customer_ids: Collection[str], day: date) -> list[int]:
    """The mails in these states that are not past their expected day, of these customers or else of all."""
    chosen = select(mails.c.mail_id).where(mails.c.state.in_(states), mails.c.expected_on >= day)
    return list(db.scalars(chosen.where(mails.c.customer_id.in_(customer_ids)) if customer_ids else chosen))


def requeue(db: Connection, mail_ids: Collection[int], reason: str) -> int:
    """Put failed or unknown mails back, unless their address has another on its way."""
    other = mails.alias()
    taken = exists().where(
        other.c.address == mails.c.address, other.c.state.in_([State.QUEUED, State.SENDING]), IS_REAL
    )
    back = update(mails).where(mails.c.state.in_([State.FAILED, State.UNKNOWN]), ~taken)
    back = back.values(state=State.QUEUED, reason=reason, mailed_on=None)
    # One at a time, so that each sees whether the one before took its address.
    return sum(db.execute(back.where(mails.c.mail_id == mail_id)).rowcount for mail_id in mail_ids)


def _among(customer_ids: Collection[str] | None) -> dict[str, Any]:
    return {"anyone": customer_ids is None, "customer_ids": customer_ids or ()}


def _waiting(row: Row[*tuple[Any, ...]]) -> QueuedMail:
    items = tuple(
        Item(item["slot"], Section(item["section"]), item["product_id"], item["because_of"]) for item in row.items
    )
    tokens = row.click_token, row.unsubscribe_token
    mail = Mail(row.key, row.customer_id, row.email, row.name, row.language, items, *tokens)
    facts = row.expected_on, row.address, row.present_address, row.barred, row.address_mailed_on, row.next_order_on
    return QueuedMail(row.mail_id, row.attempts, mail, *facts)
