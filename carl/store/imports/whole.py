"""Whether a table is the shop's whole list of products or customers."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from carl.store.imports import sources
from carl.store.imports.sources import Extent, Origin

WHOLE_SHARE = 0.75


@dataclass(frozen=True)
class Coverage:
    """A table's ids against the known ones, which are those stored and not deleted."""

    rows: int
    known: int
    lacking: int  # Known, and not in the table.
    lacking_older: int  # Of those, the ones that Carl has no newer data on.
    unseen: int  # In the table, and not stored.

    def is_whole(self, extent: Extent) -> bool:
        large = self.known - self.lacking >= WHOLE_SHARE * self.known
        return self.rows > 0 and (extent == Extent.WHOLE or (extent == Extent.WHOLE_IF_LARGE and large))


def deleted_at(db: Connection, kind: str, origin: Origin, coverage: Coverage) -> datetime | None:
    """The date of a newer whole list. It lacked the table's unseen rows, so the shop has deleted them since."""
    later = sources.whole_lists_after(db, kind, origin.dated_at)
    if coverage.known < WHOLE_SHARE * (coverage.known + coverage.unseen):
        later.pop(Extent.WHOLE_IF_LARGE, None)  # It looked whole only because Carl knew so few.
    return max(later.values(), default=None)
