"""Where bounces arrive, and how long personal data is kept."""

from pathlib import Path

from pydantic import Field, FilePath, SecretStr, ValidationInfo, field_validator

from carl.settings.group import SettingsGroup, is_loopback, server_url

_CENTURY = 36_500


class OAuthSettings(SettingsGroup):
    """The client-credentials grant (RFC 6749, 4.4)."""

    token_url: str
    client_id: str
    client_secret: SecretStr
    scope: str = "https://outlook.office365.com/.default"

    @field_validator("token_url")
    @classmethod
    def _secure(cls, url: str) -> str:
        parts = server_url(SecretStr(url), "https", "http")
        if parts is None or not (parts.scheme == "https" or is_loopback(parts.hostname)):
            raise ValueError("it must be an https URL, or http on loopback")
        return url


class BounceSettings(SettingsGroup):
    oauth: OAuthSettings | None = None
    url: SecretStr | None = None
    ca_file: FilePath | None = None
    maildir: Path | None = None

    @field_validator("url")
    @classmethod
    def _mailbox(cls, url: SecretStr, known: ValidationInfo) -> SecretStr:
        parts = server_url(url, "imap", "imaps")
        if parts is None or not (parts.username and (parts.password or known.data.get("oauth"))):
            raise ValueError("it must be imaps://user:password@host/folder or imap://…, with / ? # percent-encoded")
        return url


class PrivacySettings(SettingsGroup):
    keep_events_days: int = Field(400, ge=1, le=_CENTURY)
    keep_payloads_days: int = Field(30, ge=0, le=_CENTURY)
    keep_outbox_days: int = Field(30, ge=1, le=_CENTURY)
