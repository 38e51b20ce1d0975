"""What the products are called: the words of their titles, and their categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from carl.core.frames import Catalogue, among
from carl.learning.arrays import Array
from carl.recommend import plain_words
from carl.recommend.words import UNSPACED, Terms, words

_FEW = 10  # What no more families than this have in common is never too common to tell anything.
_OPTIONS = r"(?:^|_)(?:colou?r|farbe|couleur|colore|kleur|size|gr(?:ö|oe?)(?:ß|ss)e|taille|talla|taglia|maat)(?:$|_)"


@dataclass(frozen=True)
class Names:
    """Each term comes with its product's family."""

    catalogue: Catalogue

    @cached_property
    def title_words(self) -> Terms:
        found = words(self.catalogue.products["title"])
        return found.assign(family=self._family_of[found["row"]])

    @cached_property
    def naming_words(self) -> Terms:
        """The words of each title that say what the product is, in their order.

        Colours, sizes and fillers are left out, and so are options: words that only some variants of a family have.
        """
        found, term = self.title_words, self.title_words["term"]
        options = self.catalogue.features.filter(regex=_OPTIONS).select_dtypes(exclude="float").to_numpy(object).ravel()
        plain = among(term, words(pd.Series([plain_words.ALL, *pd.unique(options)]))["term"])
        short = (term.str.len() < 3) & ~term.str.match(UNSPACED.pattern)
        variants = np.bincount(self._family_of)[found["family"]]
        return found[(found.groupby(["family", "term"])["row"].transform("size") == variants) & ~plain & ~short]

    @cached_property
    def categories(self) -> Terms:
        """Of each product that has a real one."""
        term = self.catalogue.products["category"].astype("str").str.casefold()
        found = pd.DataFrame({"row": np.arange(len(term)), "term": term.array, "family": self._family_of})
        return found[found["term"].notna() & ~found["term"].isin(plain_words.NO_KINDS)]

    @cached_property
    def _family_of(self) -> Array:
        return pd.factorize(self.catalogue.products["family"])[0]


def not_common(terms: Terms, most: float) -> Terms:
    """Without the terms that more than so many families have."""
    return terms[terms.groupby("term")["family"].transform("nunique") <= max(most, _FEW)]
