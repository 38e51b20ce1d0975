"""What a mail is made of. The planner, the composer and the report all read this one table."""

from enum import StrEnum
from typing import NamedTuple

PLACES = 4


class Section(StrEnum):
    """Its heading, opening and subject are `heading.NAME` and so on in templates/words/."""

    NEW = "new"
    SUGGESTED = "suggested"  # Probably new, but the launch date is a guess, so the mail does not say so.
    POPULAR = "popular"
    AGAIN = "again"
    REMINDER = "reminder"


class SectionSpec(NamedTuple):
    source: str  # The ranked list that its products come from. The report sums by it.
    part: str  # The sections of one part share their places.
    places: int
    label: str  # In the report.


# In the order of a mail.
SECTIONS = {
    Section.NEW: SectionSpec("new", "new", PLACES, "New products"),
    Section.SUGGESTED: SectionSpec("new", "new", PLACES, "New products"),
    Section.POPULAR: SectionSpec("popular", "new", PLACES, "Popular products"),
    Section.AGAIN: SectionSpec("again", "again", PLACES, "Order again"),
    Section.REMINDER: SectionSpec("reminder", "reminder", PLACES, "Reminders"),
}


PARTS = tuple(dict.fromkeys(spec.part for spec in SECTIONS.values()))  # What the setting mail.sections chooses from.
