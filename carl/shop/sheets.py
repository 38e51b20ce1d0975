"""A program of its own, which copies a workbook's visible sheets to files: `python sheets.py WORKBOOK FOLDER`.

The library holds a whole sheet in memory, with room for every empty cell and a copy of a shared text for each use. A
small file can so take gigabytes, and only a process of its own can be stopped from that.
"""

import pickle
import resource
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

MEMORY_BYTES = 2 << 30
TEXT_BYTES = 512 << 20
UNREADABLE = 3  # An exit status.
_BATCH_ROWS = 50


def _copy_sheets(workbook: Path, folder: Path) -> None:
    """Each file holds the sheet's title and then its rows in batches."""
    with CalamineWorkbook.from_path(workbook) as book:
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        written = 0
        for number, title in enumerate(visible):
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            rows = sheet.iter_rows() if sheet.height else iter(())
            with (folder / f"{number:06}.sheet").open("wb") as file:
                pickle.dump(title, file)
                while batch := list(islice(rows, _BATCH_ROWS)):
                    if (written := written + file.write(pickle.dumps(batch))) > TEXT_BYTES:
                        raise MemoryError


if __name__ == "__main__":
    with suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        _copy_sheets(*map(Path, sys.argv[1:]))
    except CalamineError as error:
        print(error)
        sys.exit(UNREADABLE)
