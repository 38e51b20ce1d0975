"""The shop's rules on products and customers."""

from typing import Annotated

from pydantic import Field

from carl.settings.group import SettingsGroup

_Value = Annotated[str, Field(min_length=1, max_length=500)] | bool | int | float
Rule = Annotated[
    dict[str, _Value | Annotated[list[_Value], Field(min_length=1, max_length=10_000)]], Field(min_length=1)
]
"""Columns and their values. An empty rule would match everything, so it is refused."""
_Rules = Annotated[tuple[Rule, ...], Field(max_length=1000)]


class RuleSettings(SettingsGroup):
    never: _Rules = ()
    push: _Rules = ()
    leave_out: _Rules = ()
