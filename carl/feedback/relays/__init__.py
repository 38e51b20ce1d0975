"""The relay providers, a file each."""

from carl.feedback.relays import postmark, ses
from carl.feedback.relays.provider import Provider

PROVIDERS = {provider.name: provider for provider in (postmark.PROVIDER, ses.PROVIDER)}


def provider_at(host: str) -> Provider | None:
    return next((provider for provider in PROVIDERS.values() if host.endswith(provider.domain)), None)
