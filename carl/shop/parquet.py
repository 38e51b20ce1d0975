"""Read Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from carl.core.errors import CarlError
from carl.shop.table import BLOCK_BYTES, Table, cell_text, name_columns, tidy

_PARQUET_CELLS = 500_000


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
                yield tidy(
                    table, [_texts(name, column) for column in batch.columns], np.arange(start, start + len(batch))
                )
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
