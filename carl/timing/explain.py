"""Say why a customer is expected on a day."""

from typing import Any

import numpy as np
import pandas as pd

from carl.timing.rhythm import Rhythms, spell
from carl.timing.schedule import ANNIVERSARY_PAUSE, LEAD_DAYS, MAILED, Strategy, next_tries

_LISTED = 6


def explain(rhythms: Rhythms, strategy: Strategy, mails: pd.DataFrame) -> list[str]:
    """Sentences about the only customer in `rhythms`."""
    if not len(rhythms.customers):
        return ["They have not ordered, so no order is expected."]
    occasions = [spell(day) for day in rhythms.day[rhythms.occasions]]
    earlier = f" and {len(occasions) - _LISTED} earlier" if len(occasions) > _LISTED else ""
    lines = [
        f"Occasions, latest first: {', '.join(occasions[::-1][:_LISTED])}{earlier}. "
        f"An order within {rhythms.reach[0]} days of an occasion's start belongs to it."
    ]
    mailed = mails["mailed_on"].max() if len(mails) else pd.NaT
    if mailed > pd.Timestamp(occasions[-1]):
        lines.append(
            f"A mail followed the last occasion on {mailed:%Y-%m-%d}, which leaves only the anniversaries that "
            f"allow a pause of {ANNIVERSARY_PAUSE} days."
        )
    else:
        lines += strategy.explain(rhythms)
        if strategy.expect(rhythms, np.array([0]))[0] < rhythms.today:
            lines.append("That day has passed without an order.")
    return [*lines, _outcome(next_tries(rhythms, strategy, mails).iloc[0], strategy)]


def _outcome(upcoming: "pd.Series[Any]", strategy: Strategy) -> str:
    expected, basis = upcoming["expected_on"], upcoming["basis"]
    if not isinstance(expected, pd.Timestamp):
        return "No anniversary of the last occasion is left to try, so no order is expected."
    if basis == MAILED:
        return f"That mail was for an order expected on {expected:%Y-%m-%d}."
    day = f"{expected:%Y-%m-%d}" + ("" if basis == strategy.basis else f", the {basis} of the last occasion")
    return f"An order is expected on {day}. The mail is due {LEAD_DAYS} days before, on {upcoming['send_on']:%Y-%m-%d}."
