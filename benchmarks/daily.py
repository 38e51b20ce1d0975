"""A first run, ordinary days and the ranker against the first release, and one customer's mail as the shop grows."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench, Row, median_time, timed
from benchmarks.sending import sink
from carl.core.kinds import KINDS
from tests.support.campaign import variables
from tests.support.services import CARL

RELEASE = "ccdd23f"
DAYS = 3
_TIMES = {"orders": "ordered_at", "events": "occurred_at"}
_ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Version:
    """One version of Carl with a SQLite workspace of its own."""

    code: Path
    home: Path
    relay: str

    def call(self, days_ago: int, *words: str | Path, **more: str) -> None:
        settings = variables(self.relay, CARL_HOME=self.home, PYTHONPATH=self.code, **more)
        own = {name: str(value) for name, value in settings.items()}
        command = ["faketime", "-f", f"-{days_ago}d", *CARL, *words]
        subprocess.run(command, env=os.environ | own, cwd=self.code, capture_output=True, check=True)

    def open_shop(self, files: Path, days_ago: int) -> None:
        self.call(days_ago, "init")
        for kind in KINDS:
            self.call(days_ago, "import", kind, files / f"{kind}.csv")

    def day(self, files: Path, days_ago: int) -> None:
        for kind in _TIMES:
            self.call(days_ago, "import", kind, files / f"{kind}-{days_ago}.csv")
        self.call(days_ago, "run")


def measure(bench: Bench) -> Iterator[Row]:
    if not shutil.which("faketime"):
        sys.exit("This benchmark needs faketime.")
    customers = int(1_000_000 * bench.scale)
    files = _by_day(bench.shop(customers), bench.folder / "days")
    with sink() as relay:
        ours, release = (
            Version(_ROOT, bench.folder / "ours", relay),
            Version(_release(bench), bench.folder / "old", relay),
        )
        first, days = [], []
        for version in (ours, release):
            version.open_shop(files, DAYS)
            # With a limit, the backlog goes at once in both versions.
            first.append(timed(partial(version.call, DAYS, "run", "--limit", str(customers)))[1])
            days.append([timed(partial(version.day, files, ago))[1] for ago in reversed(range(DAYS))])
        yield Row(f"A first run, {customers:,} customers", RELEASE, *first, 1)
        yield Row("An ordinary day: import, then run", RELEASE, *map(statistics.median, days), 3)
        # The other models are not due, so this trains the ranker alone.
        learn = (
            partial(one.call, 0, "train", "--if-due", CARL_RECOMMEND__STRATEGY="learned") for one in (ours, release)
        )
        yield Row("Training the learned ranker", RELEASE, *(timed(work)[1] for work in learn), 2)

        small = Version(_ROOT, bench.folder / "small", relay)
        small.open_shop(bench.shop(10_000), 0)
        small.call(0, "run")
        for command in ("explain", "preview"):
            times = (median_time(partial(version.call, 0, command, "C7"))[1] for version in (ours, small))
            yield Row(f"carl {command}", "10,000 customers", *times, 1 / 1.5)


def _release(bench: Bench) -> Path:
    (folder := bench.folder / RELEASE).mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=_ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "carl"], check=True)
    return folder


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
