"""What every benchmark shares. Each has a `measure(bench)` that yields its rows."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchmarks.shop import write_shop
from carl.jobs.workspace import Workspace, init, open_workspace
from tests.support import postgres

T = TypeVar("T")
DATABASES = ("SQLite", "Postgres")
RUNS = 3


@dataclass(frozen=True)
class Bench:
    folder: Path  # Scratch space.
    postgres: str  # A server with default durability; tests.support.postgres.database makes a database on it.
    scale: float = 1.0  # Below 1 for a quick look.

    def shop(self, customers: int) -> Path:
        """The folder of a seeded shop's files."""
        folder = self.folder / f"shop-of-{customers}"
        return folder if folder.exists() else write_shop(folder, customers, seed=customers)

    @contextmanager
    def workspace(self, database: str = "Postgres") -> Iterator[Workspace]:
        """An empty workspace on one of DATABASES."""
        with postgres.database(self.postgres) as url, TemporaryDirectory(dir=self.folder) as home:
            overrides = {"database_url": url} if database == "Postgres" else {}
            with open_workspace(init(Path(home), overrides), overrides) as workspace:
                yield workspace


@dataclass(frozen=True)
class Row:
    """Carl against a baseline, in seconds for the same work. Yield it only once their answers agree."""

    work: str
    baseline: str
    seconds: float
    baseline_seconds: float
    target: float  # The least ratio that meets the goal.

    @property
    def ratio(self) -> float:
        return self.baseline_seconds / self.seconds

    def __str__(self) -> str:
        verdict = f"{self.ratio:.2f}×, target {self.target:.3g}×{'' if self.ratio >= self.target else ', MISSED'}"
        return f"{self.work}: {self.seconds:.2f} s against {self.baseline_seconds:.2f} s for {self.baseline}: {verdict}"


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def in_turns(*works: Callable[[], T]) -> list[tuple[T, float]]:
    """Each work's last answer and median seconds. They take turns, so that a slow spell of the machine falls on all."""
    rounds = [[timed(work) for work in works] for _ in range(RUNS)]
    return [(runs[-1][0], statistics.median(seconds for _, seconds in runs)) for runs in zip(*rounds, strict=True)]
