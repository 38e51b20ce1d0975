"""Figures about the stored data. None reads more than `most` rows, so their cost does not grow with the shop."""

from datetime import date, datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row

from carl.store.frames import frame
from carl.store.queries import rows


def customers(db: Connection, most: int) -> Row[Any]:
    return rows(db, "recipients.count-customers", most=most, day=date.max).one()


def latest_lines(db: Connection, most: int) -> Row[Any]:
    return rows(db, "imports.count-latest-lines", most=most).one()


def order_days(db: Connection, most: int) -> pd.DataFrame:
    return frame(db, "imports.list-some-order-days", most=most)


def latest_event(db: Connection) -> datetime | None:
    return rows(db, "imports.find-latest-event").scalar()
