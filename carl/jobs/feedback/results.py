"""Gather the report's figures. Histories and mails' contents are read a block at a time."""

from datetime import date, timedelta

import pandas as pd
from sqlalchemy import Connection

from carl.core import progress
from carl.jobs.campaign.plan import outlook
from carl.jobs.campaign.send import data_problem
from carl.jobs.workspace import Workspace
from carl.plan.wording import phrase
from carl.report import credit, tables
from carl.report.tables import Report, Row
from carl.store import history, results
from carl.store.imports.sources import refreshed


def gather(workspace: Workspace) -> Report:
    today = workspace.today()
    due, reasons = tables.ahead(outlook(workspace, today), phrase, today)
    with workspace.reading() as db:
        zone = workspace.settings.shop.timezone
        refreshed_on = {kind: moment.astimezone(zone).date() for kind, moment in refreshed(db).items()}
        # A window is closed only once all of its orders can have been imported.
        return _past(workspace, db, known_until=min(today, refreshed_on.get("orders", today))) | {
            "due": due,
            "reasons": reasons,
            "freshness": tables.freshness(refreshed_on, today),
            "models": tables.models(results.latest_models(db, today), today),
        }


def _past(workspace: Workspace, db: Connection, known_until: date) -> Report:
    settings, today = workspace.settings, workspace.today()
    since, window = today - timedelta(settings.report.period_days), timedelta(settings.report.window_days)
    clicks, families = results.clicks(db, since), results.families(db)
    clicks["clicked_at"] = clicks["clicked_at"].dt.tz_convert(settings.shop.timezone).dt.tz_localize(None)
    tracked = settings.links.track_clicks or not clicks.empty
    mails, bought = _responses(db, clicks, since, today, window)
    mails = tables.outcomes(mails, clicks, results.notices(db, since), last_closed=known_until - window)
    items = _items(db, mails["arm"], clicks, bought, families)
    progress.step("Comparing the arms")
    return {
        "about": [_about(workspace, mails["planned_on"].min().date() if len(mails) else since, tracked)],
        "lift": tables.lifts(mails),
        "arms": tables.arms(mails, tracked),
        "weeks": tables.weeks(mails, today),
        "sections": tables.sections(items),
        "products": tables.top_products(items, families),
        "health": tables.health(mails, today),
        "states": tables.states(mails),
    }


def _about(workspace: Workspace, since: date, tracked: bool) -> Row:
    return {
        "shop": workspace.settings.shop.name,
        "note": workspace.settings.report.note,
        "since": since,
        "until": workspace.today(),
        "window_days": workspace.settings.report.window_days,
        "currency": workspace.settings.shop.currency,
        "clicks_tracked": tracked,
        "mails_wait_because": data_problem(workspace),
    }


def _responses(
    db: Connection, clicks: pd.DataFrame, since: date, today: date, window: timedelta
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mails with their orders, revenue and sessions, and the purchases that followed a click."""
    customer_ids, tomorrow = results.reached_customers(db, since), today + timedelta(days=1)
    sums, bought = [], []
    for number, block in enumerate(history.blocks(customer_ids)):
        progress.step(f"Crediting orders to mails: {number * history.BLOCK:,} of {len(customer_ids):,} customers")
        reach = results.reach(db, block, since)
        clicked = reach.merge(clicks, on="mail_id")
        purchases = credit.net_purchases(results.lines(db, block, since, tomorrow))
        converted = credit.after_a_click(purchases, clicked, window)
        events = history.events(db, clicked["customer_id"].unique().tolist(), since, tomorrow)
        parts = [
            credit.totals(credit.after_falling_due(purchases, reach, window)),
            credit.totals(converted).add_prefix("click_"),
            credit.sessions(clicked, events),
        ]
        sums.append(pd.concat(parts, axis="columns").astype(float))
        bought.append(converted[["mail_id", "product_id", "revenue"]])
    mails, total = results.mails(db, since), pd.concat(sums).groupby(level=0).sum()
    return mails.join(total.reindex(mails.index, fill_value=0)), pd.concat(bought)


def _items(
    db: Connection, arm_of: pd.Series, clicks: pd.DataFrame, bought: pd.DataFrame, families: pd.DataFrame
) -> pd.DataFrame:
    sums = pd.DataFrame()
    for start in range(0, max(len(arm_of), 1), history.BLOCK):
        progress.step(f"Counting products: {start:,} of {len(arm_of):,} mails")
        arms = arm_of.iloc[start : start + history.BLOCK]
        first, last = (int(arms.index[0]), int(arms.index[-1])) if len(arms) else (0, 0)
        clicked, sold = (rows[rows["mail_id"].between(first, last)] for rows in (clicks, bought))
        found = tables.item_sums(results.items(db, first, last), clicked, sold, arms, families)
        sums = pd.concat([sums, found]).groupby(level=found.index.names).sum() if start else found
    return sums
