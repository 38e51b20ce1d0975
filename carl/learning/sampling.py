"""Choose customers by a hash of their id, so that the choice is the same on every day and machine."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np


def stable_sample(ids: Iterable[str], size: int) -> list[str]:
    return sorted(stable_order(ids)[:size])


def stable_order(ids: Iterable[str]) -> list[str]:
    names = np.array(sorted(ids), object)
    ordered: list[str] = names[np.argsort(np.fromiter(map(_hash, names), np.uint32), kind="stable")].tolist()
    return ordered


def fold(name: str, folds: int) -> int:
    return _hash(name) % folds


def _hash(name: str) -> int:
    return crc32(name.encode())
