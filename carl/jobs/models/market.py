"""Load the market. Nothing here needs XGBoost, which is slow to import."""

from collections.abc import Callable
from datetime import date, timedelta

from sqlalchemy import Connection

from carl.core import progress
from carl.core.frames import Catalogue, Sales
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


def load_market_with_turnover(workspace: Workspace, day: date, catalogue: Catalogue, daily_for: timedelta) -> Market:
    """It takes a pass over all orders, so its count is kept too."""
    counted = _count_and_keep(workspace, day, lambda db: sales.sales(db, day - daily_for, day))
    return Market(day, catalogue, sales.of_products(counted, catalogue.products.index))


def keep_sales(workspace: Workspace, day: date) -> None:
    _count_and_keep(workspace, day, lambda db: sales.counts(db, day - LOOKBACK, day))


def _count_and_keep(workspace: Workspace, day: date, count: Callable[[Connection], Sales]) -> Sales:
    """Store the count for later commands, unless an import has changed any orders meanwhile."""
    progress.step("Counting the shop's sales")
    with workspace.reading() as db:
        version, counted = sources.version(db, "orders"), count(db)
    with workspace.writing(IMPORT_LOCK) as db:
        if sources.version(db, "orders") == version:
            kept_sales.keep(db, counted, day - LOOKBACK, day)
    return counted
