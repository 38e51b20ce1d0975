"""What a reader sees as alike: products of one kind, or whose titles share a telling word."""

import numpy as np
import pandas as pd
from scipy import sparse

from carl.core.frames import Catalogue
from carl.learning.arrays import Array
from carl.recommend import plain_words
from carl.recommend.words import UNSPACED, Sparse, Terms, presence, tf_idf, words

_FEW = 10  # What no more families than this have in common is never too common to tell anything.

_OPTIONS = r"(?:^|_)(?:colou?r|farbe|couleur|colore|kleur|size|gr(?:ö|oe?)(?:ß|ss)e|taille|talla|taglia|maat)(?:$|_)"
_COMMON_WORD, _COMMON_KIND = 0.1, 0.9  # Shares of the families, above which a word or a kind tells nothing.
# The least cosine of two titles' telling words. One word in common between two long titles is no reason.
_ALIKE = 0.3
_ALIKE_ACROSS_KINDS = 0.5  # Where a category says that they are different things.


class Likeness:
    """Products are named by their row in the catalogue."""

    def __init__(self, catalogue: Catalogue) -> None:
        count, families = len(catalogue.products), catalogue.products["family"].nunique()
        telling = not_common(naming_words(catalogue), _COMMON_WORD * families)
        kinds = not_common(categories(catalogue), _COMMON_KIND * families)
        self._kind_of = np.full(count, -1)
        self._kind_of[kinds["row"]] = pd.factorize(kinds["term"])[0]
        self._title_of = pd.factorize(catalogue.products["title"].astype("str").str.casefold())[0]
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


def naming_words(catalogue: Catalogue) -> Terms:
    """The words of each title that say what the product is, in their order, with its family.

    Colours, sizes and fillers are left out, and so are options: the words that only some variants of a family have.
    """
    family_of = pd.factorize(catalogue.products["family"])[0]
    found = words(catalogue.products["title"])
    found, term = found.assign(family=family_of[found["row"]]), found["term"]
    options = catalogue.features.filter(regex=_OPTIONS).select_dtypes(exclude="float").to_numpy(object).ravel()
    plain = term.isin(words(pd.Series([plain_words.ALL, *pd.unique(options)]))["term"])
    short = (term.str.len() < 3) & ~term.str.match(UNSPACED.pattern)
    in_all = found.groupby(["family", "term"])["row"].transform("size") == np.bincount(family_of)[found["family"]]
    return found[in_all & ~plain & ~short]


def categories(catalogue: Catalogue) -> Terms:
    """The category of each product that has a real one, with its family."""
    products = catalogue.products
    term, family = products["category"].astype("str").str.casefold(), pd.factorize(products["family"])[0]
    found = pd.DataFrame({"row": np.arange(len(products)), "term": term.array, "family": family})
    return found[found["term"].notna() & ~found["term"].isin(plain_words.NO_KINDS)]


def not_common(terms: Terms, most: float) -> Terms:
    """Without the terms that more than so many families have."""
    return terms[terms.groupby("term")["family"].transform("nunique") <= max(most, _FEW)]


def _dots_within(left_group: Array, left: Sparse, right_group: Array, right: Sparse) -> Sparse:
    """The dot products of the rows that are in one group. Each group gets columns of its own, so it meets no other."""
    both = sparse.vstack([left, right], format="csr")
    groups = np.repeat(np.concatenate([left_group, right_group]), np.diff(both.indptr))
    columns, distinct = pd.factorize(groups * both.shape[1] + both.indices)
    both = sparse.csr_array((both.data, columns, both.indptr), shape=(both.shape[0], len(distinct)))
    return (both[: len(left_group)] @ both[len(left_group) :].T).tocoo()
