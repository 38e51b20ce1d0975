"""The customer list as the shop's rules see it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from carl.store.queries import rows


def customers(db: Connection) -> Iterator[dict[str, Any]]:
    with rows(db.execution_options(yield_per=10_000), "rules.customers") as found:
        yield from (row._asdict() for row in found)
