"""Import a file of the shop's data: all of it, or nothing."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.jobs.ingest.tables import Import
from carl.jobs.workspace import Workspace
from carl.shop.exports import expected_headers, translate
from carl.shop.files import open_table
from carl.shop.table import Table
from carl.store.imports import paths, sources
from carl.store.imports.sources import LONG_AGO, TICK, Extent, Origin
from carl.store.imports.staging import LOCK

log = logging.getLogger(__name__)


def import_file(
    workspace: Workspace, kind: Kind, path: Path, *, full: bool = False, dry_run: bool = False, new: bool = False
) -> dict[str, int]:
    """Counts of rows, added, changed, removed and forgotten. A `full` file lists every product or customer there is.

    A `new` file is dated by its own time, even if Carl has read its content before or failed on its path.
    """
    if full and kind not in ("products", "customers"):
        raise CarlError("Only a file of products or customers can be imported as the full list.")
    return FileImport(workspace, kind, path, Extent.WHOLE if full else Extent.PART, new).run(dry_run=dry_run)


def outcome(name: str, kind: Kind, counts: dict[str, int]) -> str:
    """A sentence on what the import of a file did."""
    rare = {
        "withdrawn" if kind == "products" else "removed": counts["removed"],
        "of forgotten people": counts["forgotten"],
    }
    more = "".join(f", {count:,} {what}" for what, count in rare.items() if count)
    return f"Rows in {name}: {counts['rows']:,}; {counts['added']:,} added, {counts['changed']:,} changed{more}."


@dataclass(frozen=True)
class _Dating:
    origin: Origin
    refreshes_at: datetime | None  # The date up to which the file vouches for its kind, if it does.
    why_old: str  # What to tell the user if newer data overrules some rows.


@dataclass(frozen=True)
class FileImport:
    workspace: Workspace
    kind: Kind
    path: Path
    extent: Extent
    new: bool = False

    def run(self, *, dry_run: bool = False) -> dict[str, int]:
        workspace, settings = self.workspace, self.workspace.settings
        modified = self._modified()  # Before the content is read, so that the content is not older than this.
        try:
            with (
                open_table(self.path, settings.files, expected_headers(self.kind, settings)) as file,
                workspace.writing(LOCK) as db,
            ):
                counts = self._store(db, file, modified)
                if dry_run:
                    db.rollback()
        except CarlError:
            if self.path.is_file() and not dry_run:
                with workspace.writing() as db:
                    paths.note_failure(db, self.kind, self.path, min(modified, workspace.now()))
            raise
        return counts

    def _modified(self) -> datetime:
        """A pipe has no time of its own."""
        if not self.path.is_file():
            return self.workspace.now()
        return datetime.fromtimestamp(max(0, self.path.stat().st_mtime), UTC)

    def _store(self, db: Connection, file: Table, modified: datetime) -> dict[str, int]:
        workspace, kind, source, now = self.workspace, self.kind, f"file:{file.digest}", self.workspace.now()
        if not file.columns:
            raise CarlError(f"{self.path} is empty: it has not even a header.")
        sources.rewind_future_dates(db, kind, now, now)
        written, before = min(modified, now), None if self.new else sources.find(db, kind, source)
        if before is None:
            dating = self._first_reading(db, source, modified, written)
        else:
            dating = self._later_reading(
                db, source, before.dated_at, written if modified != before.modified_at else None
            )
        table = translate(file, kind, workspace.settings, workspace.today())
        merge = Import(workspace, db, kind, table, dating.origin, self.extent)
        counts, dated_at, refreshes_at = merge.run(), dating.origin.dated_at, dating.refreshes_at
        # The first release stored no dates. Its last file is known by agreeing with all that is stored.
        if before and dated_at == LONG_AGO and not merge.outdated and written > sources.latest_date(db, kind):
            dated_at = refreshes_at = written
        extent = {} if merge.extent == Extent.PART else {"extent": merge.extent}
        sources.remember(db, kind, source, dated_at=dated_at, modified_at=modified, **extent)
        if self.path.is_file():
            paths.note_success(db, kind, self.path, source)
        if refreshes_at and counts["rows"] and merge.reaches_latest:
            sources.refresh(db, kind, refreshes_at, fresh=True, changed=False)
        if merge.outdated:
            log.warning("%s %s (%s rows differ).", self.path, dating.why_old, f"{merge.outdated:,}")
        if refreshes_at and counts["rows"] and not merge.reaches_latest:
            log.warning("%s ends before the newest stored order, so it does not count as fresh data.", self.path)
        return counts

    def _first_reading(self, db: Connection, source: str, modified: datetime, written: datetime) -> _Dating:
        """A file is dated by when it was written. One that failed keeps its place when it is mended."""
        place = min(written, (not self.new and paths.failed_at(db, self.kind, self.path)) or written)
        dated_at = sources.unique_date(db, self.kind, place)
        newer_than = place - TICK if sources.modified_together(db, self.kind, modified) else dated_at
        origin = Origin(source, dated_at, max(written, dated_at), newer_than)
        day = f"{place.astimezone(self.workspace.settings.shop.timezone):%Y-%m-%d %H:%M}"
        why = f"was written on {day}, so it does not overwrite newer data"
        if place < written:
            why = f"failed before and keeps its date of {day}, so it does not overwrite newer data; {_IF_NEW}"
        return _Dating(origin, written if dated_at >= sources.latest_date(db, self.kind) else place, why)

    def _later_reading(self, db: Connection, source: str, dated_at: datetime | None, anew: datetime | None) -> _Dating:
        """Content that Carl has read keeps its first date, unless it is still the latest and was written `anew`."""
        why = f"was imported before, so it does not overwrite newer data; {_IF_NEW}"
        origin = Origin.at(source, dated_at := dated_at or LONG_AGO)
        if anew is None or anew <= dated_at:
            return _Dating(origin, None, why)
        if LONG_AGO < dated_at >= sources.latest_date(db, self.kind):
            return _Dating(Origin.at(source, anew), anew, why)
        last = paths.last_source(db, self.kind, self.path)
        if last == source or (last is None and dated_at == LONG_AGO):  # It was only touched.
            return _Dating(origin, None, why)
        # A copy of an old export, or a list that is back to what it was. To be safe, its noes count as of now.
        return _Dating(replace(origin, written_at=anew), None, why)


_IF_NEW = "if it is a new export, import it with --new"
