"""What a reader sees as alike: products of one kind, or whose titles share a telling word."""

import numpy as np
import pandas as pd
from scipy import sparse

from carl.learning.arrays import Array
from carl.recommend.names import Names, not_common
from carl.recommend.words import Sparse, presence, tf_idf

_COMMON_WORD, _COMMON_KIND = 0.1, 0.9  # Shares of the families, above which a word or a kind tells nothing.
# The least cosine of two titles' telling words. One word in common between two long titles is no reason.
_ALIKE = 0.3
_ALIKE_ACROSS_KINDS = 0.5  # Where a category says that they are different things.


class Likeness:
    """Products are named by their row in the catalogue."""

    def __init__(self, names: Names) -> None:
        products = names.catalogue.products
        count, families = len(products), products["family"].nunique()
        telling = not_common(names.naming_words, _COMMON_WORD * families)
        kinds = not_common(names.categories, _COMMON_KIND * families)
        self._kind_of = np.full(count, -1)
        self._kind_of[kinds["row"]] = pd.factorize(kinds["term"])[0]
        self._title_of = pd.factorize(products["title"].astype("str").str.casefold())[0]
        # A dot product of two rows is the cosine of their telling words, plus 1 if they are of one kind.
        self._vectors = sparse.hstack([tf_idf(telling, count), presence(kinds, count)], format="csr")

    def pairs(self, left_group: Array, left: Array, right_group: Array, right: Array) -> tuple[Array, Array]:
        """The positions in `left` and in `right` of all products that are in one group and alike.

        Products with the same title are not: "this, because you ordered this" reads as a mistake.
        """
        found = _dots_within(left_group, self._vectors[left], right_group, self._vectors[right])
        ours, theirs = self._kind_of[left[found.row]], self._kind_of[right[found.col]]
        alike = found.data >= np.where(ours != theirs, _ALIKE_ACROSS_KINDS, _ALIKE)
        alike &= self._title_of[left[found.row]] != self._title_of[right[found.col]]
        return found.row[alike], found.col[alike]


def _dots_within(left_group: Array, left: Sparse, right_group: Array, right: Sparse) -> Sparse:
    """The dot products of the rows that are in one group. Each group gets columns of its own, so it meets no other."""
    both = sparse.vstack([left, right], format="csr")
    groups = np.repeat(np.concatenate([left_group, right_group]), np.diff(both.indptr))
    columns, distinct = pd.factorize(groups * both.shape[1] + both.indices)
    both = sparse.csr_array((both.data, columns, both.indptr), shape=(both.shape[0], len(distinct)))
    return (both[: len(left_group)] @ both[len(left_group) :].T).tocoo()
