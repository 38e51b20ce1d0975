"""Links to the shop."""

import re
from functools import lru_cache
from urllib.parse import quote

PREVIEW_TOKEN = "preview"
_WEB = re.compile(r"https?://[^\s/?#\\]", re.IGNORECASE)
_LONGEST_PICTURE_URL = 2000
_TAGS = {"utm_source": "carl", "utm_medium": "email", "utm_campaign": "reorder"}


def is_web_url(url: str | None) -> bool:
    return bool(url and _WEB.match(url.strip()))


@lru_cache(maxsize=50_000)
def web_url(url: str | None) -> str | None:
    """The URL in plain ASCII with no space or quote, or None if it is not http(s)."""
    return quote(url.strip(), safe="%/:?#[]@!$&()*+,;=", errors="replace") if url and is_web_url(url) else None


@lru_cache(maxsize=50_000)
def tagged(url: str, section: str) -> str:
    """Add the UTM tags that the URL lacks. Its own query stays as it is, since it may be signed."""
    page, mark, fragment = url.partition("#")
    path, _, query = page.partition("?")
    present = {pair.partition("=")[0] for pair in query.split("&")}
    tags = [f"{name}={value}" for name, value in (_TAGS | {"utm_content": section}).items() if name not in present]
    return f"{path}?{'&'.join(filter(None, [query, *tags]))}{mark}{fragment}"


def picture_url(url: str | None) -> str | None:
    """As `web_url`, but without SVG, which Gmail shows as a broken picture."""
    url = web_url(url)
    return url if url and len(url) <= _LONGEST_PICTURE_URL and not _has_suffix(url, ".svg", ".svgz") else None


def is_modern_image(url: str) -> bool:
    return _has_suffix(url, ".webp", ".avif")


def _has_suffix(url: str, *suffixes: str) -> bool:
    return re.split(r"[?#]", url)[0].lower().endswith(suffixes)
