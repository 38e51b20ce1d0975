from collections import Counter

import pytest

from carl.plan.arms import arm
from carl.settings.campaign import ExperimentSettings

ADDRESSES = [f"c{number}@example.com" for number in range(10_000)]


def test_arms_follow_their_shares():
    found = Counter(arm(address, ExperimentSettings(holdout=0.1, newsletter=0.25)) for address in ADDRESSES)
    assert found == pytest.approx({"holdout": 1000, "newsletter": 2500, "carl": 6500}, abs=120)
    assert {arm(address, ExperimentSettings()) for address in ADDRESSES} == {"carl"}


def test_a_larger_holdout_takes_only_from_carls_arm():
    before, after = ExperimentSettings(holdout=0.1, newsletter=0.2), ExperimentSettings(holdout=0.3, newsletter=0.2)
    moves = {(arm(address, before), arm(address, after)) for address in ADDRESSES}
    assert {move for move in moves if move[0] != move[1]} == {("carl", "holdout")}
