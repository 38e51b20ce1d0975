"""Read Excel workbooks."""

import pickle
import subprocess
import sys
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from carl.core.errors import CarlError
from carl.shop import sheets
from carl.shop.table import HEADER_ROWS, Table, cell_text, find_header, from_rows


def read_excel(name: str, path: Path, expected: Collection[str]) -> Table:
    """The visible sheet whose header fits best. `path` lies in a private folder, which gets the sheets' copies."""
    done = subprocess.run([sys.executable, "-P", sheets.__file__, path, path.parent], capture_output=True, text=True)
    if done.returncode == sheets.UNREADABLE:
        raise CarlError(f"{name} cannot be read as an Excel workbook: {done.stdout.strip()}.")
    if done.returncode:
        limits = f"{sheets.TEXT_BYTES >> 20} MB of text or {sheets.MEMORY_BYTES >> 30} GB of memory"
        raise CarlError(f"{name} is damaged, or unpacks to more than {limits}; save it as CSV.")
    files = {_title(file): file for file in sorted(path.parent.glob("*.sheet"))}
    tops = {title: list(islice(_rows(file), HEADER_ROWS)) for title, file in files.items()}
    if not tops:
        raise CarlError(f"{name} has no visible sheet.")
    title, place = _choose_sheet(name, tops, expected)
    headers = tops[title][place] if tops[title] else []
    return from_rows(name, headers, lambda: islice(_rows(files[title]), place + 1, None), place + 2)


def _choose_sheet(name: str, tops: dict[str, list[list[str]]], expected: Collection[str]) -> tuple[str, int]:
    found = {title: find_header(top, expected) for title, top in tops.items()}
    best, *others = sorted(found, key=lambda title: found[title][0], reverse=True)
    if others and any(found[best][0]) and found[others[0]][0] == found[best][0]:
        raise CarlError(f"{name} has such a table on both {best!r} and {others[0]!r}; save each sheet as a file.")
    return best, found[best][1]


def _title(sheet: Path) -> str:
    with sheet.open("rb") as file:
        return str(pickle.load(file))


def _rows(sheet: Path) -> Iterator[list[str]]:
    with sheet.open("rb") as file:
        pickle.load(file)
        while file.peek(1):
            yield from (
                [cell_text(value) for value in row] if any(value != "" for value in row) else []
                for row in pickle.load(file)
            )
