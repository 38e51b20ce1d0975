"""Shops keep titles and descriptions as HTML, and mails show them as text."""

import re
from html import unescape

from markupsafe import Markup

_DESCRIPTION_CHARACTERS = 10_000
IN_TITLE = r"&#?\w+;|</?(?:br|b|i|em|strong|span|sup|sub|small)\b[^<>]*>"
_SHORTCODE = re.compile(r"\[(/?)([a-z][a-z\d_-]*)(\s[^\[\]]*)?/?\]")
_CORE_SHORTCODES = {"audio", "embed", "gallery", "playlist", "video"}


def plain_title(title: str) -> str:
    """Only whole entities count, so that "R&D" and "Cut&copy" stay as they are."""

    def plain(match: re.Match[str]) -> str:
        return unescape(match[0]) if match[0][0] == "&" else " " * match[0].startswith("<br")

    return re.sub(IN_TITLE, plain, re.sub(r"&(amp;)+(?=#?\w+;)", "&", title)).replace("\xa0", " ").strip() or title


def plain_description(description: str) -> str | None:
    description = _without_shortcodes(description[:_DESCRIPTION_CHARACTERS])
    if not re.search(r"</\w+>|<(?:br|p|img)\b|&#?\w+;", description):
        return description.strip() or None
    visible = re.sub(r"<(style|script)\b.*?(?:</\1>|$)|<[^<>]*$", "", description, flags=re.DOTALL | re.IGNORECASE)
    return Markup(re.sub(r"(?i)(?=</?(?:br|p|div|li|h\d|td|th)\b)", " ", visible)).striptags() or None


def _without_shortcodes(text: str) -> str:
    """WordPress's [tags]. Words in brackets, such as [new] or [set of 2], stay."""
    text = re.sub(r"(?s)\[(embed|vc_raw_\w+)\b[^\[\]]*\][^\[]*\[/\1\]", " ", text)  # Their content is code or a URL.
    closed = {name for slash, name, _ in _SHORTCODE.findall(text) if slash}

    def kept(tag: re.Match[str]) -> str:
        is_code = tag[2] in closed or tag[2] in _CORE_SHORTCODES or "_" in tag[2] or "=" in (tag[3] or "")
        return " " if is_code else tag[0]

    return _SHORTCODE.sub(kept, text)
