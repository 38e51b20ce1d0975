"""A workspace as commit ccdd23f stored it, at schema 0003.

schema-0003.db.gz is the made-up demo shop on the morning of DAY, cut down to 24 customers. It has four trained models,
sent, queued and held-out mails, a click, an unsubscribe, a bounce, a listed address and a forgotten customer.
"""

import gzip
from pathlib import Path

from sqlalchemy import MetaData, NullPool, create_engine

from carl.store import database, schema

DAY = "2026-05-18"
FORGOTTEN = "C1154", "club1154@example.com"


def store(home, postgres_url=None):
    """Put the old database into a workspace, or into Postgres. Gives its rows by table."""
    home.mkdir(parents=True)
    (file := home / database.DATABASE_FILE).write_bytes(
        gzip.decompress(Path(__file__).with_name("schema-0003.db.gz").read_bytes())
    )
    rows = read(create_engine(f"sqlite:///{file}", poolclass=NullPool))
    if postgres_url:
        file.unlink()
        schema.upgrade(engine := database.connect(postgres_url, home), "0003")
        (tables := MetaData()).reflect(engine)
        with engine.begin() as db:
            db.exec_driver_sql("DELETE FROM installation")
            for table in (table for table in tables.sorted_tables if rows.get(table.name)):
                db.execute(table.insert(), rows[table.name])
            for table, column in (("mails", "mail_id"), ("clicks", "click_id")):
                db.exec_driver_sql(f"SELECT setval('{table}_{column}_seq', max({column})) FROM {table}")
        engine.dispose()
    return rows


def read(engine):
    (tables := MetaData()).reflect(engine)
    with engine.connect() as db:
        found = {name: [row._asdict() for row in db.execute(table.select())] for name, table in tables.tables.items()}
    return {name: rows for name, rows in found.items() if name != "carl_version"}
