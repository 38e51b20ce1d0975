"""Who has ordered or browsed, as on the morning of a day. Rows come in no set order."""

from collections.abc import Sequence
from datetime import date, timedelta

import pandas as pd
from sqlalchemy import Connection

from carl.core.frames import Events
from carl.store.frames import frame
from carl.store.history import midnight
from carl.store.queries import rows


def buyers(db: Connection, day: date) -> pd.DataFrame:
    """customer_id, and `returned`: whether they have ordered on more than one day."""
    return frame(db, "behaviour.list-buyers", before=midnight(day))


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
