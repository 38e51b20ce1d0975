"""The words and number formats of a customer's language."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.numbers import format_currency

from carl.core.bundled import bundled
from carl.core.errors import CarlError

_FALLBACK = "en"


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    locale: Locale
    words: Mapping[str, str]

    def say(self, key: str, **values: str) -> str:
        try:
            return self.words[key].format_map(values)
        except (LookupError, ValueError, AttributeError):
            allowed = ", ".join(f"{{{name}}}" for name in values) or "nothing"
            raise CarlError(f"In templates/words/{self.code}.toml, {key} may hold {allowed} in braces.") from None

    def price(self, amount: float, currency: str) -> str:
        return format_currency(amount, currency, locale=self.locale)


class Languages:
    """Carl's own languages, with the workspace's changes and additions."""

    def __init__(self, home: Path, default: str) -> None:
        written: dict[str, dict[str, str]] = {}
        for folder in (bundled("templates"), home / "templates"):
            for file in sorted(folder.glob("words/[!.]*.toml")):
                written.setdefault(file.stem.lower(), {}).update(_read(file, known=written.get(_FALLBACK)))
        self._words = {code: written[_FALLBACK] | words for code, words in written.items()}
        self._codes = {name: code for code in written for name in _names(code)}
        self._default = self._find(default) or self._language(_FALLBACK, "")
        self.choose = lru_cache(maxsize=1000)(self._choose)

    def _choose(self, wanted: str | None) -> Language:
        """Takes "de", "de-AT", "de_AT", "German" or "Deutsch". Any that Carl lacks gives the shop's language."""
        found = self._find(wanted or "")
        like_the_shop = found and found.code == self._default.code and not found.locale.territory
        return self._default if not found or like_the_shop else found

    def _find(self, wanted: str) -> Language | None:
        name, _, region = wanted.strip().lower().replace("-", "_").partition("_")
        return self._language(self._codes[name], region) if name in self._codes else None

    def _language(self, code: str, region: str) -> Language:
        return Language(code, _locale(f"{code}_{region}") or _locale(code) or Locale(_FALLBACK), self._words[code])


def _locale(name: str) -> Locale | None:
    with suppress(ValueError, UnknownLocaleError):
        return Locale.parse(name)
    return None


def _names(code: str) -> list[str]:
    locale = _locale(code)
    return [name.lower() for name in (code, locale and locale.english_name, locale and locale.display_name) if name]


def _read(file: Path, known: Mapping[str, str] | None) -> dict[str, str]:
    try:
        words = dict(_flattened(tomllib.loads(file.read_text(encoding="utf-8-sig"))))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CarlError(f"{file} is not valid TOML in UTF-8: {error}.") from None
    if known and (unknown := words.keys() - known.keys()):
        raise CarlError(f"{file} has the key {min(unknown)}, which Carl does not use; check its spelling.")
    return words


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value)
