"""The shop's own suppression list, in and out."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from carl.core import progress
from carl.core.addresses import address_key, digest
from carl.core.columns import bare
from carl.core.consent import Suppression
from carl.core.errors import CarlError
from carl.feedback.diagnosis import addresses_in
from carl.jobs.operations.restore import keep_outside
from carl.jobs.workspace import Workspace
from carl.shop.files import open_table
from carl.shop.table import Table
from carl.store import history, recipients, suppressions, withdrawals
from carl.store.imports.staging import LOCK

log = logging.getLogger(__name__)

_HEADERS = ("email", "emailaddress", "emailadresse", "recipient")


def import_list(workspace: Workspace, path: Path) -> dict[str, int]:
    """Whatever cause the file gives, its addresses count as listed, which no undo button lifts."""
    with open_table(path, workspace.settings.files, _HEADERS, workspace.settings.shop.language) as table:
        addresses = sorted(_addresses(table))
    return {"listed": len(addresses), "added": _add(workspace, addresses)}


def export_list(workspace: Workspace) -> Iterator[dict[str, Any]]:
    with workspace.reading() as db:
        yield from suppressions.listing(db)


def waiting(workspace: Workspace) -> Iterator[dict[str, Any]]:
    """The customers whose yes waits for a date after their withdrawal, or for `lift_address`."""
    with workspace.reading() as db:
        yield from withdrawals.waiting(db)


def add_address(workspace: Workspace, email: str) -> str:
    _add(workspace, [address := _key(email)])
    return address


def lift_address(workspace: Workspace, email: str) -> list[str]:
    """The causes that were lifted."""
    address = _key(email)
    with workspace.writing(LOCK) as db:
        if recipients.forgotten(db, [digest(address)]):
            raise CarlError(f"{address} has been forgotten, which cannot be undone.")
        causes = [cause for cause in Suppression if suppressions.lift(db, address, cause)]
        lifted = [cause.value for cause in causes]
        if withdrawals.lift(db, address, workspace.now()):
            lifted.append("withdrawn")
        if not lifted:
            raise CarlError(f"{address} is not suppressed.")
        if recipients.objection(db, address):
            log.warning(
                "The shop's customer list still says no for %s, so it gets no mail until that is a yes.", address
            )
    for cause in causes:
        keep_outside(workspace, [address], cause, undone=True)
    return lifted


def _key(email: str) -> str:
    if not (address := address_key(email)):
        raise CarlError(f"{email!r} is not an email address.")
    return address


def _add(workspace: Workspace, addresses: list[str]) -> int:
    added = 0
    with workspace.writing() as db:
        for block in history.blocks(addresses):
            # The forgotten get no mail anyway, and their addresses must not be stored again.
            gone = recipients.forgotten(db, [digest(address) for address in block])
            kept = [address for address in block if digest(address) not in gone]
            added += suppressions.add(db, kept, Suppression.LISTED, workspace.now())
    if added:
        keep_outside(workspace, addresses, Suppression.LISTED)
    return added


def _addresses(table: Table) -> set[str]:
    column = _address_column(table)
    found = set(addresses_in(table.columns[column]))  # A bare list has an address where the header would be.
    skipped = []
    for block in table.blocks():
        for row, cell in block[column].dropna().items():
            found.update(addresses := addresses_in(cell[:2000]))
            if not addresses:
                skipped.append(row)
        progress.step(f"Reading {table.name}: {len(found):,} addresses")
    if skipped:
        log.warning("Rows that hold no valid address were skipped: %d, the first is row %s.", len(skipped), skipped[0])
    return found


def _address_column(table: Table) -> str:
    named = [column for column, header in table.columns.items() if bare(header) in _HEADERS and "@" not in header]
    holding = {column for column, header in table.columns.items() if "@" in header}
    if not named and (top := next(table.blocks(), None)) is not None:
        holding |= {column for column in table.columns if top[column].str.contains("@", na=False).any()}
    if len(candidates := named[:1] or list(holding)) != 1:
        raise CarlError(f"{table.name} needs one column of addresses; give it the header email.")
    return candidates[0]
