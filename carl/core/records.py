"""The records that pass between stages. Nothing here needs pandas."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import Any


class State(StrEnum):
    QUEUED = "queued"
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"
    UNKNOWN = "unknown"
    CANCELLED = "cancelled"


class Arm(StrEnum):
    CARL = "carl"
    NEWSLETTER = "newsletter"
    HOLDOUT = "holdout"


class Section(StrEnum):
    NEW = "new"
    SUGGESTED = "suggested"  # Probably new, but the launch date is a guess, so the mail does not say so.
    POPULAR = "popular"
    REMINDER = "reminder"


class Suppression(StrEnum):
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"
    LISTED = "on the shop's suppression list"
    FORGOTTEN = "forgotten"


@dataclass(frozen=True, slots=True)
class Item:
    """A place in a mail. Its slot names it in links, and stays the same when other items drop out."""

    slot: int
    section: Section
    product_id: str
    because_of: str | None = None

    def stored(self) -> dict[str, Any]:
        return {
            "slot": self.slot,
            "section": self.section,
            "product_id": self.product_id,
            "because_of": self.because_of,
        }


@dataclass(frozen=True, slots=True)
class Product:
    """A product as a mail shows it."""

    product_id: str
    title: str
    url: str
    image_url: str | None
    description: str | None
    price: float | None
    available: bool


@dataclass(frozen=True, slots=True)
class Mail:
    """A planned mail. Rehearsals and previews have no tokens, so their links cannot act for the customer."""

    key: str  # Stable for the customer and cycle: the left part of the Message-ID, and the X-Carl-Mail header.
    customer_id: str
    email: str
    name: str | None
    language: str | None
    items: tuple[Item, ...]
    click_token: str | None = None
    unsubscribe_token: str | None = None


@dataclass(frozen=True, slots=True)
class QueuedMail:
    """A queued mail, with what is true of its customer now."""

    mail_id: int
    attempts: int
    mail: Mail
    expected_on: date
    address: str
    present_address: str | None
    barred: str | None
    address_mailed_on: date | None
    next_order_on: date | None  # The first order after those that the plan knew of.


@dataclass(frozen=True)
class Pace:
    """What senders share, so that the rate and the daily limit hold across them."""

    next_slot: float
    counted_on: date | None
    counted: int


@dataclass(frozen=True, slots=True)
class Envelope:
    """A message as it goes on the wire."""

    sender: str
    recipient: str  # The domain is ASCII, so only a local part can call for SMTPUTF8.
    data: bytes


@dataclass(frozen=True, slots=True)
class Model:
    """A trained model. It has seen no row dated `as_of` or later."""

    kind: str
    as_of: date
    window_start: date
    due_on: date
    recipe: str  # The settings and features that it was trained for. A model for another recipe is not used.
    payload: bytes
    score: float | None  # On held-back rows; higher is better.
    metrics: dict[str, Any] = field(default_factory=dict)  # "score" names the measure; the rest are figures.


@dataclass(frozen=True, slots=True)
class Trained:
    """A new model, with the current one's score on the same held-back rows."""

    model: Model
    rival_score: float | None = None
