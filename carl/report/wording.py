"""The figures in a shop owner's words."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from babel.numbers import format_compact_currency, format_currency

from carl.core.records import Arm
from carl.report.lift import Conclusion
from carl.report.tables import Report, Row

ARMS = {Arm.CARL: "Carl", Arm.VARIANT: "Variant", Arm.NEWSLETTER: "Newsletter", Arm.HOLDOUT: "No mail"}
_UNKNOWN = "–"


@dataclass(frozen=True)
class Answer:
    """What Carl earned, as far as anyone can tell."""

    headline: str
    detail: str
    verdict: Conclusion | None = None


def number(value: float | None, digits: int = 0) -> str:
    return _UNKNOWN if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def percent(value: float | None, digits: int = 1) -> str:
    return _UNKNOWN if value is None else f"{number(100 * value, digits)}%"


def money(value: float | None, currency: str) -> str:
    if value is None:
        return _UNKNOWN
    if abs(value) >= 1e6:  # So that a large shop's tables fit a phone.
        return format_compact_currency(value, currency, locale="en", fraction_digits=2).replace("-", "−")
    return format_currency(round(value), currency, "¤#,##0;−¤#,##0", locale="en", currency_digits=False)


def day(value: date | None) -> str:
    return "never" if value is None else f"{value.day} {value:%b %Y}"


def ago(days: int | None) -> str:
    return {None: "never", 0: "today", 1: "yesterday"}.get(days, f"{days} days ago")


def over_holdout(report: Report) -> dict[str, Row]:
    """Carl's lift by measure. Empty if there has been no holdout."""
    return {row["measure"]: row for row in report["lift"] if (row["arm"], row["against"]) == (Arm.CARL, Arm.HOLDOUT)}


def answer(report: Report) -> Answer:
    about, lifts = report["about"][0], over_holdout(report)
    if not report["arms"]:
        return Answer(
            "No mail has gone out in this period", "Results appear here once Carl sends. Rehearsals do not count."
        )
    if not lifts:
        return Answer(
            "What Carl adds is not being measured",
            "Carl mails people who were about to order anyway, so their orders flatter it. To see what the mails add, "
            "hold some customers out: set CARL_EXPERIMENT__HOLDOUT to 0.1 for one in ten.",
        )
    orders, revenue = lifts["orders"], lifts["revenue"]
    count = number(_roughly(orders))
    worth = f", worth {money(_roughly(revenue), about['currency'])}" * (revenue["verdict"] == Conclusion.MORE)
    headlines = {
        Conclusion.MORE: f"Carl brought about {count} extra orders{worth}",
        Conclusion.LESS: f"Mailed customers placed about {count} fewer orders",
        Conclusion.ALIKE: "Carl's mails made no clear difference to orders",
        Conclusion.TOO_FEW: "The numbers are too small to tell what Carl adds",
    }
    return Answer(headlines[orders["verdict"]], " ".join(_details(orders, revenue, about)), orders["verdict"])


def _roughly(lift: Row) -> float:
    return float(f"{abs(lift['extra'] or 0):.2g}")


def _details(orders: Row, revenue: Row, about: Row) -> Iterator[str]:
    window = f"{about['window_days']} days"
    if orders["extra"] is None:
        yield f"A customer counts once {window} have passed since their mail fell due."
    else:
        yield (
            f"In the {window} after a mail fell due, every 100 customers placed {number(100 * orders['rate'])} orders "
            f"with Carl's mail and {number(100 * orders['rate_against'])} without."
        )
        yield f"Allowing for chance, the mails added {number(orders['low'])} to {number(orders['high'])} orders."
    if revenue["extra"] is not None:
        low, high = (money(revenue[end], about["currency"]) for end in ("low", "high"))
        doubt = ", so a gain in revenue is not proven" * (revenue["low"] <= 0 < orders["low"])
        yield f"In revenue they added {low} to {high}{doubt}."
    if orders["more_needed"]:
        yield f"It takes about {number(orders['more_needed'])} more customers to tell."


def warnings(report: Report) -> Iterator[str]:
    """What the owner should act on."""
    for row in report["health"]:
        if row["over_limit"]:
            yield (
                f"{row['kind'].capitalize()} are at {percent(row['rate'], 2)}. "
                f"Relays review or pause a sender from {percent(row['limit'])}."
            )
    if problem := report["about"][0]["mails_wait_because"]:
        yield f"Mails wait for data: {problem}."
