"""Numbers, money and days as the report writes them."""

from datetime import date
from functools import partial

from babel.numbers import format_compact_currency, format_compact_decimal, format_currency

_UNKNOWN = "–"


def number(value: float | None, digits: int = 0) -> str:
    return _UNKNOWN if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{number(count)} {noun}{'s' * (count != 1)}"


def percent(value: float | None, digits: int = 1) -> str:
    return _UNKNOWN if value is None else f"{number(100 * value, digits)}%"


def money(value: float | None, currency: str | None) -> str:
    """A bare number if the currency is unknown. Millions are shortened, so that a large shop's tables fit a phone."""
    if value is None:
        return _UNKNOWN
    if abs(value) >= 1e6:
        short = partial(format_compact_currency, currency=currency) if currency else format_compact_decimal
        return short(value, locale="en", fraction_digits=2).replace("-", "−")
    if not currency:
        return number(value)
    return format_currency(round(value), currency, "¤#,##0;−¤#,##0", locale="en", currency_digits=False)


def day(value: date | None) -> str:
    return "never" if value is None else f"{value.day} {value:%b %Y}"


def ago(days: int | None) -> str:
    return {None: "never", 0: "today", 1: "yesterday"}.get(days, f"{days} days ago")
