"""Which products or customers the shop's rules match."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from carl.core.columns import bare
from carl.settings.rules import Rule

_bare = lru_cache(maxsize=10_000)(bare)
_TRUTHS = {"yes": "true", "no": "false"}


class Matcher:
    """A rule matches a row where all its columns do, in any letter case. A list matches by any of its values."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = [
            {
                _bare(name): set(map(_spelling, value if isinstance(value, list) else [value]))
                for name, value in rule.items()
            }
            for rule in rules
        ]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def __call__(self, row: Mapping[Any, Any]) -> bool:
        """`row` is a product or customer by column, with its further columns as a dict under `attributes`."""
        return bool(self._rules) and any(self.each(row))

    def each(self, row: Mapping[Any, Any]) -> list[bool]:
        """Whether each rule matches."""
        cells = {_bare(name): cell for name, cell in {**(row.get("attributes") or {}), **row}.items()}
        return [all(wanted & _values(cells, name) for name, wanted in rule.items()) for rule in self._rules]


def _values(cells: Mapping[str, Any], name: str) -> set[str]:
    if name == "tags":
        return set(map(_spelling, str(cells.get(name) or "").split(",")))
    # A parent's id stands for all its variants.
    found = [cells.get(name), cells.get("parentid")] if name == "productid" else [cells.get(name)]
    return {_spelling(cell) for cell in found if cell is not None}


@lru_cache(maxsize=100_000, typed=True)
def _spelling(value: str | float) -> str:
    """So that 7 matches "7" and 7.0, and true matches "Yes". Ids with leading zeros stay apart."""
    text = " ".join(str(value).split()).casefold()
    if "." in text and text.endswith("0"):
        with suppress(ValueError):
            return f"{float(text):.15g}"
    return _TRUTHS.get(text, text)
