"""Header values as they go on the wire: encoded, folded, and never able to start another header."""

import re
from email.header import Header
from email.utils import parseaddr, quote
from functools import lru_cache

from carl.compose.text import one_line
from carl.core.addresses import address_key
from carl.core.errors import CarlError

_PLAIN_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]{1,64}@[\w.-]{1,255}", re.ASCII)
_LINE = 76


def wire_address(email: str) -> str:
    """The domain in ASCII, and the local part as written: any other spelling could be another mailbox."""
    email = email.strip()
    if _PLAIN_ADDRESS.fullmatch(email):
        return email
    if key := address_key(email):
        return f"{email.rpartition('@')[0]}@{key.rpartition('@')[2]}"
    raise CarlError(f"{one_line(email, 100)!r} is not an address that can be mailed.")


def split_mailbox(written: str) -> tuple[str, str]:
    """The name and wire address of a setting such as "Shop <news@shop.example>"."""
    name, address = parseaddr(written)
    return name, wire_address(address)


def mailbox(name: str, address: str) -> str:
    if not name:
        return address
    if _is_plain(name):
        return f'"{quote(name)}" <{address}>'
    return f"{text('Reply-To', name)}\n <{address}>"


@lru_cache(maxsize=20_000)
def text(header: str, value: str) -> str:
    plain = _is_plain(value) and all(len(word) < 900 for word in value.split())
    return Header(value, "us-ascii" if plain else "utf-8", _LINE, header).encode(splitchars=" ")


def _is_plain(value: str) -> bool:
    # Text that only looks like an encoded word must be encoded, or readers would decode it.
    return value.isascii() and "=?" not in value
