from datetime import timedelta

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from carl.report import participants

START, WINDOW = pd.Timestamp("2026-01-01"), timedelta(days=28)


def on(day):
    return START + timedelta(day)


def enrol(*mails, since=0, until=400):
    """Mails are (person, day, holdout share)."""
    rows = pd.DataFrame(mails, columns=["person", "planned_on", "holdout_share"]).rename_axis("mail_id")
    rows = rows.assign(planned_on=rows["planned_on"].map(on), arm="carl", newsletter_share=0.0, variant_share=0.0)
    return participants.enrol(rows, on(since).date(), on(until).date(), WINDOW)


def periods(enrolled):
    return [(row.person, (row.opens - START).days, (row.closes - START).days) for row in enrolled.itertuples()]


def test_further_tries_change_nobodys_period():
    once = [(1, 0, 0.1), (2, 0, 0.1), (3, 90, 0.1)]
    assert periods(enrol(*once)) == [(1, 0, 118), (2, 0, 118), (3, 90, 118)]
    assert periods(enrol(*once, (2, 28, 0.1), (2, 56, 0.1))) == periods(enrol(*once))


def test_someone_who_joined_before_the_reports_period_stays_in_without_a_further_mail():
    enrolled = enrol((1, 0, 0.1), (2, 390, 0.1), since=35)
    assert periods(enrolled) == [(1, 35, 400), (2, 390, 400)]
    assert enrolled["closed"].tolist() == [True, False]


def test_shares_that_come_back_start_a_new_phase_and_the_time_between_counts_for_nothing():
    enrolled = enrol((1, 0, 0.1), (1, 100, 0), (1, 200, 0.1))
    assert periods(enrolled) == [(1, 0, 28), (1, 200, 228)]
    assert enrolled["first_due_on"].tolist() == [START, START]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 120), st.sampled_from([0.1, 0.5])), min_size=1))
def test_no_day_lies_in_two_of_a_persons_periods(mails):
    days = [(person, day) for person, opens, closes in periods(enrol(*mails)) for day in range(opens, closes)]
    assert len(days) == len(set(days))


def test_earlier_spending_ends_where_the_first_mail_falls_due():
    reach = enrol((1, 0, 0.1)).reset_index().assign(customer_id="c")
    revenue = {-400: 1000, -350: 100, -5: 10, 0: 1, 27: 2, 28: 4}
    orders = pd.DataFrame({"order_id": list(revenue), "ordered_at": map(on, revenue), "revenue": revenue.values()})
    orders["customer_id"] = "c"
    assert participants.spending(reach, orders, orders).loc[0].to_dict() == {
        **{"orders": 2, "revenue": 3},
        **{"year_orders": 2, "year_revenue": 110, "season_orders": 1, "season_revenue": 100},
    }
