import pytest

from carl.report.lift import Conclusion
from carl.report.wording import answer, money


def said(orders, revenue):
    """Each is a verdict, an estimate and its interval."""
    facts = {"arm": "carl", "against": "holdout", "rate": 0.5, "rate_against": 0.4}
    lifts = [
        facts
        | dict(zip(["verdict", "extra", "low", "high"], figures, strict=True))
        | {"measure": measure, "more_needed": 1200 if figures[0] == Conclusion.TOO_FEW else None}
        for measure, figures in {"orders": orders, "revenue": revenue}.items()
    ]
    return answer({"about": [{"window_days": 28, "currency": "USD"}], "arms": [{}], "lift": lifts})


def test_a_proven_lift_is_given_in_round_figures():
    found = said((Conclusion.MORE, 123.4, 60, 187), (Conclusion.MORE, 27_515, 11_000, 44_000))
    assert found.headline == "Carl brought about 120 extra orders, worth $28,000"
    assert "60 to 187 orders" in found.detail


def test_revenue_that_is_not_proven_is_not_claimed():
    found = said((Conclusion.MORE, 123.4, 60, 187), (Conclusion.TOO_FEW, 900, -500, 2300))
    assert "$" not in found.headline
    assert "−$500 to $2,300, so a gain in revenue is not proven" in found.detail


def test_a_loss_is_told_as_plainly_as_a_gain():
    assert "about 40 fewer orders" in said((Conclusion.LESS, -40, -70, -10), (Conclusion.LESS, -4, -7, -1)).headline


def test_small_numbers_claim_nothing_and_say_what_is_needed():
    found = said((Conclusion.TOO_FEW, 30, -5, 65), (Conclusion.TOO_FEW, 900, -500, 2300))
    assert "too small to tell" in found.headline
    assert "about 1,200 more customers" in found.detail


@pytest.mark.parametrize(("value", "text"), [(None, "–"), (-0.2, "€0"), (1234.6, "€1,235"), (-12_345_678, "−€12.35M")])
def test_money(value, text):
    assert money(value, "EUR") == text
