"""The shop's look and the templates, which mails and recipients' pages share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader
from jinja2.ext import Extension

from carl.compose.language import Language
from carl.compose.links import web_url
from carl.compose.text import one_line
from carl.core.bundled import bundled
from carl.core.errors import CarlError
from carl.core.templating import environment
from carl.settings.campaign import ShopSettings


@dataclass(frozen=True, slots=True)
class Brand:
    name: str
    address: str
    url: str | None
    logo_url: str | None
    color: str
    ink: str  # For text on that colour.


def brand(shop: ShopSettings, language: Language) -> Brand:
    name = one_line(shop.name) or language.say("unnamed_shop")
    address = ", ".join(filter(None, (one_line(line).rstrip(",") for line in (shop.address or "").splitlines())))
    return Brand(name, address, web_url(shop.url), web_url(shop.logo_url), shop.color, _ink(shop.color))


def _ink(color: str) -> str:
    """Black or white, whichever has the higher WCAG contrast."""
    channels = (byte / 255 for byte in bytes.fromhex(color[1:]))
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return "#000000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "#ffffff"


class Templates:
    """Each is compiled once. An override can extend Carl's own template of that name as "carl/NAME"."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "templates"
        self._jinja = environment(home)
        self._jinja.add_extension(_Unindented)
        own = PrefixLoader({"carl": FileSystemLoader(bundled("templates"))})
        self._jinja.loader = ChoiceLoader([*filter(None, [self._jinja.loader]), own])

    def render(self, name: str, values: Mapping[str, Any]) -> str:
        try:
            return self._jinja.get_template(name).render(values)
        except CarlError:
            raise
        except Exception as error:  # A template is code, and can raise anything.
            raise CarlError(self._complaint(name, error)) from error

    def _complaint(self, name: str, error: Exception) -> str:
        frames = [frame for frame in extract_tb(error.__traceback__) if self._folder in Path(frame.filename).parents]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}," if frames else name
        return f"The template {place} is broken: {str(error).rstrip('.')} ({type(error).__name__})."


class _Unindented(Extension):
    """Indentation is for the template's reader; in a mail it only adds weight."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^ +", "", source) if (name or "").endswith(".html") else source
