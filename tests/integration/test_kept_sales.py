"""Sales that are counted on from an earlier run equal those that are counted afresh."""

from datetime import date, timedelta

import pandas as pd
import pytest

from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.market import keep_sales, load_market, load_market_with_turnover
from carl.jobs.operations.privacy import forget_customer
from carl.recommend.seasons import LOOKBACK
from carl.store import kept_sales
from carl.store.connectors import orders
from carl.store.tables import models
from tests.integration.test_kept_forecasts import load
from tests.support.shop import add_customers, add_products, at

KEPT_ON = date(2026, 5, 10)
HEADER = "order_id,customer_id,product_id,quantity,ordered_at\n"


def ago(days):
    return KEPT_ON - timedelta(days)


@pytest.fixture
def shop(workspace):
    shop = at(workspace, f"{KEPT_ON} 08:00")
    add_products(shop, {"product_id": "cup"}, {"product_id": "pin"})
    add_customers(shop, {"customer_id": "anna"})
    lines = [("old", "cup", 400), ("edge", "cup", 55), ("early", "hat", 20), ("last", "pin", 10), ("today", "cup", 0)]
    load(shop, "orders", HEADER + "".join(f"{order},anna,{what},1,{ago(days)}\n" for order, what, days in lines))
    keep_sales(shop, KEPT_ON)
    return shop


def cancel(shop):
    with shop.writing() as db:
        orders.cancel(db, "shopify", ["last"])


def figures(shop, day):
    market = load_market(shop, day, load_catalogue(shop, day))
    found = {"first": market.first_sold, "ever": market.sold_by_product("orders", market.opened_on, day)}
    spans = ((measure, days) for measure in ("orders", "buyers") for days in (3, 14, LOOKBACK.days))
    return pd.DataFrame(found | {f"{m} {d}": market.sold_by_product(m, day - timedelta(d), day) for m, d in spans})


# Each change, and the first day that it leaves to be counted again. None stands for all.
CHANGES = {
    "nothing": (lambda shop: None, KEPT_ON),
    "the same again": (lambda shop: load(shop, "orders", f"{HEADER}old,anna,cup,1,{ago(400)}\n"), KEPT_ON),
    "a late line": (lambda shop: load(shop, "orders", f"{HEADER}late,anna,pin,1,{ago(3)}\n"), ago(3)),
    "a line moves": (lambda shop: load(shop, "orders", f"{HEADER}last,anna,pin,1,{ago(2)}\n"), ago(10)),
    "an old line": (lambda shop: load(shop, "orders", f"{HEADER}older,anna,pin,1,{ago(500)}\n"), None),
    "an old return": (lambda shop: load(shop, "orders", f"{HEADER}old,anna,cup,-1,{ago(390)}\n"), KEPT_ON),
    "a product comes late": (lambda shop: add_products(shop, {"product_id": "hat"}), KEPT_ON),
    "a cancellation": (cancel, ago(10)),
    "a buyer is forgotten": (lambda shop: forget_customer(shop, "anna"), None),
}


@pytest.mark.parametrize(("change", "counted_from"), CHANGES.values(), ids=CHANGES)
def test_only_the_days_since_a_change_are_counted_again(shop, change, counted_from):
    change(shop)
    days = [KEPT_ON + timedelta(ahead) for ahead in (-5, 0, 1, 100)]
    with shop.reading() as db:
        kept = kept_sales.find(db, KEPT_ON - LOOKBACK, KEPT_ON)
    assert (kept and kept.before) == counted_from
    counted_on = [figures(shop, day) for day in days]
    keep_sales(shop, days[2])
    counted_on.append(figures(shop, days[2]))
    with shop.writing() as db:
        db.execute(models.kept_sales.delete())
    for day, found in zip([*days, days[2]], counted_on, strict=True):
        pd.testing.assert_frame_equal(found, figures(shop, day))


def test_the_pass_for_saleability_keeps_the_same_count(shop):
    day = KEPT_ON + timedelta(1)
    expected = figures(shop, day)
    load_market_with_turnover(shop, day, load_catalogue(shop, day), timedelta(500))
    with shop.reading() as db:
        assert kept_sales.find(db, day - LOOKBACK, day).before == day
    pd.testing.assert_frame_equal(figures(shop, day), expected)


def test_a_line_that_finds_its_product_is_counted_for_it(shop):
    load(shop, "orders", f"{HEADER.strip()},line_name\nnamed,anna,sku-7,1,{ago(5)},Blue vase\n")
    keep_sales(shop, KEPT_ON)
    load(shop, "products", "product_id,title,url\nvase,Blue vase,https://shop.example/vase\n")
    assert figures(shop, KEPT_ON).loc["vase", "orders 14"] == 1


def test_a_shop_without_orders_keeps_an_empty_count(workspace):
    add_products(workspace, {"product_id": "cup"})
    keep_sales(workspace, KEPT_ON)
    assert figures(workspace, KEPT_ON + timedelta(1))["ever"].tolist() == [0]
