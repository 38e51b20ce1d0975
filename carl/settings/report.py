"""How results are counted, and who gets them."""

import re
from email.utils import getaddresses
from typing import Annotated

from pydantic import Field, field_validator
from pydantic_settings import NoDecode

from carl.settings.group import SettingsGroup


class ReportSettings(SettingsGroup):
    window_days: int = Field(28, ge=1, le=365)
    period_days: int = Field(365, ge=1, le=3650)
    to: Annotated[tuple[str, ...], NoDecode] = ()
    note: str | None = None

    @field_validator("to", mode="before")
    @classmethod
    def _addresses(cls, to: object) -> list[str]:
        """From a list, or from one line as a mail program takes it."""
        line = (",".join(map(str, to)) if isinstance(to, list | tuple) else str(to)).replace(";", ",").strip(" ,")
        addresses = [address for _, address in getaddresses([line])] if line else []
        complete = len(addresses) == line.count("@") and all(re.fullmatch(r"[^\s\"]+@\S+", one) for one in addresses)
        if not (complete and line.isprintable()):
            raise ValueError("it must be addresses with commas between them, such as owner@shop.example")
        return addresses
