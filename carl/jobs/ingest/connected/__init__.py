"""Sync a shop through its API: fetch everything, store it in one transaction, then write unsubscribes back."""

import logging
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection

from carl.connectors.connector import Connector, Customers, Orders, Profile, expected_shape
from carl.connectors.shopify import Shopify
from carl.connectors.woocommerce import WooCommerce
from carl.core.addresses import digest
from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.jobs.ingest.connected.storing import Counts, Storing
from carl.jobs.ingest.connected.write_back import write_back
from carl.jobs.workspace import Workspace
from carl.store import settings as stored_settings
from carl.store.connectors import cursors
from carl.store.connectors.cursors import Cursor
from carl.store.imports.staging import LOCK

log = logging.getLogger(__name__)

# Only a full list shows what was deleted. A little under a day and a week, so that a daily sync keeps to them.
_LIST_EVERY: dict[Kind, timedelta] = {"customers": timedelta(hours=20), "orders": timedelta(days=6, hours=20)}


def connect(workspace: Workspace) -> AbstractContextManager[Connector | None]:
    """The connector that the settings name, if any."""
    settings = workspace.settings.sync
    if settings.shopify:
        return closing(Shopify(settings.shopify))
    return closing(WooCommerce(settings.woocommerce)) if settings.woocommerce else nullcontext()


def probe(workspace: Workspace) -> Profile | None:
    """Test the connection, and store nothing."""
    with connect(workspace) as connector:
        return _profile(connector) if connector else None


def pull(workspace: Workspace, everything: bool = False) -> dict[Kind, Counts]:
    """The counts of each kind's import. With `everything`, all customers and orders are read."""
    with connect(workspace) as connector, ExitStack() as files:
        if connector is None:
            return {}
        profile = _profile(connector)
        workspace = workspace.with_shop(profile.settings)
        return _Pull(workspace, connector, profile, workspace.now()).run(everything, files)


def _profile(connector: Connector) -> Profile:
    with expected_shape(connector.name):
        return connector.profile()


@dataclass(frozen=True)
class _Pull:
    workspace: Workspace
    connector: Connector
    profile: Profile
    started: datetime

    def run(self, everything: bool, files: ExitStack) -> dict[Kind, Counts]:
        with self.workspace.reading() as db:
            before = self._cursors(db)
        since = {kind: None if everything else self._since(kind, cursor) for kind, cursor in before.items()}
        if since["orders"] is None:
            for advice in self.profile.advice:
                log.warning("%s", advice)
        with expected_shape(self.connector.name):
            products = self.connector.products()
            orders = self.connector.orders(since["orders"], files)
            # Last, so that every buyer is among them and their consent is as recent as it can be.
            customers = self.connector.customers(since["customers"], files)

        counts: dict[Kind, Counts] = {}
        refusal = None
        with self.workspace.writing((LOCK, stored_settings.LOCK)) as db:
            latest = self._cursors(db)["orders"]
            if latest and latest != before["orders"] and latest.fetched_at > self.started:
                return {}  # A sync that began later has finished first.
            stored_settings.remember_shop(db, self.profile.settings)
            storing = Storing(self.workspace, db, self.connector.name, self.started)
            try:
                with db.begin_nested():
                    counts["products"] = storing.products(products)
            except CarlError as error:  # A withdrawn consent must arrive despite a refused catalogue.
                refusal = error
            counts |= storing.customers_and_orders(customers, orders)
            cursors.save(db, self.connector.name, "customers", self._advanced(before["customers"], customers))
            cursors.save(db, self.connector.name, "orders", self._advanced(before["orders"], orders))
        write_back(self.workspace, self.connector)
        if refusal:
            raise refusal
        return counts

    @property
    def _fingerprint(self) -> str:
        return digest(f"{self.profile.view} {self.workspace.settings.shop.timezone}")

    def _cursors(self, db: Connection) -> dict[Kind, Cursor | None]:
        return {kind: cursors.find(db, self.connector.name, kind) for kind in _LIST_EVERY}

    def _since(self, kind: Kind, cursor: Cursor | None) -> datetime | None:
        """None if a full list is due."""
        if not (cursor and cursor.latest_change and cursor.fingerprint == self._fingerprint):
            return None
        if not cursor.listed_at <= self.started < cursor.listed_at + _LIST_EVERY[kind]:
            return None
        return cursor.latest_change - timedelta(hours=self.workspace.settings.sync.overlap_hours)

    def _advanced(self, cursor: Cursor | None, fetched: Customers | Orders) -> Cursor:
        if fetched.whole or cursor is None:
            cursor = Cursor(self._fingerprint, None, self.started, self.started)
        seen = max(filter(None, [cursor.latest_change, fetched.latest_change]), default=None)
        # A record that changed late in the fetch must not hide an earlier change to one that had been read by then.
        return Cursor(self._fingerprint, seen and min(seen, self.started), self.started, cursor.listed_at)
