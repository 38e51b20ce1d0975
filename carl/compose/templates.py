"""Render the templates of mails and recipients' pages."""

import re
from collections.abc import Mapping
from pathlib import Path
from traceback import extract_tb
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PrefixLoader
from jinja2.ext import Extension

from carl.core.bundled import bundled
from carl.core.errors import CarlError
from carl.core.templating import environment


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
