"""Experiment arms."""

from hashlib import sha256

from carl.core.records import Arm
from carl.settings.campaign import ExperimentSettings


def arm(address: str, shares: ExperimentSettings) -> Arm:
    """The two control arms grow from opposite ends, so changing one share moves nobody in the other."""
    place = int.from_bytes(sha256(f"arm:{address}".encode()).digest()[:6]) / 2**48
    if place < shares.holdout:
        return Arm.HOLDOUT
    return Arm.NEWSLETTER if place >= 1 - shares.newsletter else Arm.CARL
