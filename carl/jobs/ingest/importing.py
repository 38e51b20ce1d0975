"""Import a table of the shop's data: all of it, or nothing."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from itertools import starmap
from pathlib import Path

import pandas as pd
from sqlalchemy import Connection

from carl.core import progress
from carl.core.addresses import address_key, digest
from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.jobs.workspace import Workspace
from carl.shop.cells import Cells
from carl.shop.exports import expected_headers, translate
from carl.shop.files import open_table
from carl.shop.products import records, whole
from carl.shop.table import Table
from carl.store import people
from carl.store.imports import customers, events, orders, products, sources
from carl.store.imports.staging import LOCK, RowCounts

log = logging.getLogger(__name__)


def import_file(
    workspace: Workspace, kind: Kind, path: Path, *, full: bool = False, dry_run: bool = False
) -> dict[str, int]:
    """Counts of rows, added, changed, removed and forgotten. A `full` file lists every product or customer there is."""
    if full and kind not in ("products", "customers"):
        raise CarlError("Only a file of products or customers can be imported as the full list.")
    settings = workspace.settings
    with open_table(path, settings.files, expected_headers(kind, settings)) as file, workspace.writing(LOCK) as db:
        if not file.columns:
            raise CarlError(f"{path} is empty: it has not even a header.")
        source = f"file:{file.digest}"
        replay = sources.read_before(db, kind, source)
        table = translate(file, kind, settings, workspace.today())
        counts = Import(workspace, db, kind, table, full=full, replay=replay).run()
        sources.remember(db, kind, source)
        sources.refresh(db, kind, workspace.now(), fresh=counts["rows"] > 0 and not replay, changed=False)
        if dry_run:
            db.rollback()
    return counts


class Import:
    """Merges a table that has Carl's column names, within the caller's transaction.

    `full` means that it lacks nothing: no product, no customer, or no line of the orders that it has.
    """

    def __init__(
        self,
        workspace: Workspace,
        db: Connection,
        kind: Kind,
        table: Table,
        *,
        full: bool = False,
        replay: bool = False,
    ) -> None:
        self._workspace, self._db, self._kind, self._table = workspace, db, kind, table
        self._full, self._replay = full, replay
        self._cells = Cells(table, kind, workspace.settings.files, workspace.settings.shop.timezone)
        self._forgotten = customers.forgotten_digests(db)
        self._new_ids: set[str] = set()  # Of forgotten people, recognised by their address.
        self._counts = {"rows": 0, "forgotten": 0}

    def run(self) -> dict[str, int]:
        merge = {
            "products": self._products,
            "customers": self._customers,
            "orders": self._orders,
            "events": self._events,
        }
        changes = merge[self._kind]()
        self._changed(self._kind, changes.total)
        if self._new_ids:
            people.erase(self._db, people.Person(frozenset(self._new_ids), addresses=frozenset()))
        return self._counts | asdict(changes)

    def _changed(self, kind: str, rows: int) -> None:
        sources.refresh(self._db, kind, self._workspace.now(), fresh=False, changed=rows > 0)

    def _products(self) -> RowCounts:
        progress.step(f"Reading {self._table.name}")
        rows = self._cells.read(whole(self._table))
        self._counts["rows"] = len(rows)
        old, new = products.stored(self._db), records(self._table, rows)
        if self._full:
            self._refuse_wipe(len(products.lacking(old, new)), len(products.lacking(old, [])), bool(new))
        progress.step(f"Storing {len(new):,} products")
        changes = products.merge(self._db, old, new, self._workspace.today(), self._full)
        if changes.total:
            self._changed("orders", orders.link_products(self._db))
        return changes

    def _refuse_wipe(self, lacking: int, listed: int, any_left: bool) -> None:
        if lacking and not any_left:
            raise CarlError(f"{self._table.name} lists no product, so Carl does not take it for the full catalogue.")
        if lacking > max(1, self._workspace.settings.files.max_withdrawn_share * listed):
            raise CarlError(
                f"{self._table.name} lacks {lacking:,} of the {listed:,} products, so it may be cut off; "
                "if they really are withdrawn, repeat this with CARL_FILES__MAX_WITHDRAWN_SHARE=1."
            )

    def _customers(self) -> RowCounts:
        given, name = self._table.columns, self._table.name
        merged = customers.merge(self._db, self._warn_of_addresses(self._remembered()), given, self._full, self._replay)
        self._changed("orders", merged.linked)
        doubts = {
            "has rows that disagree on a customer's address or consent, which counts as a no": merged.conflicting,
            "was imported before, so it does not lift a later no; export it anew": merged.still_no,
        }
        for doubt, count in doubts.items():
            if count:
                log.warning("%s %s (%s in all).", name, doubt, f"{count:,}")
        return merged.changes

    def _warn_of_addresses(self, blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        first, count = None, 0
        for block in blocks:
            wrong = block["email"][block["address"].isna()]
            first, count = first or next(iter(wrong.items()), None), count + len(wrong)
            yield block
        if first:
            why = "is not a valid address" if pd.notna(first[1]) else "the address is blank"
            why += f", so the customer is imported as unmailable ({count:,} in all)"
            log.warning("%s", self._table.fault(first[0], "email", first[1], why))

    def _orders(self) -> RowCounts:
        return orders.merge(self._db, starmap(_as_guests, self._blocks()), self._table.columns, whole=self._full)

    def _events(self) -> RowCounts:
        return events.merge(self._db, self._remembered())

    def _remembered(self) -> Iterator[pd.DataFrame]:
        return (block[~gone] for block, gone in self._blocks())

    def _blocks(self) -> Iterator[tuple[pd.DataFrame, "pd.Series[bool]"]]:
        """Each checked block, and which of its rows are of forgotten people."""
        for block in self._cells:
            if "email" in block:
                block["address"] = _addresses(block["email"])
            by_id, by_address = self._is_forgotten(block, "customer_id"), self._is_forgotten(block, "address")
            if "customer_id" in block:
                self._new_ids.update(block["customer_id"][by_address & ~by_id].dropna())
            self._counts["rows"] += len(block)
            self._counts["forgotten"] += int((by_id | by_address).sum())
            progress.step(f"Reading {self._table.name}: {self._counts['rows']:,} rows")
            yield block, by_id | by_address
        progress.step(f"Storing {self._counts['rows']:,} rows of {self._kind}")

    def _is_forgotten(self, block: pd.DataFrame, column: str) -> "pd.Series[bool]":
        if column not in block or not self._forgotten:
            return pd.Series(False, block.index)
        names = block[column]
        return names.isin([name for name in names.dropna().unique().tolist() if digest(name) in self._forgotten])


def _as_guests(lines: pd.DataFrame, chosen: "pd.Series[bool]") -> pd.DataFrame:
    return lines.assign(**{name: lines[name].mask(chosen) for name in ("customer_id", "address") if name in lines})


def _addresses(emails: "pd.Series[str]") -> "pd.Series[str]":
    return emails.map({email: address_key(email) for email in emails.dropna().unique().tolist()}).astype("str")
