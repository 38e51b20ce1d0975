"""Settings: the environment wins over the workspace's carl.toml."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from carl.core.errors import CarlError
from carl.settings.campaign import ExperimentSettings, ShopSettings
from carl.settings.content import OfferSettings, VariantSettings, Words
from carl.settings.feedback import BounceSettings, PrivacySettings
from carl.settings.mail import LinkSettings, MailSettings
from carl.settings.recommend import RecommendSettings
from carl.settings.remind import RemindSettings
from carl.settings.report import ReportSettings
from carl.settings.rules import RuleSettings
from carl.settings.sources import FeatureSettings, FileSettings, SyncSettings
from carl.settings.timing import TimingSettings

SETTINGS_FILE = "carl.toml"
SECRET_FILE = "secret"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CARL_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: SecretStr | None = None
    shop: ShopSettings = ShopSettings()
    mail: MailSettings = MailSettings()
    links: LinkSettings = LinkSettings()
    experiment: ExperimentSettings = ExperimentSettings()
    variant: VariantSettings = VariantSettings()
    rules: RuleSettings = RuleSettings()
    offer: OfferSettings = OfferSettings()
    words: Words = Field(default_factory=dict)
    files: FileSettings = FileSettings()
    features: FeatureSettings = FeatureSettings()
    sync: SyncSettings = SyncSettings()
    timing: TimingSettings = TimingSettings()
    recommend: RecommendSettings = RecommendSettings()
    remind: RemindSettings = RemindSettings()
    bounces: BounceSettings = BounceSettings()
    privacy: PrivacySettings = PrivacySettings()
    report: ReportSettings = ReportSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def default_home() -> Path:
    return Path(os.environ.get("CARL_HOME") or ".").expanduser().resolve()


def load(home: Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Read the settings. `overrides` is shaped like carl.toml and wins over it, but not over the environment."""
    secret, file = home / SECRET_FILE, home / SETTINGS_FILE
    values = {"links": {"secret": secret.read_text().strip()}} if secret.is_file() else {}
    try:
        written = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.is_file() else {}
        return Settings(**_merged(_merged(values, written), overrides or {}))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CarlError(f"{file} is not valid TOML in UTF-8: {error}.") from None
    except SettingsError as error:
        raise CarlError(f"A CARL_ variable that holds a table or list is not valid JSON: {error}.") from None
    except ValidationError as error:
        raise CarlError(_first_problem(error)) from None


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {name for name in base.keys() & over.keys() if isinstance(base[name], dict) and isinstance(over[name], dict)}
    return {**base, **over, **{name: _merged(base[name], over[name]) for name in both}}


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    path = [str(part) for part in problem["loc"]]
    name = f"{'.'.join(path)} (CARL_{'__'.join(path).upper()})"
    if problem["type"] == "extra_forbidden":
        return f"There is no setting {name}; check its spelling."
    why = problem["msg"].removeprefix("Value error, ")
    return f"The setting {name} is wrong: {why[0].lower()}{why[1:]}."
