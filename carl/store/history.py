"""The shop's history as on the morning of a day, for some customers at a time. Rows come in no set order."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time

from sqlalchemy import Connection

from carl.core.frames import Events, OrderDays, Purchases
from carl.store.frames import frame
from carl.store.returns import with_returns

BLOCK = 20_000


def midnight(day: date) -> datetime:
    return datetime.combine(day, time())


def blocks(customer_ids: Sequence[str], size: int = BLOCK) -> Iterator[list[str]]:
    """At least one block, so that a shop with no customers still gets a frame with its columns."""
    for start in range(0, max(len(customer_ids), 1), size):
        yield list(customer_ids[start : start + size])


def customer_ids(db: Connection, day: date) -> list[str]:
    """Everyone who is on the customer list, has ordered or has browsed, sorted."""
    return frame(db, "history.list-customer-ids", before=midnight(day))["customer_id"].tolist()


def ordering_customers(db: Connection, day: date) -> list[str]:
    """Everyone with an order line, be it only a return or a cancelled one, sorted."""
    return frame(db, "history.list-ordering-customers", before=midnight(day))["customer_id"].tolist()


def purchases(db: Connection, customer_ids: Sequence[str], day: date) -> Purchases:
    lines = frame(db, "history.list-purchases-and-returns", customer_ids=customer_ids, before=midnight(day))
    return with_returns(lines.assign(day=lines["day"].dt.normalize()))


def order_days(db: Connection, customer_ids: Sequence[str], day: date) -> OrderDays:
    return frame(db, "history.list-order-days", customer_ids=customer_ids, before=midnight(day))


def events(db: Connection, customer_ids: Sequence[str], since: date, day: date) -> Events:
    return frame(db, "history.list-events", customer_ids=customer_ids, since=midnight(since), before=midnight(day))
