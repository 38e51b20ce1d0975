from dataclasses import replace

import pandas as pd
import pytest
from scipy import stats

from carl.core.records import Arm
from carl.report.lift import Conclusion, lift
from tests.support.experiment import TRIALS, Trial, outcomes, simulate

RUNS = 40  # For each trial. The manual's table has 1,000.


def assigned(*groups):
    """Groups are (arm, holdout share, customers, buyers). Every customer has an address of their own."""
    rows = [(arm, share, int(n < buyers)) for arm, share, customers, buyers in groups for n in range(customers)]
    mails = pd.DataFrame(rows, columns=["arm", "holdout_share", "orders"])
    return mails.assign(person=mails.index, newsletter_share=0.0, planned_on=0, closed=True)


def orders(mails):
    return lift(mails, Arm.CARL, Arm.HOLDOUT, "orders")


def test_with_no_effect_a_lift_is_claimed_in_at_most_one_run_in_twenty():
    claims = [outcomes(trial, 0, RUNS).groupby("run")["claimed"].any() for trial in TRIALS.values()]
    assert pd.concat(claims).mean() <= 0.05


def test_the_interval_covers_a_planted_effect_nineteen_times_in_twenty():
    covered = pd.concat(outcomes(trial, 0.2, RUNS) for trial in TRIALS.values()).groupby("measure")["covered"]
    assert covered.count().min() > 0.95 * RUNS * len(TRIALS)
    assert covered.mean().between(0.93, 0.99).all()


def test_equal_arms_give_students_interval():
    mails = assigned(("carl", 0.5, 400, 200), ("holdout", 0.5, 400, 160))
    low, high = stats.ttest_ind(mails["orders"][:400], mails["orders"][400:]).confidence_interval()
    found = orders(mails)
    assert (found.verdict, found.extra, found.rate, found.rate_against) == (Conclusion.MORE, 40, 0.5, 0.4)
    assert (found.low, found.high) == pytest.approx((400 * low, 400 * high), abs=0.1)


def test_a_change_of_shares_does_not_pass_a_season_off_as_a_lift():
    low_season = ("carl", 0.5, 500, 50), ("holdout", 0.5, 500, 50)
    high_season = ("carl", 0.1, 900, 540), ("holdout", 0.1, 100, 60)
    found = orders(assigned(*low_season, *high_season, ("carl", 0.0, 5000, 4000)))
    assert (found.extra, found.compared, found.compared_with) == (0, 1400, 600)


def test_repeating_every_address_adds_no_certainty():
    mails = assigned(("carl", 0.5, 400, 200), ("holdout", 0.5, 400, 190))
    assert orders(pd.concat([mails] * 5, ignore_index=True)).low == pytest.approx(5 * orders(mails).low, rel=0.01)


def test_open_windows_do_not_count():
    mails = assigned(("carl", 0.5, 400, 200), ("holdout", 0.5, 400, 160))
    young = assigned(("carl", 0.5, 300, 0), ("holdout", 0.5, 100, 0)).assign(closed=False)
    assert orders(pd.concat([mails, young], ignore_index=True)) == orders(mails)


@pytest.mark.parametrize(
    ("size", "mailed", "held_out", "verdict"),
    [(400, 120, 200, Conclusion.LESS), (9000, 4500, 4480, Conclusion.ALIKE), (400, 200, 190, Conclusion.TOO_FEW)],
)
def test_verdicts(size, mailed, held_out, verdict):
    found = orders(assigned(("carl", 0.5, size, mailed), ("holdout", 0.5, size, held_out)))
    assert (found.verdict, bool(found.more_needed)) == (verdict, verdict == Conclusion.TOO_FEW)


@pytest.mark.parametrize(
    "groups",
    [
        [("carl", 0.1, 9, 9), ("holdout", 0.1, 1, 0)],
        [("carl", 0.1, 5, 0)],
        [("carl", 0.5, 900, 8), ("holdout", 0.5, 900, 0)],
        [("carl", 0.5, 50, 50), ("holdout", 0.5, 50, 50)],
    ],
)
def test_a_handful_gives_no_interval_and_says_how_many_are_needed(groups):
    found = orders(assigned(*groups))
    assert (found.verdict, found.extra) == (Conclusion.TOO_FEW, None)
    assert found.more_needed > 100


def test_as_many_more_as_it_asks_for_usually_suffice():
    small = Trial(200, (0.5,), (0.3,))
    asked = orders(simulate(small, 0.1, seed=0)[0].assign(closed=False)).more_needed
    assert 0.6 <= outcomes(replace(small, addresses=asked), 0.1, 30, ["orders"])["claimed"].mean() <= 0.95


def test_there_is_no_comparison_without_both_arms():
    assert orders(assigned(("carl", 0.0, 500, 100))) is None
    assert orders(assigned(("holdout", 1.0, 500, 100))) is None
