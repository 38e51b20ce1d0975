"""Find the folders that lie beside the package in a checkout and inside it in a wheel."""

from pathlib import Path
from typing import Literal


def bundled(name: Literal["dags", "sql", "templates"]) -> Path:
    package = Path(__file__).resolve().parents[1]
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parent / name
