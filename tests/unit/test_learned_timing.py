from datetime import date

import numpy as np
import pandas as pd
import pytest

from carl.timing import learned
from carl.timing.rhythm import Rhythms, day_number
from carl.timing.schedule import LEAD_DAYS, next_days
from carl.timing.weeks import Calendar, describe

TODAY = date(2026, 1, 1)


def orders(customers):
    """Days are counted from today."""
    rows = [
        (name, pd.Timestamp(TODAY) + pd.Timedelta(days=int(day))) for name, days in customers.items() for day in days
    ]
    return pd.DataFrame(rows, columns=["customer_id", "day"]).drop_duplicates()


@pytest.fixture(scope="module")
def strategy():
    """Trained on clubs with one season, clubs with two uneven ones, and passers-by."""
    rng, customers = np.random.default_rng(0), {}
    for number in range(200):
        seasons = rng.integers(365) - 365 * np.arange(1, 5)
        customers[f"one{number}"] = seasons + rng.integers(-5, 6, 4)
        customers[f"two{number}"] = np.r_[seasons, seasons + 110] + rng.integers(-5, 6, 8)
        customers[f"once{number}"] = [-rng.integers(1, 1400)]
    return learned.LearnedTiming(learned.fit(Rhythms.of(orders(customers), TODAY)), floor=0.2)


def first_mail(strategy, days):
    """Remake the forecast every morning from today, and give the day on which the mail falls due, and which try."""
    known = Rhythms.of(orders({"club": days}), TODAY)
    for waited in range(400):
        today = day_number(TODAY) + waited
        (expected,), (attempt,) = next_days(known.on(today), strategy, np.array([np.nan]))
        if expected - LEAD_DAYS <= today:
            return waited, attempt
    return None


def test_a_yearly_buyer_is_mailed_near_day_351(strategy):
    day, attempt = first_mail(strategy, [-1030, -665, -300])
    assert abs(300 + day - 351) <= 7
    assert attempt == 0


@pytest.mark.parametrize(
    ("days", "season"), [([-780, -670, -415, -305, -50], 60), ([-1030, -920, -665, -555, -300, -190], 65)]
)
def test_a_club_with_two_uneven_seasons_is_mailed_before_each(strategy, days, season):
    assert 7 <= season - first_mail(strategy, days)[0] <= 21


@pytest.mark.parametrize("late", [1, 7, 14])
def test_a_missed_day_is_made_up_until_the_expected_day(strategy, late):
    due, _ = first_mail(strategy, [-1030, -665, -300])
    assert first_mail(strategy, np.array([-1030, -665, -300]) - due - late) == (0, 0)


def test_below_the_floor_only_the_anniversary_remains(strategy):
    strict = learned.LearnedTiming(strategy.trees, floor=0.95)
    assert first_mail(strict, [-330]) == (21, 1)
    assert "No four weeks" in strict.explain(Rhythms.of(orders({"club": [-330]}), TODAY))[0]


def test_a_week_is_described_without_later_orders():
    past, calendar, weeks = [-900, -800, -500], Calendar(day_number(TODAY) - 1000, [1.0] * 364), np.arange(58)
    alone, followed = (
        describe(Rhythms.of(orders({"club": days}), TODAY), calendar, np.array([2]), weeks * 0, weeks)
        for days in (past, [*past, -490, -470, -100])
    )
    np.testing.assert_array_equal(alone, followed)


@pytest.mark.parametrize("days", [[-300], [-60, -30]])
def test_too_little_history_gives_no_model(days):
    assert learned.fit(Rhythms.of(orders({f"c{number}": days for number in range(100)}), TODAY)) is None
