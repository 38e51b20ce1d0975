"""What Carl knows of a relay provider beyond plain SMTP."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from carl.feedback.notices import Notice


class Limits(NamedTuple):
    connections: int
    rate: float  # Mails a second.


class Provider(NamedTuple):
    name: str  # In its webhook's URL.
    hosts: tuple[str, ...]  # The ends of its relays' host names.
    # Its webhook's reader. A payload of another shape raises pydantic's ValidationError.
    read_event: Callable[[str], list[Notice]] | None = None
    # What a mail must carry, given its key and the login's user and password.
    headers: Callable[[str | None, str, str], Mapping[str, str]] = lambda key, user, password: {}
    account_refusals: tuple[str, ...] = ()  # Patterns of the replies that are about the shop's account.
    limits: Limits | None = None

    def blames_account(self, reply: str) -> bool:
        """Asked of every provider, since a local relay may pass on another's words."""
        return any(re.search(pattern, reply, re.IGNORECASE) for pattern in self.account_refusals)
