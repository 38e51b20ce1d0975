"""Sort rows by several keys."""

import numpy as np

from carl.learning.arrays import Array


def sort_order(groups: Array, *keys: Array) -> Array:
    """The order of rows by their group's number, then by each key, then by position.

    np.lexsort gives the same, but sorts every row by every key. Here a later key is used only on the rows still tied.
    """
    if not keys or not len(groups):
        return np.argsort(groups, kind="stable")
    packed = groups * len(groups) + _dense_rank(keys[0])
    order = np.argsort(packed)
    same = np.diff(packed[order]) == 0
    tied = np.r_[same, False] | np.r_[False, same]
    rows = np.sort(order[tied])
    order[tied] = rows[sort_order(_dense_rank(packed[rows]), *(key[rows] for key in keys[1:]))]
    return order


def _dense_rank(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]
