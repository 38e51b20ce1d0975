"""Gather the report's figures. Histories and mails' contents are read a block at a time."""

from datetime import date, timedelta
from functools import partial

import pandas as pd
from sqlalchemy import Connection

from carl.core import progress
from carl.core.delivery import State
from carl.core.reasons import Reason
from carl.jobs.campaign.hold import HoldKind, data_problem, hold
from carl.jobs.campaign.plan import outlook
from carl.jobs.workspace import Workspace
from carl.plan.calendar import SendingDays
from carl.plan.wording import phrase
from carl.report import credit, participants, tables, trouble, variant
from carl.report.tables import Report, Row
from carl.store import history, queue, results
from carl.store.imports.sources import refreshed


def gather(workspace: Workspace) -> Report:
    settings, today = workspace.settings, workspace.today()
    since, days = today - timedelta(settings.report.period_days), SendingDays(settings.calendar)
    overdue_on = days.open_before(days.open_before(today))  # A mail of that day has missed two runs.
    ahead = tables.ahead(outlook(workspace, today), partial(phrase, timing=settings.timing), today, overdue_on)
    with workspace.reading() as db:
        refreshed_on = {
            kind: moment.astimezone(settings.shop.timezone).date() for kind, moment in refreshed(db).items()
        }
        # A window is closed only once all of its orders can have been imported.
        past = _past(workspace, db, since, min(today, refreshed_on.get("orders", today)), ahead.mailable)
        troubles = [
            *_held(workspace, db),
            *trouble.idle(results.last_planned_on(db), ahead.overdue, today),
            *trouble.undelivered(_deliveries(workspace, db, since), today, overdue_on, settings.report.period_days),
            *trouble.over_limit(past["health"], tables.HEALTH_DAYS),
        ]
        models = results.latest_models(db, today)
    return {
        "trouble": troubles,
        **past,
        "due": ahead.due,
        "reasons": ahead.reasons,
        "freshness": tables.freshness(refreshed_on, today),
        "models": tables.models(models, today),
    }


def _held(workspace: Workspace, db: Connection) -> list[Row]:
    """A closed day is as the shop wants it, and so is rehearsing."""
    found = hold(workspace)
    if not found or found.kind in (HoldKind.NO_RELAY, HoldKind.CLOSED_DAY):
        return []
    days = (workspace.now() - found.since).days if found.since else None
    return [trouble.row(trouble.Trouble.HELD, queue.count_waiting(db), days=days, cause=found.sentence)]


def _deliveries(workspace: Workspace, db: Connection, since: date) -> pd.DataFrame:
    counts = results.deliveries(db, since, workspace.today(), too_late=phrase(Reason.TOO_LATE))
    unapproved = (counts["state"] == State.QUEUED) & ~counts["approved"] & workspace.settings.mail.approval
    return counts.assign(reason=counts["reason"].mask(unapproved, "waiting for approval"))


def _past(workspace: Workspace, db: Connection, since: date, known_until: date, customers: int) -> Report:
    settings, today = workspace.settings, workspace.today()
    window, families = timedelta(settings.report.window_days), results.families(db)
    currency, others = tables.currencies(results.currencies(db, since), settings.shop.currency)
    clicks, mails = results.clicks(db, since), results.mails(db, since)
    clicks["clicked_at"] = clicks["clicked_at"].dt.tz_convert(settings.shop.timezone).dt.tz_localize(None)
    tracked = settings.links.track_clicks or not clicks.empty
    enrolled = participants.enrol(mails, since, known_until, window)
    mails = mails[mails["planned_on"] >= pd.Timestamp(since)]
    responses, spending, bought = _credit(db, clicks, enrolled, since, today, window, currency)
    mails, enrolled = _with_sums(mails, responses), _with_sums(enrolled, spending)
    mails = tables.outcomes(mails, clicks, results.notices(db, since), last_closed=known_until - window)
    items = _items(db, mails["arm"], clicks, bought, families)
    progress.step("Comparing the arms")
    responded = tables.variant_responses(enrolled, mails, tracked)
    about = {
        "shop": settings.shop.name,
        "note": settings.report.note,
        "since": mails["planned_on"].min().date() if len(mails) else since,
        "until": today,
        "window_days": settings.report.window_days,
        "currency": currency,
        "clicks_tracked": tracked,
        "mails_wait_because": data_problem(workspace),
        "customers": customers,
        "variant": variant.differences(settings) if responded else None,
    }
    return {
        "about": [about],
        "lift": tables.lifts(enrolled, customers),
        "variant": responded,
        "arms": tables.arms(mails, tracked),
        "weeks": tables.weeks(mails, today),
        "sections": tables.sections(items),
        "products": tables.top_products(items, families),
        "health": tables.health(mails, today),
        "states": tables.states(mails),
        "other_currencies": others,
    }


def _credit(
    db: Connection,
    clicks: pd.DataFrame,
    enrolled: pd.DataFrame,
    since: date,
    today: date,
    window: timedelta,
    currency: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """What followed each mail, what each participant spent, and the purchases that followed a click."""
    first = min(since, enrolled["planned_on"].min().date()) if len(enrolled) else since
    customer_ids, tomorrow = results.reached_customers(db, first), today + timedelta(days=1)
    periods, responses, spending, bought = enrolled[["first_due_on", "opens", "closes"]], [], [], []
    for number, block in enumerate(history.blocks(customer_ids)):
        progress.step(f"Crediting orders to mails: {number * history.BLOCK:,} of {len(customer_ids):,} customers")
        reach = results.reach(db, block, first)
        clicked = reach.merge(clicks, on="mail_id")
        purchases = credit.net_purchases(results.lines(db, block, since, tomorrow, currency))
        converted = credit.after_a_click(purchases, clicked, window)
        events = history.events(db, clicked["customer_id"].unique().tolist(), since, tomorrow)
        parts = [
            credit.totals(credit.after_falling_due(purchases, reach, window)),
            credit.totals(converted).add_prefix("click_"),
            credit.sessions(clicked, events),
        ]
        responses.append(pd.concat(parts, axis="columns").astype(float))
        bought.append(converted[["mail_id", "product_id", "revenue"]])
        # A look-up, because a join would go through all participants again for each block.
        taking_part = reach.join(periods.reindex(reach["mail_id"]).set_axis(reach.index)).dropna()
        earlier = _earlier_orders(db, taking_part, today, currency)
        spending.append(participants.spending(taking_part, purchases, earlier))
    return pd.concat(responses), pd.concat(spending), pd.concat(bought)


def _earlier_orders(db: Connection, taking_part: pd.DataFrame, today: date, currency: str | None) -> pd.DataFrame:
    first, last = taking_part["first_due_on"].agg(["min", "max"]).dt.date if len(taking_part) else (today, today)
    customer_ids = taking_part["customer_id"].unique().tolist()
    return results.orders(db, customer_ids, first - participants.LOOK_BACK, last, currency)


def _with_sums(rows: pd.DataFrame, figures: pd.DataFrame) -> pd.DataFrame:
    """Records that share an address may lie in different blocks, so a mail can have several rows of figures."""
    return rows.join(figures.groupby(level=0).sum().reindex(rows.index, fill_value=0))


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
