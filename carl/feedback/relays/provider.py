"""What Carl knows of a relay provider beyond plain SMTP."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from carl.feedback.notices import Notice


class Provider(NamedTuple):
    name: str  # In its webhook's URL.
    domain: str  # The end of its relays' host names.
    read_event: Callable[[str], list[Notice]]  # A payload of another shape raises pydantic's ValidationError.
    headers: Callable[[str | None], Mapping[str, str]] = lambda key: {}  # What a mail with this key must carry.
