"""Experiment arms."""

from hashlib import sha256

from carl.core.records import Arm
from carl.settings.campaign import ExperimentSettings


def arm(address: str, shares: ExperimentSettings) -> Arm:
    """The two control arms grow from opposite ends, so changing one share moves nobody in the other.

    The variant is drawn apart from them, among those who are left.
    """
    place = _draw(f"arm:{address}")
    if place < shares.holdout:
        return Arm.HOLDOUT
    if place >= 1 - shares.newsletter:
        return Arm.NEWSLETTER
    left = 1 - shares.holdout - shares.newsletter
    return Arm.VARIANT if shares.variant and _draw(f"variant:{address}") * left < shares.variant else Arm.CARL


def _draw(text: str) -> float:
    return int.from_bytes(sha256(text.encode()).digest()[:6]) / 2**48
