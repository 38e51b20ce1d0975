"""Who has ordered or browsed, as on the morning of a day. Rows come in no set order."""

from collections.abc import Sequence
from datetime import date, timedelta

import pandas as pd
from sqlalchemy import Connection

from carl.core.frames import Events, OrderDays, among
from carl.learning.sampling import stable_order, stable_sample
from carl.store.frames import frame
from carl.store.history import blocks, midnight, order_days, ordering_customers
from carl.store.queries import rows


def sample_buyers(db: Connection, day: date, size: int) -> list[str]:
    return sorted(sample_order_days(db, day, size)["customer_id"].unique())


def sample_order_days(db: Connection, day: date, size: int, *, least: int = 1) -> OrderDays:
    """The order days of a stable sample of the customers who have at least so many."""
    found, buyers = [], list[str]()
    for block in blocks(stable_order(ordering_customers(db, day)), size + size // 4):
        found.append(order_days(db, block, day))
        counts = found[-1]["customer_id"].value_counts()
        buyers += counts.index[counts >= least].tolist()
        if len(buyers) >= size:
            break
    days = pd.concat(found, ignore_index=True)
    return days[among(days["customer_id"], stable_sample(buyers, size))]


def browsers(db: Connection, since: date, day: date) -> list[str]:
    return frame(db, "behaviour.list-browsers", since=midnight(since), before=midnight(day))["customer_id"].tolist()


def browsed_on(db: Connection, customer_id: str, day: date) -> bool:
    times = {"since": midnight(day), "before": midnight(day + timedelta(1))}
    return bool(rows(db, "behaviour.count-looks", customer_id=customer_id, **times).scalar_one())


def activity(db: Connection, customer_ids: Sequence[str], since: date, day: date) -> Events:
    """Events from `since` on, and those browsers' purchases of any age, by event or by order line."""
    return frame(db, "behaviour.list-activity", customer_ids=customer_ids, since=midnight(since), before=midnight(day))


def last_active_day(db: Connection, day: date) -> date | None:
    """The day of the latest order or event."""
    return rows(db, "behaviour.find-last-active-day", before=midnight(day)).scalar()
