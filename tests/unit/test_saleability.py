from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest

from carl.evaluate.saleability import accuracy, kappa
from carl.learning.models import stored_form
from carl.recommend import saleability, seasons
from tests.support.market import DAY, ago, market

SHARE = 0.005
LEARNER = saleability.SaleabilityLearner(SHARE)
SKIS, BALLS = [f"ski{number}" for number in range(20)], [f"ball{number}" for number in range(20)]
UNSOLD = {f"new {kind}": {"kind": kind, "launched_on": ago(0)} for kind in ("ski", "ball", "plain")}
PRODUCTS = {name: {"kind": name.rstrip("0123456789")} for name in [*SKIS, *BALLS, *(f"plain{n}" for n in range(40))]}


@cache
def seasonal_shop(days=800):
    """Skis sell from November to April, and balls in the other months."""
    rng, sales = np.random.default_rng(0), []
    for day in map(ago, range(1, days, 4)):
        in_season = BALLS if 5 <= day.month <= 10 else SKIS
        sales += [(name, day, sold) for name in PRODUCTS if (sold := rng.poisson(3 if name in in_season else 0.5))]
    return market(PRODUCTS | UNSOLD, sales)


@cache
def model(days_ago=0):
    return stored_form(LEARNER, LEARNER.train(seasonal_shop().on(ago(days_ago)), None), ago(days_ago))


def chances(shop):
    return pd.Series(saleability.saleability(shop, LEARNER.load(model()), SHARE), shop.families)


@pytest.mark.parametrize(("day", "order"), [(DAY, ["ski", "ball"]), (date(2026, 7, 1), ["ball", "ski"])])
def test_products_that_never_sold_are_ranked_by_features_and_season(day, order):
    fresh = {name: row | {"launched_on": day} for name, row in UNSOLD.items()}
    found = chances(market(fresh, day=day))
    assert found[f"new {order[0]}"] > 0.5 > max(found[f"new {order[1]}"], found["new plain"])


def test_recent_sales_are_taken_on_the_day_of_scoring():
    twins = {name: {"kind": "ski", "launched_on": ago(100)} for name in ("rising", "fading")}
    sales = [("rising", ago(2), 30), ("fading", ago(80), 30), *((name, ago(2), 5) for name in PRODUCTS)]
    found = chances(market(PRODUCTS | twins, sales))
    assert found["rising"] > found["fading"]


def test_a_model_copes_with_features_that_have_changed_since():
    found = chances(market({"a": {"kind": 3.5, "weight": 1}, "b": {"kind": 4.5, "weight": 2}}))
    assert 0 < found["a"] == found["b"] < 1


def test_it_is_stored_with_its_window_and_figures_and_is_due_in_a_year():
    assert (model().window_start, model().due_on) == (seasonal_shop().opened_on, DAY + timedelta(365))
    assert model().metrics["accuracy"] > 0.85
    assert model().metrics["kappa"] > 0.6


def test_it_learns_from_three_years_at_most_and_monthly_until_there_is_one():
    assert LEARNER.train(seasonal_shop(1300), None).window_start == ago(3 * 365)
    assert LEARNER.train(seasonal_shop(200), None).due_on == DAY + timedelta(30)


def test_too_little_history_trains_nothing():
    assert LEARNER.train(seasonal_shop(30), None) is None
    assert LEARNER.train(market(PRODUCTS), None) is None


def test_the_current_model_is_a_rival_only_on_seasons_that_it_has_not_seen():
    assert LEARNER.train(seasonal_shop(), model()).rival_score is None
    assert LEARNER.train(seasonal_shop(), model(30)).rival_score > 0.8
    earlier, later = seasons.split_by_time(seasons.examples(seasonal_shop(), SHARE), ago(60))
    assert later.rows["day"].min() >= pd.Timestamp(ago(60))
    assert earlier.rows["day"].max() + seasons.SEASON <= later.rows["day"].min()


def test_one_bulk_order_does_not_make_a_success():
    shop = seasonal_shop()
    bulk = (shop.sales["product_id"] == "plain0") & (shop.sales["day"] > pd.Timestamp(ago(28)))
    assert bulk.any()
    found = seasons.examples(
        replace(shop, sales=shop.sales.assign(turnover=shop.sales["turnover"].mask(bulk, 1e6))), SHARE
    )
    assert not found[found.rows["family"] == shop.families.get_loc("plain0")].success[-1]


def test_a_near_miss_counts_in_part_and_reorders_do_not_count():
    sales = [
        (name, ago(days), orders)
        for days in range(1, 120, 7)
        for name, orders in zip(PRODUCTS, range(1, 81), strict=True)
    ]
    shop = market(PRODUCTS, sales)
    loyal = shop.sales["product_id"] == "plain39"
    found = seasons.examples(
        replace(shop, sales=shop.sales.assign(first_buyers=shop.sales["buyers"].mask(loyal, 0))), SHARE
    )
    reach = pd.Series(found.reach, shop.families[found.rows["family"]]).groupby(level=0).last()
    # The threshold lies at 59.25 orders a week, which the top quarter passes.
    assert reach[["ball9", "plain38", "plain39"]].tolist() == pytest.approx([30 / 89.25, 79 / 138.25, 0])


def test_accuracy_and_kappa_by_hand():
    # 20 true and 10 false successes, 5 missed, 65 true failures: chance agrees on 0.25·0.3 + 0.75·0.7 = 0.6.
    sums = pd.DataFrame([{"rows": 100, "success": 25, "called": 30, "right": 85}])
    assert (accuracy(sums)[0], kappa(sums)[0]) == pytest.approx((0.85, (0.85 - 0.6) / 0.4))
