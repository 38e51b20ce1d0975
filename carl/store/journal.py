"""People's noes and the latest plans, kept outside the database as well, so that a restore does not lose them.

An address or a customer's id is written only as a keyed hash.
"""

import hmac
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from carl.core.consent import Suppression
from carl.store.lineage import outside_files
from carl.store.tables.sending import installation
from carl.store.tables.shop import customers

_TAKEN_BACK = "undone"
_CAUSES = {cause.name.lower(): cause for cause in Suppression}


class Plan(NamedTuple):
    customer_id: str
    address: str
    cycle: str
    send_on: date
    expected_on: date
    last_order_on: date


class Journal:
    def __init__(self, db: Connection, home: Path) -> None:
        self._salt = db.execute(select(installation.c.salt)).scalar_one()
        self._files = outside_files(home, f"{self._salt}\0journal")
        self._plan_folders = outside_files(home, f"{self._salt}\0plans")

    def add(self, addresses: Collection[str], cause: Suppression, now: datetime, undone: bool = False) -> None:
        """Each line holds a time, an address, a cause and perhaps the word that it was undone."""
        ending = cause.name.lower() + f" {_TAKEN_BACK}" * undone
        _append(self._files, (f"{now:%Y-%m-%dT%H:%M:%S.%f} {self._hash(one)} {ending}" for one in addresses))

    def since(self, db: Connection, day: date) -> list[tuple[str, Suppression]]:
        """The customers' addresses, each with a cause, that were suppressed on or after that day and still are."""
        entries = [line.split() for line in _lines(self._files) if line >= day.isoformat()]
        whole = (entry for entry in entries if len(entry) >= 3 and entry[2] in _CAUSES)  # A crash can cut a line.
        stands = {(entry[1], _CAUSES[entry[2]]): _TAKEN_BACK not in entry for entry in whole}
        addresses = {self._hash(address): address for _, address in _addressed(db)} if stands else {}
        return [(addresses[one], cause) for (one, cause), still in stands.items() if still and one in addresses]

    def add_plans(self, mails: Iterable[Mapping[str, Any]]) -> None:
        """A file for each day on which mails may go."""
        by_day = defaultdict(list)
        for mail in mails:
            fields = self._hash(mail["customer_id"]), mail["cycle"], mail["expected_on"], mail["last_order_on"]
            by_day[mail["send_on"]].append(json.dumps(fields, default=str))
        for day, lines in by_day.items():
            _append([folder / str(day) for folder in self._plan_folders], lines)

    def drop_plans(self, before: date) -> None:
        for folder in self._plan_folders:
            with suppress(OSError):
                for file in [file for file in folder.iterdir() if file.name < str(before)]:
                    file.unlink()

    def plans(self, db: Connection, first: date, last: date) -> Iterator[Plan]:
        """The mails to listed customers that were planned for these days, both included."""
        known = {self._hash(customer_id): (customer_id, address) for customer_id, address in _addressed(db)}
        for day in (first + timedelta(nth) for nth in range((last - first).days + 1)):
            for line in _lines(folder / str(day) for folder in self._plan_folders):
                with suppress(ValueError, KeyError):
                    hashed, cycle, *dates = json.loads(line)
                    yield Plan(*known[hashed], cycle, day, *map(date.fromisoformat, dates))

    def _hash(self, name: str) -> str:
        return hmac.digest(self._salt.encode(), name.encode(), "sha256")[:16].hex()


def _addressed(db: Connection) -> Iterable[Any]:
    return db.execute(select(*customers.c["customer_id", "address"]).where(customers.c.address.is_not(None)))


def _append(files: Iterable[Path], lines: Iterable[str]) -> None:
    """It begins with a line end, in case a crash has cut the last line."""
    text = "".join(f"\n{line}" for line in lines)
    for file in files:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a", encoding="ascii") as journal:
                journal.write(text)


def _lines(files: Iterable[Path]) -> list[str]:
    lines: set[str] = set()
    for file in files:
        with suppress(OSError):
            lines.update(file.read_text(encoding="ascii", errors="replace").splitlines())
    return sorted(lines)
