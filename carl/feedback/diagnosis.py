"""Why a delivery failed, from the words and status codes (RFC 3463) of the server that refused it.

Servers wrap the cause in stock phrases and codes: Sendmail adds "User unknown" to any 550, and Postfix says "Recipient
address rejected" of a mail that is too large. So words that state a cause come first, and codes last.
"""

import re

from carl.core.addresses import address_key
from carl.feedback import phrases
from carl.feedback.notices import Verdict

_ADDRESS = re.compile(r"""(?<![^\s<>()\[\]:;,"])'?([^\s<>()\[\]:;,"@]{1,64}@[\w.-]{1,253}\w)""")
_URL = re.compile(r"https?://\S+")
_HOST = re.compile(r"(?<![\w.-])([a-z0-9-]{1,63}\.){1,9}[a-z]{2,24}(?![\w-])")

_OVERRIDING = (
    (phrases.SENDER, Verdict.BLOCKED),
    (phrases.FULL, Verdict.MAILBOX_FULL),
    (phrases.OTHER_CAUSE, Verdict.SOFT_BOUNCE),
)
# The first rule that fits decides. Only plain evidence against the address makes a hard bounce.
_RULES = (
    *_OVERRIDING,
    (phrases.DEAD_EVEN_IF_TEMPORARY, Verdict.HARD_BOUNCE),
    (phrases.TEMPORARY_POLICY_CODE, Verdict.BLOCKED),
    (phrases.TEMPORARY, Verdict.SOFT_BOUNCE),
    (phrases.DEAD, Verdict.HARD_BOUNCE),
    (phrases.POLICY, Verdict.BLOCKED),
    (phrases.DEAD_CODE, Verdict.HARD_BOUNCE),
    (phrases.OTHER_CODE, Verdict.SOFT_BOUNCE),
    (phrases.PROBABLY_DEAD, Verdict.HARD_BOUNCE),
)


def diagnose(*evidence: str) -> Verdict:
    """By the first of the texts that shows a cause, so give the most direct one first."""
    for words in map(plain_words, evidence):
        if verdict := next((verdict for rule, verdict in _RULES if rule.search(words)), None):
            return verdict
    return Verdict.SOFT_BOUNCE


def diagnose_permanent(*evidence: str) -> Verdict:
    """For a bounce that a relay calls permanent. That counts only if the reply shows no other cause."""
    return diagnose(*evidence, "5.1.1")


def diagnose_transient(*evidence: str) -> Verdict:
    """For a bounce that a relay calls temporary."""
    verdict = diagnose(*evidence)
    return Verdict.SOFT_BOUNCE if verdict == Verdict.HARD_BOUNCE else verdict


def clears_address(text: str) -> bool:
    """Whether it states a cause that has nothing to do with whether the address exists."""
    words = plain_words(text)
    return any(rule.search(words) for rule, _ in _OVERRIDING)


def names_sender(reply: str) -> bool:
    """Whether it finds fault with the sender or its host."""
    return bool(phrases.SENDER.search(plain_words(reply)))


def plain_words(reply: str) -> str:
    """Without addresses, links and host names, which hold words such as "spam" by chance, or stock phrases."""
    words = _HOST.sub("@", _ADDRESS.sub("@", _URL.sub(" ", reply)))
    words = re.sub(r"""[<>"]|(?<!\w)'|'(?!\w)""", " ", words.lower().replace("\u2019", "'"))
    # A reply of several lines repeats its codes in the middle of sentences.
    words = re.sub(r"(?<=[a-z,]) ([45]\d\d)[ -]([45]\.\d+\.\d+)(?= [a-z])", _unless_first, " ".join(words.split()))
    return phrases.STOCK.sub(" ", words)


def _unless_first(codes: re.Match[str]) -> str:
    return "" if codes[2] in codes.string[: codes.start()] else codes[0]


def addresses_in(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(address_key, list(dict.fromkeys(_ADDRESS.findall(text)))[:50])))
