"""Unsubscribes and complaints, kept outside the database as well, so that a restore does not lose them."""

import hmac
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from sqlalchemy import Connection, select

from carl.store.lineage import outside_files
from carl.store.tables.sending import installation
from carl.store.tables.shop import customers

_TAKEN_BACK = "undone"


class Journal:
    """Each line holds a time, a keyed hash of an address, a cause and perhaps the word that it was undone."""

    def __init__(self, db: Connection, home: Path) -> None:
        self._salt = db.execute(select(installation.c.salt)).scalar_one()
        self._files = outside_files(home, f"{self._salt}\0journal")

    def add(self, addresses: Collection[str], cause: str, now: datetime, undone: bool = False) -> None:
        ending = f" {_TAKEN_BACK}" * undone
        lines = "".join(f"{now:%Y-%m-%dT%H:%M:%S.%f} {self._hash(one)} {cause}{ending}\n" for one in addresses)
        for file in self._files:
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("a", encoding="ascii") as journal:
                    journal.write(lines)

    def since(self, db: Connection, day: date) -> list[tuple[str, str]]:
        """The customers' addresses, each with a cause, that were suppressed on or after that day and still are."""
        lines: set[str] = set()
        for file in self._files:
            with suppress(OSError):
                lines.update(file.read_text(encoding="ascii", errors="replace").splitlines())
        entries = [line.split() for line in sorted(lines) if line >= day.isoformat()]
        stands = {(entry[1], entry[2]): _TAKEN_BACK not in entry for entry in entries if len(entry) >= 3}
        if not stands:
            return []
        known = db.scalars(select(customers.c.address).where(customers.c.address.is_not(None)))
        addresses = {self._hash(address): address for address in known}
        return [
            (addresses[hashed], cause) for (hashed, cause), still in stands.items() if still and hashed in addresses
        ]

    def _hash(self, address: str) -> str:
        return hmac.digest(self._salt.encode(), address.encode(), "sha256")[:16].hex()
