"""The relay providers, a file each."""

from carl.feedback.relays import mailgun, microsoft, postmark, ses
from carl.feedback.relays.provider import Provider

PROVIDERS = {module.PROVIDER.name: module.PROVIDER for module in (mailgun, microsoft, postmark, ses)}


def provider_at(host: str) -> Provider | None:
    return next((provider for provider in PROVIDERS.values() if host.endswith(provider.hosts)), None)
