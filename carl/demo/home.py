"""The demo's own workspace, kept apart from any real shop's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from carl.core.errors import CarlError

_MARKER = "made-by-carl-demo"


def claim(folder: Path) -> None:
    """Empty the folder if the demo made it. The marker names the folder, so a copy of one is not taken for it."""
    marker, name = folder / _MARKER, os.fsencode(folder)
    if folder.exists() and not folder.is_dir():
        raise CarlError(f"{folder} is a file; give the demo a new folder with --folder.")
    contents = list(folder.iterdir()) if folder.exists() else []
    if contents and not (marker.is_file() and marker.read_bytes() == name):
        raise CarlError(f"The demo did not make {folder} and will not replace it; give it a new folder with --folder.")
    for path in contents:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path != marker:
            path.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_bytes(name)


@contextmanager
def without_carl_variables() -> Iterator[None]:
    """They win over any other setting, in any letter case, and may name a real shop's database or relay."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.upper().startswith("CARL_")}
    try:
        yield
    finally:
        os.environ.update(hidden)
