import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from carl.evaluate import comparisons, lerche, reminders
from carl.evaluate.history import History
from carl.evaluate.results import table
from carl.learning.intervals import share
from carl.settings import Settings
from tests.support.browsing import events, index, shoppers, visit

SESSIONS = sparse.csr_array([[1.0, 1, 0], [1, 0, 1], [1, 1, 0], [0, 0, 1]])
SHELF = index(*(f"p{number}" for number in range(30)))


def results(backtest, rows):
    found = table(backtest(History(SHELF.catalogue, pd.DataFrame(), pd.DataFrame(), events(*rows)), Settings()))
    return found.set_index(["case", "method", "measure"])["value"].to_dict()


def test_context_knn_sums_the_cosines_of_similar_sessions():
    scores = comparisons.context_knn(SESSIONS)(sparse.csr_array([[1.0, 1, 0]]))
    assert scores.toarray()[0] == pytest.approx([1 + 0.5 + 1, 1 + 1, 0.5])


def test_co_occurrence_sums_the_confidence_of_rules():
    scores = comparisons.co_occurrence(SESSIONS)(sparse.csr_array([[1.0, 0, 1]]))
    assert scores.toarray()[0] == pytest.approx([1 / 2, 2 / 3, 1 / 3])


def test_the_three_gaps_on_a_case_worked_out_by_hand():
    # Only the last of five purchases is tested. Its product was seen 9 days before, and again in its own session.
    earlier = [row for days in range(20, 24) for row in visit(days, f"purchase p{days}")]
    found = results(
        lerche.backtest, earlier + visit(10, "p1", "p2") + visit(2, "p3") + visit(1, "p4", "p1", "purchase p1")
    )
    assert [found[f"p = 6, d = {gap}", "IRec", "MRR@10"] for gap in ("0", "0*", "3")] == [1, 1 / 4, 1 / 2]
    assert [found[f"p = 6, d = {gap}", "ceiling", "hit rate@10"] for gap in ("0", "0*", "3")] == [1, 1, 1]
    assert found["p = 6, d = 0", "IRec", "repeat rate@10"] == 1


def test_every_method_of_the_paper_is_there_and_no_repeats_means_none():
    rows = shoppers(40) + [row for n in range(40) for row in visit(200, f"p{n % 30}", f"p{n % 7}", customer=f"c{n}")]
    found = results(lerche.backtest, rows)
    paper = {form.format(name) for name in ("IRec", "IInt", "ISim", "SSim") for form in ("{}", "FF({})")}
    others = {form.format(name) for name in ("BPR", "C-KNN", "CO") for form in ("{}", "{}, no repeats")}
    assert {method for _, method, _ in found} == paper | others | {
        "popularity",
        "Similarity",
        "Similarity Personalized",
        "ceiling",
    }
    assert {found["p = 6, d = 0", f"{name}, no repeats", "repeat rate@10"] for name in ("BPR", "C-KNN", "CO")} == {0}


def test_a_missing_extra_costs_only_bpr(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "implicit", None)
    assert {"C-KNN", "BPR"} & {method for _, method, _ in results(lerche.backtest, shoppers(20))} == {"C-KNN"}
    assert "pip install '.[compare]'" in caplog.text


def test_the_mail_replay_counts_buyers_who_had_browsed():
    rows = visit(113, "p1") + visit(20, "p1", "cart p2") + visit(1, "p9", "purchase p2")
    rows += visit(20, "p3", customer="bob") + visit(2, "purchase p4", customer="bob")
    found = results(reminders.backtest, rows + visit(2, "p5", "purchase p5", customer="stranger"))
    assert [found["in the mail", method, "hit@4"] for method in ("IRec", "learned", "ceiling")] == [0, 0.5, 0.5]


@pytest.mark.parametrize("backtest", [lerche.backtest, reminders.backtest])
@pytest.mark.parametrize("rows", [[], visit(2, "p1"), visit(2, "purchase p1"), visit(2, "unknown", "purchase unknown")])
def test_too_little_browsing_gives_no_results(backtest, rows):
    assert results(backtest, rows) == {}


def test_intervals_match_the_binomial_and_widen_for_rows_that_belong_together():
    hits = pd.Series(np.arange(400) < 200)
    alone, in_fours = share(hits, pd.Series(np.arange(400))), share(hits, pd.Series(np.arange(400) // 4))
    assert alone == pytest.approx((0.5, 0.451, 0.549, 400), abs=0.007)
    assert in_fours == pytest.approx((0.5, 0.402, 0.598, 100), abs=0.015)
