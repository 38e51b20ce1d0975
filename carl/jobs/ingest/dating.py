"""Give a file its date.

A file is dated by when it was written, and never later than now. One that failed keeps its place when it is mended.
Content that Carl has read before keeps its first date, unless it is still the latest of its kind and was written anew.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from carl.core.kinds import Kind
from carl.store.imports import paths, sources
from carl.store.imports.sources import LONG_AGO, TICK, Origin


@dataclass(frozen=True)
class File:
    kind: Kind
    path: Path
    source: str  # Names the content.
    modified_at: datetime
    dropped: bool  # Whether it lies in the drop folder.


@dataclass(frozen=True)
class Dating:
    origin: Origin
    refreshes_at: datetime | None  # Empty if the file was read before and is no refresh.
    mended: bool = False
    rewritten_at: datetime | None = None  # Set if content that was read before has been written again.


def date_file(db: Connection, file: File, now: datetime, *, new: bool) -> Dating:
    """A `new` file is dated by its own time, whatever Carl remembers of its content or its path."""
    written = min(file.modified_at, now)
    if new or (before := sources.find(db, file.kind, file.source)) is None:
        return _first_reading(db, file, written, None if new else paths.failed_at(db, file.kind, file.path))
    origin = Origin.at(file.source, before.dated_at or LONG_AGO)
    if file.modified_at == before.modified_at or written <= origin.dated_at:
        return Dating(origin, refreshes_at=None)
    return _rewritten(db, file, origin, written)


def _first_reading(db: Connection, file: File, written: datetime, failed_at: datetime | None) -> Dating:
    place = min(written, failed_at or written)
    dated_at = sources.unique_date(db, file.kind, place)
    newer_than = place - TICK if sources.modified_together(db, file.kind, file.modified_at) else dated_at
    origin = Origin(file.source, dated_at, dated_at, newer_than)
    if place == written:
        return Dating(origin, written)
    if file.dropped and paths.last_source(db, file.kind, file.path) is None:
        return Dating(origin, place, mended=True)
    # The name is in use for one export after another, so this may be the next one. Its noes count as of its own time.
    is_latest = dated_at >= sources.latest_date(db, file.kind)
    return Dating(replace(origin, written_at=written), written if is_latest else place, mended=True)


def _rewritten(db: Connection, file: File, origin: Origin, written: datetime) -> Dating:
    is_undated = origin.dated_at == LONG_AGO
    if not is_undated and origin.dated_at >= _latest_date(db, file):
        return Dating(Origin.at(file.source, sources.unique_date(db, file.kind, written)), written)
    last = paths.last_source(db, file.kind, file.path)
    only_touched = last == file.source or (last is None and is_undated)
    # Otherwise it is a copy of an old export, or the list is back to what it was. Its noes count as of its own time.
    return Dating(origin if only_touched else replace(origin, written_at=written), None, rewritten_at=written)


def _latest_date(db: Connection, file: File) -> datetime:
    """A file that waits in the drop folder to be mended counts too."""
    here = file.path.resolve()
    failures = paths.failures(db, file.kind) if file.dropped else {}
    waiting = [at for path, at in failures.items() if path.parent == here.parent and path != here]
    return max([sources.latest_date(db, file.kind), *waiting])
