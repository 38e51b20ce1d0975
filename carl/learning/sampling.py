"""Choose customers by a hash of their id, so that the choice is the same on every day and machine."""

from collections.abc import Iterable
from heapq import nsmallest
from zlib import crc32


def stable_sample(ids: Iterable[str], size: int) -> list[str]:
    return sorted(nsmallest(size, ids, key=lambda name: (_hash(name), name)))


def fold(name: str, folds: int) -> int:
    return _hash(name) % folds


def _hash(name: str) -> int:
    return crc32(name.encode())
