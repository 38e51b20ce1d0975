"""Store what a connector has fetched, through the same import as files."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import pandas as pd
from sqlalchemy import Connection

from carl.connectors import guests
from carl.connectors.connector import Customers, Orders
from carl.connectors.rows import from_frame
from carl.core.addresses import address_key, digest
from carl.core.frames import among
from carl.core.kinds import Kind
from carl.jobs.ingest.connected.write_back import without_echoes
from carl.jobs.ingest.tables import import_live
from carl.jobs.workspace import Workspace
from carl.shop.shopify import line_product_ids
from carl.shop.table import Table
from carl.store.connectors import aliases
from carl.store.connectors import orders as listed_orders
from carl.store.imports import sources
from carl.store.imports.customers import forgotten_digests, known_ids

log = logging.getLogger(__name__)

Counts = dict[str, int]

_OF_ORDER = ["order_id", "ordered_at", "customer_id", "email", "cancelled", "currency"]
_OF_LINE = ["product_id", "line_name", "quantity", "unit_price"]


@dataclass(frozen=True)
class Storing:
    workspace: Workspace
    db: Connection
    connector: str
    fetched_at: datetime

    def products(self, table: Table) -> Counts:
        return self._import("products", table, full=True)

    def customers_and_orders(self, customers: Customers, orders: Orders) -> dict[Kind, Counts]:
        accounts = customers.accounts
        accounts = accounts.assign(address=accounts["email"].map(address_key, na_action="ignore").astype("str"))
        ids = self._aliases(accounts, orders.orders, customers.whole)
        heads = _with_customer_ids(orders.orders, ids)
        # Before the customers, because the guests and their consent are made from the orders that remain.
        cancelled = listed_orders.cancel(self.db, self.connector, self._gone(orders))
        listed_orders.remember(self.db, self.connector, self._checkouts(heads))
        people = guests.with_guests(_with_customer_ids(accounts, ids), listed_orders.checkouts(self.db, self.connector))
        unused = ["address", "mark", *([] if customers.has_consent else ["consent", "consent_at"])]
        people = without_echoes(self.db, people, self.fetched_at).drop(columns=unused)
        table = from_frame(f"{self.connector}'s customers", people)
        counts: dict[Kind, Counts] = {
            "customers": self._import("customers", table, customers.whole),
            "orders": self._import("orders", _joined(orders.lines, heads), full=True),
        }
        counts["orders"]["changed"] += cancelled
        for kind, changed in (("orders", cancelled), ("events", aliases.move_events(self.db, self.connector))):
            sources.refresh(self.db, kind, self.fetched_at, fresh=False, changed=changed > 0)
        return counts

    def _import(self, kind: Kind, table: Table, full: bool) -> Counts:
        source, started = self.connector, self.fetched_at
        return import_live(self.workspace, self.db, kind, table, source=source, started=started, full=full)

    def _aliases(self, accounts: pd.DataFrame, orders: pd.DataFrame, whole: bool) -> dict[str, str]:
        """Carl's id by the shop's, for customers whom it first knew by address: from an older export, or as guests."""
        ids, free = aliases.stored(self.db, self.connector), aliases.candidates(self.db)
        if not free:
            return ids
        unknown = set(accounts["account"]) - ids.keys() - known_ids(self.db, accounts["account"].tolist())
        new = accounts[among(accounts["account"], unknown)]
        matches = list(zip(new["account"], new["address"], strict=True))
        if whole:  # Someone who has changed their address since is recognised by their orders.
            theirs, taken = orders[among(orders["account"], unknown)], set(accounts["address"])
            buyers = aliases.buyers(self.db, theirs["order_id"].tolist())
            by_order = zip(theirs["account"], map(buyers.get, theirs["order_id"]), strict=True)
            matches += [(account, buyer) for account, buyer in by_order if buyer not in taken]
        found: dict[str, str] = {}
        for account, customer_id in matches:
            if account not in found and customer_id in free:
                found[account] = customer_id
                free.remove(customer_id)
        aliases.add(self.db, self.connector, found)
        return ids | found

    def _gone(self, fetched: Orders) -> set[str]:
        """The orders that the shop has deleted, or that never were purchases."""
        if not fetched.whole:
            return fetched.void
        days = fetched.visible_days
        since = self.fetched_at - timedelta(days=days - 1) if days else datetime.min.replace(tzinfo=UTC)
        before = listed_orders.listed(self.db, self.connector, since)
        deleted = before[~among(before, fetched.orders["order_id"])]
        if len(deleted) > max(1, self.workspace.settings.files.max_withdrawn_share * len(before)):
            log.warning(
                "%s no longer lists %s of its %s orders. That is more than files.max_withdrawn_share, so they stand.",
                *(self.connector, f"{len(deleted):,}", f"{len(before):,}"),
            )
            return fetched.void
        return fetched.void | set(deleted)

    def _checkouts(self, orders: pd.DataFrame) -> pd.DataFrame:
        """Each order as it is remembered: with its buyer only where that is needed, and never a forgotten one."""
        orders = orders.drop_duplicates("order_id", keep="last")
        buyers = orders[["customer_id", "address", "name", "first_name"]].assign(
            consent=orders["consent"].map({"yes": True, "no": False})
        )
        buyers = buyers[buyers["address"].notna() | buyers["consent"].notna()]
        if forgotten := forgotten_digests(self.db):
            names = buyers[["customer_id", "address"]]
            buyers = buyers[~names.map(digest, na_action="ignore").isin(forgotten).any(axis="columns")]
        return (
            orders[["order_id"]]
            .assign(placed_at=pd.to_datetime(orders["ordered_at"], utc=True, format="ISO8601"))
            .join(buyers)
        )


def _with_customer_ids(rows: pd.DataFrame, ids: Mapping[str, str]) -> pd.DataFrame:
    aliased = rows["account"].map(ids).astype("str")
    return rows.drop(columns="account").assign(customer_id=aliased.fillna(rows["account"]))


def _joined(lines: Table, orders: pd.DataFrame) -> Table:
    """Each line with the fields of its order. A line that was returned in full counts as cancelled."""
    by_key = orders.set_index("key")[_OF_ORDER]

    def blocks() -> Iterator[pd.DataFrame]:
        for block in lines.blocks():
            rows = block.join(by_key, on="key", how="inner")
            yield rows[_OF_ORDER + _OF_LINE].assign(
                product_id=line_product_ids(rows["product_id"], rows["line_name"]).fillna("unnamed"),
                cancelled=rows["cancelled"].mask(rows["returned"] == "yes", "yes"),
            )

    return replace(lines, columns={name: name for name in _OF_ORDER + _OF_LINE}, blocks=blocks)
