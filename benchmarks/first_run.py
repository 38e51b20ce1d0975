"""A shop's first run, and training the learned ranker, against the first release.

`python -m benchmarks.first_run FOLDER DAY` times them on a folder of your shop's files, as on that day.
"""

import statistics
import sys
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import RUNS, Bench, Row, timed
from benchmarks.sending import sink
from benchmarks.versions import CHECKOUT, RELEASE, Version, release
from carl.demo.home import without_carl_variables

CUSTOMERS = 100_000


def measure(bench: Bench) -> Iterator[Row]:
    return _compare(bench.folder, bench.shop(round(CUSTOMERS * bench.scale)), days_ago=0)


def _compare(folder: Path, files: Path, days_ago: int) -> Iterator[Row]:
    first_runs: dict[Path, list[float]] = {CHECKOUT: [], release(folder): []}
    rankers: dict[Path, list[float]] = {code: [] for code in first_runs}
    with sink() as relay:
        for code in [*first_runs] * RUNS:  # In turns, so that a slow spell of the machine hits both.
            version = Version.with_shop(code, folder, relay, files, days_ago)
            first_runs[code].append(timed(partial(version.first_run, days_ago))[1])
            # The other models are not due, so this trains the ranker alone.
            learn = partial(version.call, days_ago, "train", "--if-due", CARL_RECOMMEND__STRATEGY="learned")
            rankers[code].append(timed(learn)[1])
    yield Row("A first run", RELEASE, *map(statistics.median, first_runs.values()), 1)
    yield Row("Training the learned ranker", RELEASE, *map(statistics.median, rankers.values()), 2)


if __name__ == "__main__":
    with without_carl_variables(), TemporaryDirectory() as scratch:
        ago = (date.today() - date.fromisoformat(sys.argv[2])).days
        print(*_compare(Path(scratch), Path(sys.argv[1]).resolve(), ago), sep="\n")
