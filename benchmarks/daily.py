"""Ordinary days against the first release, and one customer's mail as the shop grows."""

import shutil
import statistics
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench, Row, in_turns, timed
from benchmarks.sending import sink
from benchmarks.versions import CHECKOUT, RELEASE, Version, release

DAYS = 3
_TIMES = {"orders": "ordered_at", "events": "occurred_at"}


def measure(bench: Bench) -> Iterator[Row]:
    customers = int(1_000_000 * bench.scale)
    files = _by_day(bench.shop(customers), bench.folder / "days")
    with sink() as relay:
        both = [Version.with_shop(code, bench.folder, relay, files, DAYS) for code in (CHECKOUT, release(bench.folder))]
        first = [timed(partial(version.first_run, DAYS))[1] for version in both]
        yield Row(f"A first run, {customers:,} customers, timed once", RELEASE, *first, 1)
        days = [[timed(partial(_day, version, files, ago))[1] for version in both] for ago in reversed(range(DAYS))]
        yield Row("An ordinary day: import, then run", RELEASE, *map(statistics.median, zip(*days, strict=True)), 3)

        (small := Version.with_shop(CHECKOUT, bench.folder, relay, bench.shop(10_000), 0)).call(0, "run")
        for command in ("explain", "preview"):
            runs = in_turns(*(partial(version.call, 0, command, "C7") for version in (both[0], small)))
            yield Row(f"carl {command}", "10,000 customers", *(seconds for _, seconds in runs), 1 / 1.5)


def _day(version: Version, files: Path, days_ago: int) -> None:
    for kind in _TIMES:
        version.call(days_ago, "import", kind, files / f"{kind}-{days_ago}.csv")
    version.call(days_ago, "run")


def _by_day(shop: Path, folder: Path) -> Path:
    """The shop's files, with the last days' orders and events in files of their own."""
    shutil.copytree(shop, folder)
    for kind, time in _TIMES.items():
        rows = pd.read_csv(shop / f"{kind}.csv", dtype="str")
        day = rows[time].str[:10]
        # The made-up history ends a day before today, so a morning's file has the day before yesterday.
        rows[day < str(date.today() - timedelta(DAYS + 1))].to_csv(folder / f"{kind}.csv", index=False)
        for ago in range(DAYS):
            rows[day == str(date.today() - timedelta(ago + 2))].to_csv(folder / f"{kind}-{ago}.csv", index=False)
    return folder
