"""Notice a file that was cut off in its last cell, which leaves a row that looks whole."""

from typing import Any

import pandas as pd

from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.jobs.workspace import Workspace
from carl.shop.table import Table
from carl.store.imports import inventory

# The columns that find a row's stored twin, and those that stand in where one of them is the last cell.
_KEYS = {
    "products": (["product_id"], ["title", "url"]),
    "customers": (["customer_id"], ["email"]),
    "orders": (["order_id", "product_id"], ["ordered_at", "customer_id"]),
}


def refuse_cut(workspace: Workspace, kind: Kind, table: Table, texts: pd.DataFrame, values: pd.DataFrame) -> None:
    """`texts` and `values` end with the table's last row, as written and as read."""
    column = next((name for name, header in table.columns.items() if header == table.open_end), None)
    if column is None or kind not in _KEYS or texts.empty:
        return
    row = {name: None if pd.isna(value) else value for name, value in values.iloc[-1].items()}
    keys, spares = _KEYS[kind]
    if column in keys:
        keys = [name for name in keys + spares if name != column and name in row]
    with workspace.reading() as db:  # The import's own connection is busy taking in rows.
        stored = inventory.stored_values(db, kind, column, {name: row[name] for name in keys})
    cell = texts[column].fillna("").iloc[-1]
    if row[column] not in stored and any(_is_start(column, cell, value) for value in stored):
        raise CarlError(
            f"{table.name} seems to be cut off: it has no line end, and its last cell ({table.open_end}) is only "
            "the start of the stored value. Export it again or, if the cell is right, add a line end."
        )


def _is_start(column: str, cell: str, value: Any) -> bool:
    # A blank consent gets no mail, which is safer than the stored yes.
    if value is None or column in ("consent", "consent_at"):
        return False
    if isinstance(value, bool):  # The first letters of a yes or no mean the same as all of them.
        return not cell
    if isinstance(value, float):
        return f"{value:.15g}".startswith(cell.replace(",", "."))
    start = cell if isinstance(value, str) else cell.replace("T", " ")
    return start != str(value) and str(value).startswith(start)
