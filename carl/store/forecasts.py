"""The forecasts of customers who are not due, so that a day's run need not make them again."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select, delete, exists, select, true

from carl.core.frames import among
from carl.store.database import insert
from carl.store.frames import frame
from carl.store.history import midnight
from carl.store.imports.staging import staged
from carl.store.queries import rows
from carl.store.tables.models import forecasts

_DAYS = ["last_order_on", "expected_on", "send_on", "expires_on"]


def of(db: Connection, customer_ids: Sequence[str], method: str, day: date) -> pd.DataFrame:
    """Those that hold on this day."""
    return frame(db, "forecasts.list-forecasts", customer_ids=customer_ids, method=method, day=day)


def unforecast(db: Connection, method: str, day: date) -> pd.DataFrame:
    """customer_id, address, sorted: the mailable customers who may be due, since no forecast of theirs holds."""
    return frame(db, "forecasts.list-unforecast", method=method, day=day)


def keep(db: Connection, made: pd.DataFrame, method: str, day: date) -> None:
    lasting = made[made["expires_on"] > pd.Timestamp(day)]
    asked = {"customer_ids": lasting["customer_id"].tolist(), "day": day, "before": midnight(day)}
    settled = lasting[~among(lasting["customer_id"], frame(db, "forecasts.list-unsettled", **asked)["customer_id"])]
    dated = settled.astype(dict.fromkeys(_DAYS, "date32[pyarrow]")).assign(method=method, made_on=day)
    with staged(db, forecasts.c, [dated]) as new:
        add = insert(db, forecasts).from_select(list(forecasts.c), select(new).where(true()))  # SQLite needs a WHERE.
        db.execute(add.on_conflict_do_nothing())


def drop(db: Connection, customer_ids: Select[Any]) -> None:
    if db.scalar(select(exists().select_from(forecasts))):
        db.execute(delete(forecasts).where(forecasts.c.customer_id.in_(customer_ids)))


def drop_stale(db: Connection, method: str, day: date) -> None:
    rows(db, "forecasts.delete-stale", method=method, day=day)
