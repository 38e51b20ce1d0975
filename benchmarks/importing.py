"""A first import of orders, against pandas and against a bare COPY into the same table.

`python -m benchmarks.importing FILE` times SQLite on an order file of yours that has Carl's column names.
"""

import sqlite3
import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sqlalchemy import select

from benchmarks.harness import Bench, Row, timed
from carl.demo.home import without_carl_variables
from carl.jobs.ingest.importing import import_file
from carl.jobs.workspace import Workspace
from carl.store.tables.shop import order_lines
from tests.support import postgres
from tests.support.shop import carl

CUSTOMERS = 100_000
PANDAS = "pandas read_csv and to_sql"
_IDS = ("order_id", "product_id", "customer_id")
_COMPARED = (*_IDS, "ordered_at", "quantity", "unit_price", "cancelled")

Load = Callable[[Workspace], object]


def measure(bench: Bench) -> Iterator[Row]:
    orders = bench.shop(round(CUSTOMERS * bench.scale)) / "orders.csv"
    yield from _on_sqlite(bench, orders)
    ready = bench.folder / "ready.csv"  # A bare COPY cannot number repeated lines, so it gets that for free.
    _lines(orders).to_csv(ready, index=False)
    baselines = {
        PANDAS: (lambda workspace: _to_sql(workspace.engine, orders), 5),
        "a bare COPY": (lambda workspace: _copy(workspace, ready), 1 / 2.5),
    }
    yield from _compare(bench, "Postgres", orders, baselines)


def _on_sqlite(bench: Bench, orders: Path) -> Iterator[Row]:
    def load(workspace: Workspace) -> None:
        with closing(sqlite3.connect(workspace.engine.url.database)) as connection:  # Faster than through SQLAlchemy.
            _to_sql(connection, orders)

    yield from (found := list(_compare(bench, "SQLite", orders, {PANDAS: (load, 1)})))
    _, seconds = _load(bench, "SQLite", lambda workspace: carl(workspace, "import", "orders", orders))
    yield replace(found[0], work="The same by the command, with its start-up and summary", seconds=seconds)


def _compare(bench: Bench, database: str, orders: Path, baselines: dict[str, tuple[Load, float]]) -> Iterator[Row]:
    stored, seconds = _load(bench, database, lambda workspace: import_file(workspace, "orders", orders))
    for baseline, (load, target) in baselines.items():
        theirs, baseline_seconds = _load(bench, database, load)
        assert theirs == stored, f"{baseline} stored other lines"
        yield Row(f"Importing orders into {database}", baseline, seconds, baseline_seconds, target)


def _load(bench: Bench, database: str, load: Load) -> tuple[int, float]:
    """A checksum of what a new database holds afterwards, and the median seconds of three loads."""
    seconds = []
    for _ in range(3):
        with bench.workspace(database) as workspace:
            seconds.append(timed(lambda: load(workspace))[1])
            with workspace.reading() as db:
                checksum = sum(hash(tuple(line)) for line in db.execute(select(*order_lines.c[_COMPARED])))
    return checksum, statistics.median(seconds)


def _lines(orders: Path) -> pd.DataFrame:
    lines = pd.read_csv(orders, parse_dates=["ordered_at"], dtype=dict.fromkeys(_IDS, "str"))
    return lines.assign(nth=lines.groupby(["order_id", "product_id"]).cumcount(), cancelled=False)


def _to_sql(connection: object, orders: Path) -> None:
    _lines(orders).to_sql("order_lines", connection, if_exists="append", index=False, chunksize=50_000)


def _copy(workspace: Workspace, ready: Path) -> None:
    with workspace.writing() as db, ready.open("rb") as file:
        columns = file.readline().decode().strip()
        db.connection.cursor().copy_expert(f"COPY order_lines ({columns}) FROM STDIN (FORMAT csv)", file, size=1 << 20)


if __name__ == "__main__":
    with without_carl_variables(), TemporaryDirectory() as folder, postgres.server() as server:
        print(*_on_sqlite(Bench(Path(folder), server), Path(sys.argv[1])), sep="\n")
