"""The shop's ids of customers whom Carl keeps under their address."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, exists, select, update

from carl.store.imports.staging import run
from carl.store.queries import rows
from carl.store.tables.connectors import customer_aliases
from carl.store.tables.shop import events


def stored(db: Connection, connector: str) -> dict[str, str]:
    """Carl's id by the shop's."""
    return {row.account: row.customer_id for row in rows(db, "connectors.list-aliases", connector=connector)}


def candidates(db: Connection) -> set[str]:
    """The customers whose id is their address, and who have no alias yet."""
    return set(rows(db, "connectors.list-keyed-by-address").scalars())


def buyers(db: Connection, order_ids: Collection[str]) -> dict[str, str]:
    return {row.order_id: row.customer_id for row in rows(db, "connectors.list-buyers", order_ids=order_ids)}


def add(db: Connection, connector: str, aliases: Mapping[str, str]) -> None:
    if new := [{"connector": connector, "account": theirs, "customer_id": ours} for theirs, ours in aliases.items()]:
        db.execute(customer_aliases.insert(), new)


def move_events(db: Connection, connector: str) -> int:
    """The shop's pages report views under the shop's id. Gives the number of events that now have Carl's."""
    alias, other = customer_aliases.c, events.alias()
    same = (other.c[column.name] == column for column in events.primary_key if column.name != "customer_id")
    taken = exists(select(other).where(other.c.customer_id == alias.customer_id, *same).correlate_except(other))
    theirs = alias.connector == connector, events.c.customer_id == alias.account
    return run(db, update(events).where(*theirs, ~taken).values(customer_id=alias.customer_id))
