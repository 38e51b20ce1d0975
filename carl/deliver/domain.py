"""What DNS says of the sender's domain."""

from dns import resolver
from dns.exception import DNSException

from carl.core.errors import CarlError


def has_spf(domain: str) -> bool:
    return _publishes(domain, b"v=spf1")


def has_dmarc(domain: str) -> bool:
    """A subdomain without a policy has its parent's."""
    labels = domain.split(".")
    return any(_publishes(".".join(["_dmarc", *labels[cut:]]), b"v=dmarc1") for cut in range(len(labels) - 1))


def _publishes(name: str, start: bytes) -> bool:
    try:
        return any(b"".join(record.strings).lower().startswith(start) for record in resolver.resolve(name, "TXT"))
    except (resolver.NXDOMAIN, resolver.NoAnswer):
        return False
    except DNSException:
        raise CarlError(f"DNS gave no answer for {name}.") from None
