"""Load the market. Nothing here needs XGBoost, which is slow to import."""

from datetime import date, timedelta

from carl.core import progress
from carl.core.frames import Catalogue
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.workspace import Workspace
from carl.recommend.market import Market
from carl.store.sales import sales


def load_market(
    workspace: Workspace, day: date, catalogue: Catalogue, daily_for: timedelta, first_buyers: bool = False
) -> Market:
    """The market, with sales by the day for so long."""
    progress.step("Reading the shop's sales")
    with workspace.reading() as db:
        return Market(day, catalogue, sales(db, catalogue.products.index, day - daily_for, day, first_buyers))


def count_new(workspace: Workspace, day: date) -> int:
    """The new products in stock. Variants of one parent count once."""
    return len(load_market(workspace, day, load_catalogue(workspace, day), timedelta()).new_families)
