"""Whole-array idioms for rows that come in sorted groups."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def places(groups: Array) -> Array:
    """Each row's place in its group, from 0. The groups are sorted."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    return np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))


def best(groups: Array, scores: Array, top: int) -> Array:
    """The rows with the `top` highest scores of each group, best first. Of equals, the earlier row wins."""
    order = np.lexsort((-scores, groups))
    return order[places(groups[order]) < top]


def spread(sizes: Array) -> tuple[Array, Array]:
    """For groups of these sizes, laid end to end: each row's group and its place in it."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return groups, np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups]


def batches(costs: Array, budget: int) -> Iterator[slice]:
    """Runs of rows that cost about the budget each. There is always one, if only an empty one."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1
    return (slice(start, end) for start, end in pairwise([0, *cuts.tolist(), len(costs)]))
