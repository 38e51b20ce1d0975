"""A first import of orders, against pandas and against a bare COPY into the same table.

`python -m benchmarks.importing FILE` times SQLite on an order file of yours that has Carl's column names.
"""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from benchmarks import pandas_orders
from benchmarks.harness import RUNS, Bench, Row, timed
from carl.demo.home import without_carl_variables
from carl.jobs.ingest.importing import import_file
from carl.jobs.workspace import Workspace
from carl.store.tables.shop import order_lines
from tests.support import postgres
from tests.support.shop import carl

CUSTOMERS = 100_000
PANDAS = "pandas read_csv and to_sql"
_COMPARED = (*pandas_orders.IDS, "ordered_at", "quantity", "unit_price", "cancelled")

Load = Callable[[Workspace], object]


def measure(bench: Bench) -> Iterator[Row]:
    orders = bench.shop(round(CUSTOMERS * bench.scale)) / "orders.csv"
    yield from _on_sqlite(bench, orders)
    ready = bench.folder / "ready.csv"  # A bare COPY cannot number repeated lines, so it gets that for free.
    pandas_orders.lines(orders).to_csv(ready, index=False)
    baselines = {
        PANDAS: (lambda workspace: pandas_orders.to_sql(orders, workspace.engine), 5),
        "a bare COPY": (lambda workspace: _copy(workspace, ready), 1 / 2.5),
    }
    yield from _compare(bench, "Postgres", partial(import_file, kind="orders", path=orders), baselines)


def _on_sqlite(bench: Bench, orders: Path) -> Iterator[Row]:
    def baseline(workspace: Workspace) -> None:
        pandas_orders.to_sqlite(orders, workspace.engine.url.database)

    yield from _compare(bench, "SQLite", partial(import_file, kind="orders", path=orders), {PANDAS: (baseline, 1)})

    def script(workspace: Workspace) -> None:
        subprocess.run(
            [sys.executable, "-m", pandas_orders.__name__, orders, workspace.engine.url.database], check=True
        )

    commands = {"the same as a script; both with start-up, and Carl with its summary": (script, 1)}
    yield from _compare(bench, "SQLite", lambda workspace: carl(workspace, "import", "orders", orders), commands)


def _compare(bench: Bench, database: str, ours: Load, baselines: dict[str, tuple[Load, float]]) -> Iterator[Row]:
    stored, seconds = _load(bench, database, ours)
    for baseline, (load, target) in baselines.items():
        theirs, baseline_seconds = _load(bench, database, load)
        assert theirs == stored, f"{baseline} stored other lines"
        yield Row(f"Importing orders into {database}", baseline, seconds, baseline_seconds, target)


def _load(bench: Bench, database: str, load: Load) -> tuple[int, float]:
    """A checksum of what a new database holds afterwards, and the median seconds of three loads."""
    seconds = []
    for _ in range(RUNS):
        with bench.workspace(database) as workspace:
            seconds.append(timed(lambda: load(workspace))[1])
            with workspace.reading() as db:
                checksum = sum(hash(tuple(line)) for line in db.execute(select(*order_lines.c[_COMPARED])))
    return checksum, statistics.median(seconds)


def _copy(workspace: Workspace, ready: Path) -> None:
    with workspace.writing() as db, ready.open("rb") as file:
        columns = file.readline().decode().strip()
        db.connection.cursor().copy_expert(f"COPY order_lines ({columns}) FROM STDIN (FORMAT csv)", file, size=1 << 20)


if __name__ == "__main__":
    with without_carl_variables(), TemporaryDirectory() as folder, postgres.server() as server:
        print(*_on_sqlite(Bench(Path(folder), server), Path(sys.argv[1])), sep="\n")
