"""When mails fall due."""

from typing import Literal

from pydantic import Field

from carl.settings.group import SettingsGroup


class TimingSettings(SettingsGroup):
    strategy: Literal["auto", "period", "learned"] = "auto"
    floor: float = Field(0.2, ge=0, le=1)  # The least chance of an order within four weeks that earns a learned mail.
