"""Near-twins: products that a reader takes for one thing in several colours or patterns."""

import numpy as np
import pandas as pd

from carl.core.frames import Catalogue
from carl.recommend import plain_words
from carl.recommend.likeness import categories, naming_words, not_common
from carl.recommend.words import Terms, words

_LARGEST = 0.25  # As a share of the families. A phrase in more titles than this is how the shop names its products.


def twin_groups(catalogue: Catalogue) -> pd.Series:
    """By product_id, a number that near-twins share.

    Each product joins the largest group that it fits. Products with the same title are always in one group.
    """
    products = catalogue.products
    fits = not_common(_descriptions(catalogue), _LARGEST * products["family"].nunique())
    fits = fits.assign(size=fits.groupby("term")["family"].transform("nunique"))
    largest = fits.sort_values(["size", "term"], ascending=[False, True]).drop_duplicates("row").set_index("row")
    titles = products["title"].astype("str").str.casefold()
    names = largest["term"].reindex(np.arange(len(products))).set_axis(products.index).fillna(titles)
    return pd.Series(pd.factorize(names.groupby(titles).transform("first"))[0], products.index)


def _descriptions(catalogue: Catalogue) -> Terms:
    """What can make products twins: within a category, two neighbouring words or a one-word name, or else a colour."""
    named, kinds = naming_words(catalogue), categories(catalogue).set_index("row")["term"]
    by_title = named.groupby("row")["term"]
    phrase = (named["term"] + " " + by_title.shift(-1)).fillna(named["term"].where(by_title.transform("size") == 1))
    phrases = named.assign(term=phrase + " in " + kinds.reindex(named["row"]).fillna("").array)
    # Without a category, the last word usually says what a thing is.
    things = kinds.combine_first(by_title.last())
    found = words(catalogue.products["title"])
    colours = found[found["term"].isin(words(pd.Series([plain_words.COLOURS]))["term"])].drop_duplicates("row")
    family = pd.factorize(catalogue.products["family"])[0][colours["row"]]
    coloured = colours.assign(term=colours["term"] + ": " + things.reindex(colours["row"]).array, family=family)
    return pd.concat([phrases, coloured], ignore_index=True).dropna()
