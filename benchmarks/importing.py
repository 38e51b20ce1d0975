"""Importing orders into Postgres, against pandas and against a bare COPY into the same table."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench, Row, timed
from carl.jobs.ingest.importing import import_file
from carl.jobs.workspace import Workspace

CUSTOMERS = 100_000
WORK = "Importing orders into Postgres"
_CHECKSUM = """SELECT count(*), sum(hashtext(
    concat_ws('|', order_id, product_id, customer_id, ordered_at, quantity, unit_price, cancelled))) FROM order_lines"""


def measure(bench: Bench) -> Iterator[Row]:
    orders = bench.shop(round(CUSTOMERS * bench.scale)) / "orders.csv"
    ready = bench.folder / "ready.csv"  # A bare COPY cannot number repeated lines, so it gets that for free.
    _lines(orders).to_csv(ready, index=False)
    stored, seconds = _load(bench, lambda workspace: import_file(workspace, "orders", orders))
    baselines = {
        "pandas read_csv and to_sql": (lambda workspace: _to_sql(workspace, orders), 5),
        "a bare COPY": (lambda workspace: _copy(workspace, ready), 1 / 2.5),
    }
    for baseline, (load, target) in baselines.items():
        theirs, baseline_seconds = _load(bench, load)
        assert theirs == stored, f"{baseline} stored other lines"
        yield Row(WORK, baseline, seconds, baseline_seconds, target)


def _load(bench: Bench, load: Callable[[Workspace], object]) -> tuple[tuple[int, int], float]:
    """What a new database holds afterwards, and the seconds that it took."""
    with bench.workspace() as workspace:
        _, seconds = timed(lambda: load(workspace))
        with workspace.reading() as db:
            return tuple(db.exec_driver_sql(_CHECKSUM).one()), seconds


def _lines(orders: Path) -> pd.DataFrame:
    lines = pd.read_csv(orders, parse_dates=["ordered_at"])
    return lines.assign(nth=lines.groupby(["order_id", "product_id"]).cumcount(), cancelled=False)


def _to_sql(workspace: Workspace, orders: Path) -> None:
    _lines(orders).to_sql("order_lines", workspace.engine, if_exists="append", index=False, chunksize=50_000)


def _copy(workspace: Workspace, ready: Path) -> None:
    with workspace.writing() as db, ready.open("rb") as file:
        columns = file.readline().decode().strip()
        db.connection.cursor().copy_expert(f"COPY order_lines ({columns}) FROM STDIN (FORMAT csv)", file, size=1 << 20)
