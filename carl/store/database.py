"""Connections and transactions, alike on SQLite and Postgres."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zlib import crc32

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_exponential

from carl.core.errors import CarlError

Lock = str | tuple[str, ...]

DATABASE_FILE = "carl.db"
_SQLITE_WAIT_SECONDS = 600  # A large import holds SQLite's one write lock for minutes.


log = logging.getLogger(__name__)

outlasting_restarts = retry(
    retry=retry_if_exception_type((InterfaceError, OperationalError)),
    wait=wait_exponential(0.1, 8),
    stop=stop_after_delay(30),
    before_sleep=lambda _: log.warning("The database connection failed; trying again."),
    reraise=True,
)
"""Decorates a transaction that is safe to repeat."""


def connect(url: str | None, home: Path) -> Engine:
    try:
        target = make_url(url) if url else URL.create("sqlite", database=str(home / DATABASE_FILE))
    except (ArgumentError, ValueError):
        raise CarlError("CARL_DATABASE_URL must look like postgresql://user:password@host/database.") from None
    if "@" in (target.host or ""):  # The driver's error would quote the rest of the password as a host name.
        raise CarlError("CARL_DATABASE_URL holds more than one @; write an @ in the password as %40.")
    if target.get_backend_name() in ("postgresql", "postgres"):
        # SQLAlchemy's own choice for this scheme is psycopg 3.
        target = target.set(drivername="postgresql+psycopg2")
        return create_engine(target, pool_pre_ping=True, hide_parameters=True, executemany_mode="values_plus_batch")
    if target.get_backend_name() != "sqlite":
        raise CarlError(f"Carl stores its data in SQLite or Postgres, not in {target.get_backend_name()}.")
    engine = create_engine(target, connect_args={"timeout": _SQLITE_WAIT_SECONDS}, hide_parameters=True)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # FULL: a claim that a power cut undid would let its mail go out twice.
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA threads = 2")  # For sorting.


def is_postgres(db: Connection) -> bool:
    return db.dialect.name == "postgresql"


@contextmanager
def writing(engine: Engine, lock: Lock = ()) -> Iterator[Connection]:
    with engine.connect() as db, transaction(db, lock):
        yield db


@contextmanager
def transaction(db: Connection, lock: Lock = ()) -> Iterator[None]:
    """A transaction that writes. Those that name the same lock run one at a time; on SQLite all of them do."""
    with db.begin():
        if not is_postgres(db):
            # Taken at once, because SQLite does not wait when a reader turns into a writer.
            db.exec_driver_sql("BEGIN IMMEDIATE")
        take_lock(db, lock)
        yield


def take_lock(db: Connection, lock: Lock) -> None:
    """For the rest of a transaction that writes."""
    if is_postgres(db):
        for name in [lock] if isinstance(lock, str) else sorted(lock):
            db.execute(select(func.pg_advisory_xact_lock(crc32(f"carl.{name}".encode()))))


def insert(db: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what to do on a conflict."""
    return postgresql.insert(table) if is_postgres(db) else sqlite.insert(table)
