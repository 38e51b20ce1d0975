"""Where bounces arrive, and how long personal data is kept."""

from pathlib import Path

from pydantic import Field, FilePath, SecretStr, field_validator

from carl.settings.group import SettingsGroup, server_url

_CENTURY = 36_500


class BounceSettings(SettingsGroup):
    url: SecretStr | None = None
    ca_file: FilePath | None = None
    maildir: Path | None = None

    @field_validator("url")
    @classmethod
    def _mailbox(cls, url: SecretStr) -> SecretStr:
        parts = server_url(url, "imap", "imaps")
        if parts is None or not (parts.username and parts.password):
            raise ValueError("it must be imaps://user:password@host/folder or imap://…, with / ? # percent-encoded")
        return url


class PrivacySettings(SettingsGroup):
    keep_events_days: int = Field(400, ge=1, le=_CENTURY)
    keep_payloads_days: int = Field(30, ge=0, le=_CENTURY)
    keep_outbox_days: int = Field(30, ge=1, le=_CENTURY)
