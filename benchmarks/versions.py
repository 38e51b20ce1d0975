"""Run this checkout's commands and the first release's, each on a SQLite workspace of its own."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from carl.core.kinds import KINDS
from tests.support.campaign import variables
from tests.support.services import CARL

RELEASE = "ccdd23f"
CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Version:
    code: Path
    home: Path
    relay: str

    @classmethod
    def with_shop(cls, code: Path, folder: Path, relay: str, files: Path, days_ago: int) -> "Version":
        """A new workspace in `folder`, with those of the four files that `files` has."""
        if not shutil.which("faketime"):
            sys.exit("This benchmark needs faketime.")
        (version := cls(code, Path(mkdtemp(dir=folder)), relay)).call(days_ago, "init")
        for kind in KINDS:
            for file in files.glob(f"{kind}.csv*"):
                version.call(days_ago, "import", kind, file)
        return version

    def call(self, days_ago: int, *words: str | Path, **more: str) -> None:
        settings = variables(self.relay, CARL_HOME=self.home, PYTHONPATH=self.code, **more)
        own = {name: str(value) for name, value in settings.items()}
        command = ["faketime", "-f", f"-{days_ago}d", *CARL, *words]
        subprocess.run(command, env=os.environ | own, cwd=self.code, capture_output=True, check=True)

    def first_run(self, days_ago: int) -> None:
        self.call(days_ago, "run", "--limit", "1000000000")  # With a limit, both versions send the backlog at once.


def release(folder: Path) -> Path:
    """The first release's code."""
    code = Path(mkdtemp(dir=folder))
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", code / "carl"], check=True)
    return code
