"""Read the shop's own database: read-only, streamed, and only what has changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.shop.table import Table, cell_text, from_rows

_DRIVERS = {
    "postgres": "postgresql+psycopg2",
    "postgresql": "postgresql+psycopg2",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}
_FETCH_ROWS = 10_000


def connect(url: str) -> Engine:
    try:
        target = make_url(url)
        if "@" in (target.host or ""):  # The driver's error would quote the rest of the password as a host name.
            raise CarlError("sync.database_url holds more than one @; write an @ in the password as %40.")
        target = target.set(drivername=_DRIVERS.get(target.drivername, target.drivername))
        return create_engine(target, poolclass=NullPool, hide_parameters=True)
    except (ImportError, NoSuchModuleError) as error:
        raise CarlError(f"sync.database_url needs a driver that is not installed beside Carl ({error}).") from None
    except (ArgumentError, ValueError):
        raise CarlError("sync.database_url must look like postgresql://user:password@host/database.") from None


class Query:
    """One SELECT. Once its table has been read, `until` is the latest change that it has shown."""

    def __init__(self, engine: Engine, kind: Kind, sql: str, until: datetime | None) -> None:
        self._engine, self._kind, self._name, self.until = engine, kind, f"sync.queries.{kind}", until
        # The line breaks end a comment, and the backslashes keep a colon from being taken for a parameter.
        self._rows = "(\n{}\n)".format(sql.strip().rstrip(";").replace(":", "\\:"))
        with self._reading() as db:
            self._headers = list(db.execute(text(f"SELECT * FROM {self._rows} s WHERE 1 = 0")).keys())
        # Products are always read whole: they are few, and stock changes without an edit.
        clocks = {"products": [], "events": ["updated_at", "occurred_at"]}.get(kind, ["updated_at"])
        self.clock = next((name for name in clocks if name in self._headers), None)

    def table(self, overlap: timedelta, now: datetime) -> Table:
        """`overlap` catches a transaction that was committed long after its rows were stamped."""
        since = self.until - overlap if self.until else None
        shown = [place for place, header in enumerate(self._headers) if header != "updated_at"]

        def rows() -> Iterator[list[str]]:
            with self._reading() as db:
                streamed = db.execution_options(stream_results=True, yield_per=_FETCH_ROWS)
                with streamed.execute(text(self._select(since)), {"since": str(since)}) as result:
                    for batch in result.partitions():
                        self._advance(batch, now)
                        yield from ([cell_text(row[place]) for place in shown] for row in batch)

        return from_rows(self._name, [self._headers[place] for place in shown], rows, 1)

    def _select(self, since: datetime | None) -> str:
        if since is None or self.clock is None:
            return f"SELECT * FROM {self._rows} s"
        changed = f"{self._rows} c WHERE {self.clock} >= :since OR {self.clock} IS NULL"
        if self._kind == "orders":  # Every line of a changed order, so that a line that is missing is known to be gone.
            return f"SELECT * FROM {self._rows} s WHERE order_id IN (SELECT order_id FROM {changed})"
        return f"SELECT * FROM {changed}"

    def _advance(self, batch: Any, now: datetime) -> None:
        if self.clock is None:
            return
        place = self._headers.index(self.clock)
        if (latest := max((row[place] for row in batch if row[place] is not None), default=None)) is not None:
            try:
                moment = datetime.fromisoformat(latest if isinstance(latest, str) else latest.isoformat())
            except (ValueError, AttributeError):
                raise CarlError(f"{self._name} gives {latest!r} as {self.clock}, which must be a time.") from None
            # A row stamped in the future would hide every change until then.
            moment = min(moment, now if moment.tzinfo else now.replace(tzinfo=None))
            self.until = max(moment, self.until or moment)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                if statement := _READ_ONLY.get(db.dialect.name):
                    db.exec_driver_sql(statement)
                yield db
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip(".")
            raise CarlError(f"The shop's database failed on {self._name}: {cause}.") from None
