"""The doctor's checks as steps to going live, for a reader without a terminal."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from carl.console.fields import SENDING
from carl.jobs.operations.doctor.health import Health


class About(NamedTuple):
    title: str
    purpose: str = ""
    link: str | None = None  # Where in the console it is mended. Without one, it is mended on the server.
    action: str = ""


_UPLOAD = "/setup#upload", "Upload a file"
# In the order in which a shop meets them. A check that is not here comes last, under its own name.
_STEPS = {
    "database": About("Carl's database"),
    "identity": About(
        "Who the mails are from",
        "You can fill in the name and address; the rest is set on the server.",
        "/setup#shop",
        "Your shop's details",
    ),
    "shop": About(
        "The connection to your shop",
        "It keeps Carl's data fresh without uploads.",
        "/setup#connect",
        "Connect your shop",
    ),
    "data": About("Products, customers and orders", "Carl mails only while they are fresh.", *_UPLOAD),
    "consent": About("Consent", "Only customers who said yes get a mail.", *_UPLOAD),
    "rules": About("Your rules", "A rule that matches nothing may be misspelt.", "/rules", "See the rules"),
    "models": About("What Carl has learned", "It learns from your orders by itself, before each day's mails."),
    "timing": About(
        "When mails go", "The days between mails should suit your customers.", "/rules#days", "Change the days"
    ),
    "prices": About(
        "Prices", "A mail shows a price only if it can be sure of it.", "/setup#shop", "Your shop's details"
    ),
    "templates": About("Look and wording", "", "/look", "See the mail"),
    "links": About("The links in the mails", "Customers must be able to click and unsubscribe."),
    "relay": About("The mail service", "It delivers the mails. Until there is one, Carl only rehearses."),
    "DNS": About("Your domain's mail records", "They keep your mails out of spam folders."),
    "sending": About("Pauses and stops"),
}


@dataclass(frozen=True)
class Step:
    about: About
    health: Health
    detail: str


def steps(findings: list[dict[str, Any]] | None) -> list[Step]:
    found = {finding["check"]: finding for finding in findings or []}
    return [
        Step(
            _STEPS.get(name) or About(name.capitalize()),
            Health(found[name]["health"]),
            _labelled(found[name]["detail"]),
        )
        for name in {**_STEPS, **found}
        if name in found
    ]


def _labelled(detail: str) -> str:
    """Calls the settings that the console has a field for by their labels, and not by their variables."""
    detail = re.sub(r" \(CARL_SHOP__\w+\)", "", detail)
    for field in SENDING:
        detail = detail.replace(f"{field.name.partition('.')[2]} = ", f"“{field.label}” at ")
    return detail.replace("Under [timing], try", "Try")
