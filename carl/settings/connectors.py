"""Where a Shopify or WooCommerce shop answers, and the secrets that open its API."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, SecretStr, StringConstraints, model_validator

from carl.settings.group import SettingsGroup, is_loopback, server_url


def _shop_url(url: str) -> str:
    parts = server_url(SecretStr(url.strip()), "https", "http")
    if not parts or "@" in parts.netloc or not (parts.scheme == "https" or is_loopback(parts.hostname)):
        raise ValueError("it must look like https://shop.example, with no login in it; http is for loopback only")
    return parts.geturl().rstrip("/")


def _secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not re.fullmatch(r"[ -~]+", text):  # The HTTP client's error would quote it.
        raise ValueError("it is empty or holds a character that no key has; copy it again")
    return SecretStr(text)


ShopUrl = Annotated[str, AfterValidator(_shop_url)]
Secret = Annotated[SecretStr, AfterValidator(_secret)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ShopifySettings(SettingsGroup):
    url: ShopUrl
    token: Secret | None = None
    client_id: Name | None = None
    client_secret: Secret | None = None

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if not bool(self.client_id) == bool(self.client_secret) != bool(self.token):
            raise ValueError("it needs either token, or client_id and client_secret")
        return self


class WooCommerceSettings(SettingsGroup):
    url: ShopUrl
    key: Secret
    secret: Secret
    consent_key: Name | None = None
