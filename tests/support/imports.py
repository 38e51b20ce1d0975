"""Import text as a file, and see what was stored."""

import os
from datetime import date, timedelta
from itertools import count

from sqlalchemy import select

from carl.jobs.ingest.importing import import_file
from carl.store import recipients
from carl.store.tables import metadata

ORDERS = "order_id,customer_id,product_id,ordered_at,quantity,unit_price"
EVENTS = "customer_id,product_id,action,occurred_at"
CUSTOMERS = "customer_id,email,consent"

_numbers = count()


def write(workspace, name, *lines, days_old=0, end="\n"):
    """A file in the workspace. `days_old` counts from the workspace's clock."""
    path = workspace.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + end * bool(lines), encoding="utf-8")
    os.utime(path, ((workspace.now() - timedelta(days_old)).timestamp(),) * 2)
    return path


def load(workspace, kind, *lines, name=None, days_old=0, end="\n", **options):
    path = write(workspace, name or f"{kind}-{next(_numbers)}.csv", *lines, days_old=days_old, end=end)
    return import_file(workspace, kind, path, **options)


def stored(workspace, table, *columns):
    """Rows in key order, as tuples; single values if one column is named."""
    table = metadata.tables[table]
    query = select(*(table.c[name] for name in columns or table.c.keys())).order_by(*table.primary_key)
    with workspace.reading() as db:
        return [row[0] if len(columns) == 1 else tuple(row) for row in db.execute(query)]


def mailable(workspace):
    """The addresses that the planner and the sender would let through."""
    with workspace.reading() as db:
        found = recipients.with_same_address(db, stored(workspace, "customers", "customer_id"), date.max)
    return sorted(set(found["address"][found["barred"].isna()]))


def everything(workspace):
    """All but the notes on which paths have failed."""
    return {name: stored(workspace, name) for name in metadata.tables if name != "paths"}
