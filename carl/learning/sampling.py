"""Choose customers by a hash of their id, so that the choice is the same on every day and machine."""

from collections.abc import Collection
from heapq import nsmallest
from zlib import crc32


def stable_sample(ids: Collection[str], size: int) -> list[str]:
    return sorted(name for _, name in nsmallest(size, zip(map(_hash, ids), ids, strict=True)))


def fold(name: str, folds: int) -> int:
    return _hash(name) % folds


def _hash(name: str) -> int:
    return crc32(name.encode())
