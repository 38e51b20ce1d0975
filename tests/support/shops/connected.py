"""Connect a workspace to a stand-in, and sync it."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from carl.connectors import http
from carl.jobs.ingest.sync import sync
from carl.jobs.workspace import open_workspace
from carl.store import suppressions
from tests.support.imports import stored

START = datetime(2026, 5, 18, 6, tzinfo=UTC)


class Connected:
    """A workspace whose clock moves a minute with each step. Its pauses pass on the stand-in's clock alone."""

    def __init__(self, workspace, shop):
        self.shop, self.now, self.pauses = shop, START, []
        self._workspace = replace(workspace, now=lambda: self.now)

    @property
    def workspace(self):
        return self._workspace.refreshed()

    def sync(self, everything=False, **later):
        self.now += timedelta(minutes=1) + timedelta(**later)
        self.shop.requests.clear()
        return sync(self.workspace, everything=everything)

    def stored(self, table, *columns):
        return stored(self._workspace, table, *columns)

    def consenting(self):
        return [one for one, consent in self.stored("customers", "customer_id", "consent") if consent]

    def purchases(self, *columns):
        lines = self.stored("order_lines", "cancelled", *(columns or ["order_id"]))
        return [tuple(line) for cancelled, *line in lines if not cancelled]

    def suppress(self, address, cause):
        self.now += timedelta(minutes=1)
        with self._workspace.writing() as db:
            suppressions.add(db, [address], cause, self.now)

    def lift(self, address, cause):
        with self._workspace.writing() as db:
            suppressions.lift(db, address, cause)

    def pause(self, seconds):
        self.pauses.append(seconds)
        self.shop.wait(seconds)


@contextmanager
def connected(workspace, shop, /, **groups):
    """`shop` is running. `groups` are further settings, or other ones for `sync`."""
    with open_workspace(workspace.home, {**workspace.overrides, "sync": shop.settings(), **groups}) as opened:
        carl = Connected(opened, shop)
        with patch.object(http, "pause", carl.pause):
            yield carl


def on_request(number, action, matching=lambda request: True):
    """An `interfere` that acts on the matching request with this number, counted from 1, and on no other."""
    seen = []

    def interfere(request):
        if matching(request):
            seen.append(request)
            return action() if len(seen) == number else None
        return None

    return interfere
