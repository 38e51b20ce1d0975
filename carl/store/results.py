"""What became of the mails that fell due since a day."""

import json
from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from carl.store.frames import frame
from carl.store.history import midnight
from carl.store.queries import rows


def mails(db: Connection, since: date) -> pd.DataFrame:
    """One row an assignment, by mail_id. `person` numbers the addresses. Experiments reach back further."""
    found = frame(db, "report.list-mails", since=since).astype({"arm": "category", "state": "category"})
    return found.set_index("mail_id").sort_index()


def last_planned_on(db: Connection) -> date | None:
    return rows(db, "report.find-last-planned-day").scalar()


def reached_customers(db: Connection, since: date) -> list[str]:
    return frame(db, "report.list-reached-customers", since=since)["customer_id"].tolist()


def reach(db: Connection, customer_ids: Sequence[str], since: date) -> pd.DataFrame:
    return frame(db, "report.list-reach", customer_ids=customer_ids, since=since)


def clicks(db: Connection, since: date) -> pd.DataFrame:
    """People's clicks, without the scanners'."""
    return frame(db, "report.list-clicks", since=since)


def notices(db: Connection, since: date) -> pd.DataFrame:
    return frame(db, "report.list-notices", since=since)


def deliveries(db: Connection, since: date, today: date, too_late: str) -> pd.DataFrame:
    """The mails that should have gone by today, counted. `too_late` is the reason that an expired mail has."""
    return frame(db, "report.count-deliveries", since=since, today=today, too_late=too_late)


def currencies(db: Connection, since: date) -> dict[str, int]:
    """How many order lines name each."""
    return {row.currency: row.lines for row in rows(db, "report.count-currencies", since=midnight(since))}


def lines(db: Connection, customer_ids: Sequence[str], since: date, before: date, currency: str | None) -> pd.DataFrame:
    """Purchases and returns. A line with no price has the catalogue's."""
    span = {"since": midnight(since), "before": midnight(before)}
    return frame(db, "report.list-lines", customer_ids=customer_ids, currency=currency, **span)


def orders(
    db: Connection, customer_ids: Sequence[str], since: date, before: date, currency: str | None
) -> pd.DataFrame:
    """Each order's time and revenue, before returns."""
    span = {"since": midnight(since), "before": midnight(before)}
    return frame(db, "report.list-orders", customer_ids=customer_ids, currency=currency, **span)


def items(db: Connection, first: int, last: int) -> pd.DataFrame:
    """What the mails with these ids and those between showed."""
    found = frame(db, "report.list-items", first=first, last=last)
    shown = [
        (mail_id, item["slot"], item["section"], item["product_id"])
        for mail_id, text in zip(found["mail_id"].tolist(), found["items"].tolist(), strict=True)
        for item in json.loads(text)
    ]
    kinds = {"mail_id": "int64", "slot": "int64", "section": "str", "product_id": "str"}
    return pd.DataFrame(shown, columns=list(kinds)).astype(kinds)


def families(db: Connection) -> pd.DataFrame:
    """Every product's family and title, by product_id."""
    return frame(db, "report.list-families").set_index("product_id")


def latest_models(db: Connection, day: date) -> list[dict[str, Any]]:
    return list({row.kind: row._asdict() for row in rows(db, "report.list-models", day=day)}.values())
