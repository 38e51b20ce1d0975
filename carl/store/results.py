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
    """One row an assignment, by mail_id. `person` numbers the addresses."""
    found = frame(db, "report.list-mails", since=since).astype({"arm": "category", "state": "category"})
    return found.set_index("mail_id").sort_index()


def reached_customers(db: Connection, since: date) -> list[str]:
    return frame(db, "report.list-reached-customers", since=since)["customer_id"].tolist()


def reach(db: Connection, customer_ids: Sequence[str], since: date) -> pd.DataFrame:
    return frame(db, "report.list-reach", customer_ids=customer_ids, since=since)


def clicks(db: Connection, since: date) -> pd.DataFrame:
    """People's clicks, without the scanners'."""
    return frame(db, "report.list-clicks", since=since)


def notices(db: Connection, since: date) -> pd.DataFrame:
    return frame(db, "report.list-notices", since=since)


def lines(db: Connection, customer_ids: Sequence[str], since: date, before: date) -> pd.DataFrame:
    """Purchases and returns. A line with no price has the catalogue's."""
    return frame(db, "report.list-lines", customer_ids=customer_ids, since=midnight(since), before=midnight(before))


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
