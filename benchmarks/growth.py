"""Each command on shops of 10,000, 100,000 and 1,000,000 customers: its time, and its peak memory."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Bench, timed
from benchmarks.sending import sink
from carl.core.kinds import KINDS
from tests.support.campaign import variables
from tests.support.services import CARL
from tests.support.shop import environment

SIZES = (10_000, 100_000, 1_000_000)
LEARNED = {
    "CARL_TIMING__STRATEGY": "learned",
    "CARL_RECOMMEND__STRATEGY": "learned",
    "CARL_REMIND__STRATEGY": "learned",
}
# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    job: str
    customers: int
    seconds: float
    megabytes: float
    growth: float | None  # In time, over the shop of a tenth the size.

    def __str__(self) -> str:
        grown = f", {self.growth:.1f}× the time for 10× the shop" if self.growth else ""
        missed = ", MISSED" * (self.megabytes > 2000 or (self.growth or 0) > 12)
        cost = f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"
        return f"carl {self.job}, {self.customers:,} customers: {cost}{grown}{missed}"


def measure(bench: Bench) -> Iterator[Cost]:
    before: dict[str, float] = {}
    for size in SIZES:
        customers = int(size * bench.scale)
        with bench.workspace() as workspace, sink() as relay:
            for job, words, settings in _jobs(bench.shop(customers)):
                env = environment(workspace, **variables(relay, **settings))
                seconds, megabytes = cost([*CARL, *words], env)
                yield Cost(job, customers, seconds, megabytes, seconds / before[job] if job in before else None)
                before[job] = seconds


def _jobs(files: Path) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    for kind in KINDS:
        yield f"import {kind}", ["import", kind, str(files / f"{kind}.csv")], {}
    yield "train", ["train"], {}
    yield "train, all learned", ["train", "--if-due"], LEARNED
    # A rehearsal leaves the same customers due for the run that follows.
    yield "plan, all learned", ["plan", "--rehearse"], LEARNED
    yield "run", ["run"], {}
    yield "report", ["report"], {}
    yield "status", ["status"], {}


def cost(command: list[str], env: dict[str, str]) -> tuple[float, float]:
    peak, seconds = timed(lambda: subprocess.check_output([sys.executable, "-c", _METER, *command], env=env))
    return seconds, int(peak) / (1e6 if sys.platform == "darwin" else 1e3)
