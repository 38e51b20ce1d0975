"""Make deleted rows unreadable in SQLite's files."""

from sqlalchemy import Engine

from carl.store.database import is_postgres


def scrub(engine: Engine) -> bool:
    """Whether it is done: a reader that does not finish in time keeps the write-ahead log in use.

    Earlier versions of a row lie in free pages and in the log, which stays for as long as any process is connected.
    """
    with engine.connect() as db:
        if is_postgres(db):
            return True
        db.exec_driver_sql("VACUUM")
        busy, *_ = db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
        return not busy
