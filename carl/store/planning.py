"""What the planner needs to know of customers and their earlier mails."""

from collections.abc import Sequence
from datetime import date

import pandas as pd
from sqlalchemy import Connection, RowMapping

from carl.store.frames import frame
from carl.store.queries import rows


def customers(db: Connection, customer_ids: Sequence[str]) -> Sequence[RowMapping]:
    """Their rows on the customer list."""
    return rows(db, "mails.list-customers", customer_ids=customer_ids).mappings().all()


def customers_at(db: Connection, address: str | None) -> list[str]:
    return list(rows(db, "mails.list-customers-at", address=address).scalars())


def mailed(db: Connection, customer_ids: Sequence[str], day: date) -> pd.DataFrame:
    """customer_id, cycle, expected_on, mailed_on: the mails that have used up their cycles."""
    return frame(db, "mails.list-mailed", customer_ids=customer_ids, day=day)


def queued(db: Connection, day: date) -> pd.DataFrame:
    """The real mails that wait."""
    return frame(db, "mails.list-queued", day=day)


def unsent(db: Connection, customer_ids: Sequence[str]) -> pd.DataFrame:
    """customer_id, cycle, mail_id, planned_on: the rows that a mail would take over if it were planned again."""
    return frame(db, "mails.list-unsent", customer_ids=customer_ids)


def refusals(db: Connection, addresses: Sequence[str], day: date) -> pd.DataFrame:
    """address, address_refused_on: when a mail to it last failed."""
    return frame(db, "mails.list-refusals", addresses=addresses, day=day)


def count_planned_before(db: Connection, day: date, most: int) -> int:
    return int(rows(db, "mails.count-planned-before", day=day, most=most).scalar_one())


def count_sent_on(db: Connection, day: date) -> int:
    return int(rows(db, "mails.count-sent-on", day=day).scalar_one())
