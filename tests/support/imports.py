"""Import text as a file, and see what was stored."""

from itertools import count

from sqlalchemy import select

from carl.jobs.ingest.importing import import_file
from carl.store.tables import metadata

ORDERS = "order_id,customer_id,product_id,ordered_at,quantity,unit_price"
EVENTS = "customer_id,product_id,action,occurred_at"
CUSTOMERS = "customer_id,email,consent"

_numbers = count()


def load(workspace, kind, *lines, **options):
    path = workspace.home / f"{kind}-{next(_numbers)}.csv"
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return import_file(workspace, kind, path, **options)


def stored(workspace, table, *columns):
    """Rows in key order, as tuples; single values if one column is named."""
    table = metadata.tables[table]
    query = select(*(table.c[name] for name in columns or table.c.keys())).order_by(*table.primary_key)
    with workspace.reading() as db:
        return [row[0] if len(columns) == 1 else tuple(row) for row in db.execute(query)]


def everything(workspace):
    return {name: stored(workspace, name) for name in metadata.tables}
