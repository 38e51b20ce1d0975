"""Why a delivery failed, from the status codes (RFC 3463) and words of the server that refused it."""

import re

from carl.core.addresses import address_key
from carl.feedback.notices import Verdict

_ADDRESS = re.compile(r"""(?<![^\s<>()\[\]:;,"])'?([^\s<>()\[\]:;,"@]{1,64}@[\w.-]{1,253}\w)""")
_URL = re.compile(r"https?://\S+")


def _code(pattern: str) -> str:
    return rf"(?<![\d.])(?:{pattern})(?!\.?\d)"  # Not a piece of an IP address.


# The first rule that fits decides. Only plain evidence against the address makes a hard bounce.
_RULES = [
    (verdict, re.compile("|".join(patterns), re.IGNORECASE))
    for verdict, *patterns in (
        (Verdict.MAILBOX_FULL, _code(r"[45]\.2\.2"), r"(mail|in)box (is )?full|over ?quota|quota exceeded"),
        (Verdict.MAILBOX_FULL, r"exceeded (storage|\w+ quota)|out of storage"),
        (Verdict.BLOCKED, _code(r"[45]\.7\.\d{1,3}|5\.1\.[78]")),
        (Verdict.SOFT_BOUNCE, r"receiving mail (at a rate|too quickly)|rate limit"),  # Gmail sends these as 5.2.1.
        (Verdict.HARD_BOUNCE, _code(r"5\.1\.(1|2|3|6|10)"), r"\bNXDOMAIN\b"),
        (Verdict.BLOCKED, r"\b(spam|polic(y|ies)\b|block(ed|list)|blacklist|dnsbl|rbl\b|reputation|spf\b|dkim|dmarc)"),
        (Verdict.BLOCKED, r"\bsender (address|domain|verif|rejected|unknown)|relay(ing)? (access )?denied"),
        (Verdict.SOFT_BOUNCE, _code(r"4\.[1-6]\.\d{1,3}"), r"(?<![\w.:-])4[25]\d[ -]"),
        (
            Verdict.HARD_BOUNCE,
            _code(r"5\.2\.1"),
            r"(unknown|invalid|no such|illegal) (user|recipient|mailbox|domain|host)",
        ),
        (Verdict.HARD_BOUNCE, r"(user|recipient|mailbox|host) (is )?(unknown|not found|unavailable|disabled)"),
        (Verdict.HARD_BOUNCE, r"(account|address|user|mailbox|domain)\b.{0,40} (does not|doesn't) exist"),
        (Verdict.HARD_BOUNCE, r"address rejected|domain (name )?not found|unroute?able address|no mailbox here"),
        (Verdict.HARD_BOUNCE, r"user doesn't have a \S+ account|not a (registered|valid) (\w+ )?(user|mailbox)"),
    )
]


def diagnose(reply: str) -> Verdict:
    # Addresses and help links hold words such as "spam" by chance.
    words = " ".join(_ADDRESS.sub(" ", _URL.sub(" ", reply)).split())
    return next((verdict for verdict, rule in _RULES if rule.search(words)), Verdict.SOFT_BOUNCE)


def diagnose_permanent(reply: str) -> Verdict:
    """For a bounce that a relay calls permanent. Relays count full mailboxes and policy blocks among those."""
    verdict = diagnose(reply)
    return verdict if verdict in (Verdict.MAILBOX_FULL, Verdict.BLOCKED) else Verdict.HARD_BOUNCE


def addresses_in(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(address_key, list(dict.fromkeys(_ADDRESS.findall(text)))[:50])))


def diagnose_transient(reply: str) -> Verdict:
    """For a bounce that a relay calls temporary."""
    verdict = diagnose(reply)
    return Verdict.SOFT_BOUNCE if verdict == Verdict.HARD_BOUNCE else verdict
