"""Is this the one live database, or a restored or copied one, which may not know of every mail that has gone?

Two signs tell. The database records its place: a copy, or a restore into a new file or table, is somewhere else.
And its sequence number is also kept in marks outside it: one that was put back in place is behind its marks.
"""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from hashlib import sha256
from pathlib import Path

from sqlalchemy import Connection, select, update

from carl.store.database import is_postgres
from carl.store.queries import rows
from carl.store.tables.sending import installation


class Role(StrEnum):
    LIVE = "live"
    UNCONFIRMED = "unconfirmed"  # Restored, moved or copied, and the operator has not said which.
    COPY = "copy"


@dataclass(frozen=True)
class Marks:
    files: tuple[Path, ...]

    def read(self) -> int:
        counts = [0]
        for file in self.files:
            with suppress(OSError, ValueError):
                counts.append(int(file.read_bytes()))
        return max(counts)

    def write(self, sequence: int) -> None:
        """A folder that cannot be written to, as in some containers, goes without its mark."""
        for file in self.files:
            with suppress(OSError):
                if not file.exists():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.touch()
                # Overwritten at a fixed width, so that no reader and no crash finds it empty.
                with file.open("r+b", buffering=0) as mark:
                    mark.write(b"%020d\n" % sequence)


def marks(db: Connection, home: Path) -> Marks:
    lineage = "\0".join(db.execute(select(installation.c.salt, installation.c.generation)).one())
    return Marks(outside_files(home, lineage))


def outside_files(home: Path, key: str) -> tuple[Path, Path]:
    """One file in the workspace, and one in the user's state folder for when the whole workspace is restored."""
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
    return home / "marks" / _name(key), state / "carl" / _name(f"{key}\0{home.resolve()}")


def role(db: Connection, home: Path) -> Role:
    stored, place = db.execute(select(installation.c.role, installation.c.place)).one()
    if stored == Role.LIVE and (place not in (None, _place(db)) or lost_changes(db, home)):
        return Role.UNCONFIRMED
    return Role(stored)


def lost_changes(db: Connection, home: Path) -> int:
    """How many more tries and unsubscribes this machine has seen than the database knows of."""
    marked = marks(db, home).read()  # First, because a sender that runs meanwhile raises the database's number first.
    return max(marked - _sequence(db), 0)


def may_lack_mails(db: Connection, home: Path) -> bool:
    return bool(db.scalar(select(installation.c.generation))) or role(db, home) != Role.LIVE


def live_on(db: Connection) -> date:
    day: date = db.execute(select(installation.c.live_on)).scalar_one()
    return day


def adopt(db: Connection) -> None:
    """Record the place of a database that has none yet."""
    db.execute(update(installation).where(installation.c.place.is_(None)).values(place=_place(db)))


def note_run(db: Connection, day: date) -> None:
    adopt(db)
    db.execute(update(installation).values(live_on=day))


def advance(db: Connection, home: Path) -> int:
    """The next sequence number. A doubt is recorded first, since a higher number could hide it."""
    if role(db, home) == Role.UNCONFIRMED:
        set_role(db, Role.UNCONFIRMED)
    db.execute(update(installation).values(sequence=installation.c.sequence + 1))
    return _sequence(db)


def set_role(db: Connection, value: Role) -> None:
    db.execute(update(installation).values(role=value))


def make_live(db: Connection, home: Path) -> None:
    """Start a new generation, to which no machine's old marks apply."""
    old = marks(db, home)
    old.write(max(old.read(), _sequence(db) + 1))  # So that a second restore of the same backup is noticed too.
    db.execute(update(installation).values(role=Role.LIVE, place=_place(db), generation=secrets.token_hex(8)))


def _sequence(db: Connection) -> int:
    return int(db.execute(select(installation.c.sequence)).scalar_one())


def _place(db: Connection) -> str:
    if not is_postgres(db):
        # Not the path or the device, which differ between mounts of the same file.
        return f"inode {Path(db.engine.url.database or '').stat().st_ino}"
    numbers = [*rows(db, "lineage.find-table").one()]
    if rows(db, "lineage.may-see-cluster").scalar():
        numbers += rows(db, "lineage.find-cluster").one()
    return f"postgres {' '.join(map(str, numbers))}"


def _name(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]
