"""Record browsing that the shop's back end or a product page reports."""

from typing import Any

from carl.jobs.ingest.tables import Import
from carl.jobs.workspace import Workspace
from carl.shop.columns import match_columns
from carl.shop.text import from_records
from carl.store.imports import events, sources
from carl.store.imports.sources import Extent, Origin
from carl.store.imports.staging import LOCK


def record_events(workspace: Workspace, records: list[Any]) -> int:
    """How many were new. The batch is checked and merged as a file is: all of it, or nothing."""
    if not records:
        return 0
    table = match_columns(from_records("The batch", lambda: records), "events")
    with workspace.writing(LOCK) as db:
        added = Import(
            workspace, db, "events", table, Origin.at("batch", workspace.now(), live=True), Extent.PART
        ).run()["added"]
        sources.refresh(db, "events", workspace.now(), fresh=added > 0, changed=False)
    return added


def record_view(workspace: Workspace, customer_id: str, product_id: str) -> None:
    """At Carl's own time, to the second: a browser's clock is not to be trusted."""
    now = workspace.now()
    occurred_at = now.astimezone(workspace.settings.shop.timezone).replace(tzinfo=None, microsecond=0)
    with workspace.writing() as db:
        added = events.add_view(db, customer_id, product_id, occurred_at)
        sources.refresh(db, "events", now, fresh=added, changed=added)
