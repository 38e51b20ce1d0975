"""Read Excel and Parquet, whose cells have types."""

import re
import zlib
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from carl.core.errors import CarlError
from carl.shop.table import BLOCK_BYTES, HEADER_ROWS, Table, cell_text, find_header, from_rows, name_columns, tidy

# A workbook is read whole, with room for every cell of a sheet's rectangle, filled or not.
WORKBOOK_BYTES = 512 << 20
SHEET_CELLS = 20_000_000
_PARQUET_CELLS = 500_000


def read_excel(name: str, path: Path, expected: Collection[str]) -> Table:
    """The visible sheet whose header fits best."""
    try:
        if is_zipfile(path):
            _refuse_large_workbook(name, path)
        with CalamineWorkbook.from_path(path) as book:
            load = partial(book.get_sheet_by_name, load_merged_cells=False)
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            tops = {title: list(islice(_rows(load(title)), HEADER_ROWS)) for title in visible}
            title, place = _choose_sheet(name, tops, expected)
            sheet = load(title)
    except (CalamineError, BadZipFile, zlib.error, RuntimeError) as error:
        raise CarlError(f"{name} cannot be read as an Excel workbook: {error}.") from None
    headers = tops[title][place] if tops[title] else []
    return from_rows(name, headers, lambda: islice(_rows(sheet), place + 1, None), place + 2)


def _choose_sheet(name: str, tops: dict[str, list[list[str]]], expected: Collection[str]) -> tuple[str, int]:
    found = {title: find_header(top, expected) for title, top in tops.items()}
    best, *others = sorted(found, key=lambda title: found[title][0], reverse=True)
    if others and any(found[best][0]) and found[others[0]][0] == found[best][0]:
        raise CarlError(f"{name} has such a table on both {best!r} and {others[0]!r}; save each sheet as a file.")
    return best, found[best][1]


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    return ([cell_text(value) for value in row] for row in (sheet.iter_rows() if sheet.height else ()))


def _refuse_large_workbook(name: str, path: Path) -> None:
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > WORKBOOK_BYTES:
            raise CarlError(f"{name} unpacks to more than {WORKBOOK_BYTES >> 20} MB; save it as CSV.")
        for entry in archive.infolist():
            width = height = 0
            with archive.open(entry) as part:
                while chunk := part.read(1 << 20):
                    # Cells that hold only a format close themselves, and take no room.
                    cells = re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>', chunk)
                    width = max([width, *map(_column_number, {letters for letters, _ in cells})])
                    height = max([height, *(int(row) for _, row in cells)])
                    if width * height > SHEET_CELLS:
                        raise CarlError(f"{name} has a sheet that spans over {SHEET_CELLS:,} cells; save it as CSV.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def read_parquet(name: str, path: Path, limit: int) -> Table:
    try:
        layout = parquet.read_metadata(path)
        headers = [header for header in layout.schema.to_arrow_schema().names if not header.startswith("__index_")]
    except (pa.ArrowException, OSError):
        raise CarlError(f"{name} is a damaged or cut-off Parquet file; export it again.") from None
    unpacked = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
    if max(unpacked, layout.num_rows * len(headers)) > limit:
        raise CarlError(f"{name} unpacks to more than {limit >> 20:,} MB; split it first.")

    def blocks() -> Iterator[pd.DataFrame]:
        start, plain = 1, [layout.schema.column(place).path for place in range(layout.num_columns)]
        with parquet.ParquetFile(path, read_dictionary=[header for header in headers if header in plain]) as file:
            for batch in file.iter_batches(_PARQUET_CELLS // len(headers), columns=headers):
                yield tidy(table, [_texts(name, column) for column in batch.columns], start)
                start += len(batch)

    table = Table(name, name_columns(name, headers), blocks)
    return table


def _texts(name: str, column: Any) -> Any:
    if pa.types.is_nested(column.type):
        return pa.array(map(cell_text, column.to_pylist()), pa.large_string())
    if column.type == pa.float32():  # By way of text, so that 9.99 does not become 9.9899997.
        column = column.cast(pa.string()).cast(pa.float64())
    coded = column.dictionary_encode()
    texts = [cell_text(value) for value in coded.dictionary.to_pylist()]
    # Parquet stores a repeated value once, so its stated size says little.
    if np.array([len(text) for text in texts])[coded.indices.drop_null().to_numpy()].sum() > 32 * BLOCK_BYTES:
        raise CarlError(f"{name} repeats very long texts in many rows; export it without them.")
    return pa.array(texts, pa.large_string()).take(coded.indices)
