"""Say why a customer is expected on a day."""

from typing import Any

import pandas as pd

from carl.timing.rhythm import Rhythms, spell
from carl.timing.schedule import ANNIVERSARIES, ANNIVERSARY_PAUSE, MAILED, MOST_TRIES, Schedule

_LISTED = 6


def explain(rhythms: Rhythms, schedule: Schedule, mails: pd.DataFrame) -> list[str]:
    """Sentences about the only customer in `rhythms`."""
    if not len(rhythms.customers):
        return ["They have not ordered, so no order is expected."]
    occasions = [spell(day) for day in rhythms.day[rhythms.occasions]]
    earlier = f" and {len(occasions) - _LISTED} earlier" if len(occasions) > _LISTED else ""
    lines = [
        f"Occasions, latest first: {', '.join(occasions[::-1][:_LISTED])}{earlier}. "
        f"An order within {rhythms.reach[0]} days of an occasion's start belongs to it."
    ]
    limits, upcoming = schedule.limits(rhythms, mails), schedule.next_tries(rhythms, mails).iloc[0]
    if tries := limits.tries[0]:
        lines.append(f"Tries since the last occasion: {tries}, the latest on {spell(limits.mailed[0])}.")
    if upcoming["basis"] == MAILED:
        return [*lines, f"That try was for an order expected on {upcoming['expected_on']:%Y-%m-%d}."]
    if tries < MOST_TRIES:
        lines += schedule.strategy.explain(rhythms, limits)
    else:
        lines.append(f"That leaves only the anniversaries that allow a pause of {ANNIVERSARY_PAUSE} days.")
    if pd.notna(upcoming["expected_on"]):
        return [*lines, _next_try(upcoming, schedule.timing.lead_days)]
    if schedule.strategy.worth_an_anniversary(rhythms)[0]:
        return [*lines, "No anniversary of the last occasion is left to try, so no order is expected."]
    return [*lines, "An order on an anniversary of the last occasion is unlikely too, so none is expected."]


def _next_try(upcoming: "pd.Series[Any]", lead_days: int) -> str:
    expected, send_on, basis = upcoming["expected_on"], upcoming["send_on"], upcoming["basis"]
    day = f"{expected:%Y-%m-%d}" + (f", the {basis} of the last occasion" if basis in ANNIVERSARIES else "")
    due = expected - pd.Timedelta(days=lead_days)
    moved = "" if send_on == due else f" That is no sending day, so it moves to {send_on:%Y-%m-%d}."
    return f"An order is expected on {day}. The mail is due {lead_days} days before, on {due:%Y-%m-%d}.{moved}"
