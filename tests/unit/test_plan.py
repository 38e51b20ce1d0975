from collections import Counter

import pandas as pd
import pytest

from carl.plan.arms import arm
from carl.plan.content import contents
from carl.settings.campaign import ExperimentSettings

ADDRESSES = [f"c{number}@example.com" for number in range(10_000)]


def ranked(*product_ids, **columns):
    listed = {"customer_id": "a", "rank": range(1, len(product_ids) + 1), "product_id": list(product_ids)}
    return pd.DataFrame(listed | columns).iloc[::-1]


def shown(new, reminders, popular):
    families = pd.Series({name: name[0] for listed in (new, reminders, popular) for name in listed["product_id"]})
    [items] = contents({"new": new, "reminder": reminders, "popular": popular}, families).values()
    assert [item.slot for item in items] == list(range(len(items)))
    return [f"{item.section} {item.product_id}" for item in items]


def test_popular_products_fill_a_short_list_and_a_family_shows_once():
    new = ranked("a1", "b1", because_of="z", surely_new=[True, False])
    assert shown(new, ranked("a2", "c1"), ranked("c2", "b1", "d1", "e1", "f1")) == [
        "new a1",
        "suggested b1",
        "popular d1",
        "popular e1",
        "reminder c1",
    ]


def test_a_full_mail_has_four_and_four():
    items = shown(ranked(*"abcd", because_of="z", surely_new=True), ranked(*"aefghi"), ranked(*"xy"))
    assert items == [f"new {name}" for name in "abcd"] + [f"reminder {name}" for name in "efgh"]


def test_arms_follow_their_shares():
    found = Counter(arm(address, ExperimentSettings(holdout=0.1, newsletter=0.25)) for address in ADDRESSES)
    assert found == pytest.approx({"holdout": 1000, "newsletter": 2500, "carl": 6500}, abs=120)
    assert {arm(address, ExperimentSettings()) for address in ADDRESSES} == {"carl"}


def test_a_larger_holdout_takes_only_from_carls_arm():
    before, after = ExperimentSettings(holdout=0.1, newsletter=0.2), ExperimentSettings(holdout=0.3, newsletter=0.2)
    moves = {(arm(address, before), arm(address, after)) for address in ADDRESSES}
    assert {move for move in moves if move[0] != move[1]} == {("carl", "holdout")}
