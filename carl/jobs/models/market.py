"""Load the market. Nothing here needs XGBoost, which is slow to import."""

from datetime import date, timedelta

from carl.core import progress
from carl.core.frames import Catalogue
from carl.jobs.workspace import Workspace
from carl.recommend.market import Market
from carl.recommend.seasons import LOOKBACK
from carl.store import kept_sales, sales
from carl.store.imports import sources
from carl.store.imports.staging import LOCK as IMPORT_LOCK


def load_market(workspace: Workspace, day: date, catalogue: Catalogue, daily_for: timedelta = LOOKBACK) -> Market:
    """The market, with orders and buyers by the day for so long."""
    progress.step("Reading the shop's sales")
    with workspace.reading() as db:
        counted = sales.counts(db, day - daily_for, day)
    return Market(day, catalogue, sales.of_products(counted, catalogue.products.index))


def keep_sales(workspace: Workspace, day: date) -> None:
    """Store the count for later commands, unless an import has changed any orders meanwhile."""
    progress.step("Counting the shop's sales")
    with workspace.reading() as db:
        version, counted = sources.version(db, "orders"), sales.counts(db, day - LOOKBACK, day)
    with workspace.writing(IMPORT_LOCK) as db:
        if sources.version(db, "orders") == version:
            kept_sales.keep(db, counted, day - LOOKBACK, day)
