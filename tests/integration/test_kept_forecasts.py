"""A day's run makes only those forecasts again that may have changed."""

from datetime import date

from carl.jobs.campaign.plan import maybe_due, plan
from carl.jobs.campaign.planner import Planner
from carl.jobs.campaign.scope import EVERYONE
from carl.jobs.ingest.importing import import_file
from tests.integration.test_planning import DUE, on, open_shop
from tests.support.shop import configured

EARLIER = "2026-05-10"


def unforecast(workspace):
    return maybe_due(Planner(workspace, workspace.today()), EVERYONE)


def load(workspace, kind, text):
    (file := workspace.home / f"{kind}.csv").write_text(text)
    import_file(workspace, kind, file)


def test_a_customer_is_looked_at_again_on_their_day(workspace):
    shop = open_shop(workspace, "a", "b", day=EARLIER)
    assert (unforecast(shop), plan(shop)["due"], unforecast(shop)) == (["a", "b"], 0, [])
    assert unforecast(on(shop, "2026-05-17")) == []
    assert plan(on(shop, DUE))["queued"] == 2


def test_a_late_order_line_brings_only_its_customer_back(workspace):
    shop = open_shop(workspace, "a", "b", day=EARLIER)
    plan(shop)
    load(shop, "orders", "order_id,customer_id,product_id,quantity,ordered_at\nlate,a,cup,1,2025-11-20\n")
    assert unforecast(shop) == ["a"]


def test_orders_that_find_their_customer_bring_them_back(workspace):
    shop = open_shop(workspace, "a", "b", day=EARLIER)
    load(shop, "orders", "order_id,email,product_id,quantity,ordered_at\nlate,new@example.com,cup,1,2025-11-20\n")
    plan(shop)
    load(shop, "customers", "customer_id,email,consent\na,new@example.com,yes\n")
    assert unforecast(shop) == ["a"]


def test_an_order_of_today_counts_tomorrow(workspace):
    shop = open_shop(workspace, "a", "b", day=EARLIER)
    load(shop, "orders", f"order_id,customer_id,product_id,quantity,ordered_at\nnow,a,cup,1,{EARLIER} 07:00\n")
    plan(shop)
    assert unforecast(on(shop, "2026-05-11")) == ["a"]


def test_other_settings_make_every_forecast_again(workspace):
    shop = open_shop(workspace, "a", day=EARLIER)
    plan(shop)
    assert plan(configured(shop, timing={"strategy": "period", "lead_days": 25}))["queued"] == 1


def test_a_look_far_ahead_costs_nobody_their_mail(workspace):
    shop = open_shop(workspace, "a", day=EARLIER)
    plan(shop, date(2026, 6, 2))
    assert plan(on(shop, DUE))["queued"] == 1
