"""What became of the mails that fell due since a day."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json
from sqlalchemy import Connection

from carl.store.frames import frame
from carl.store.history import midnight
from carl.store.queries import rows

_ITEM = pa.struct({"slot": pa.int64(), "section": pa.string(), "product_id": pa.string()})
_ITEMS = json.ParseOptions(pa.schema({"items": pa.list_(_ITEM)}), unexpected_field_behavior="ignore")


def mails(db: Connection, since: date) -> pd.DataFrame:
    """One row an assignment, by mail_id. `person` numbers the addresses. Experiments reach back further."""
    found = frame(db, "report.list-mails", since=since).astype({"arm": "category", "state": "category"})
    return found.assign(person=pd.factorize(found.pop("address"))[0]).set_index("mail_id").sort_index()


def last_planned_on(db: Connection) -> date | None:
    return rows(db, "report.find-last-planned-day").scalar()


def reach(db: Connection, mails: pd.DataFrame, since: date) -> pd.DataFrame:
    """A mail reaches its own customer, and any other record with the same address."""
    own = mails[["customer_id", "planned_on"]].reset_index()
    return pd.concat([own, frame(db, "report.list-other-records", since=since)], ignore_index=True)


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


def orders(db: Connection, since: date, before: date, currency: str | None) -> pd.DataFrame:
    """Each order's customer, time and revenue before returns. One that only returns goods has no time."""
    return frame(db, "report.list-orders", since=midnight(since), before=midnight(before), currency=currency)


def items(db: Connection, first: int, last: int) -> pd.DataFrame:
    """What the mails with these ids and those between showed. Arrow parses them all at once, as JSON lines."""
    found = frame(db, "report.list-items", first=first, last=last)
    text = "".join(f'{{"items":{one}}}\n' for one in found["items"].tolist()) or "{}"
    lists = json.read_json(pa.BufferReader(text.encode()), json.ReadOptions(use_threads=False), _ITEMS)[
        "items"
    ].combine_chunks()
    shown: pd.DataFrame = pa.Table.from_struct_array(lists.flatten()).to_pandas(strings_to_categorical=True)
    return shown.assign(mail_id=found["mail_id"].to_numpy()[pc.list_parent_indices(lists).to_numpy()])


def families(db: Connection) -> pd.DataFrame:
    """Every product's family and title, by product_id."""
    return frame(db, "report.list-families").set_index("product_id")


def latest_models(db: Connection, day: date) -> list[dict[str, Any]]:
    return list({row.kind: row._asdict() for row in rows(db, "report.list-models", day=day)}.values())
