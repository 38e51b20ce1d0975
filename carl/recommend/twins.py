"""Near-twins: products that a reader takes for one thing in several colours or patterns."""

import numpy as np
import pandas as pd

from carl.recommend import plain_words
from carl.recommend.names import Names, not_common
from carl.recommend.words import Terms, words

_LARGEST = 0.25  # As a share of the families. A phrase in more titles than this is how the shop names its products.
_COLOUR_WEIGHT = 0.5


def twin_groups(names: Names) -> pd.Series:
    """By product_id, a number that near-twins share.

    Of the groups that a product fits, it joins the one with the highest size × weight. Products with the same title
    are always in one group.
    """
    products, named, kinds = names.catalogue.products, names.naming_words, names.categories.set_index("row")["term"]
    fits = pd.concat([_by_phrase(named, kinds), _by_colour(names, kinds)], ignore_index=True).dropna()
    fits = not_common(fits, _LARGEST * products["family"].nunique())
    size = fits.groupby("term")["family"].transform("nunique")
    fits = fits.assign(strength=size * fits["weight"])[size > 1]
    chosen = fits.sort_values(["strength", "term"], ascending=[False, True]).drop_duplicates("row").set_index("row")
    titles = products["title"].astype("str").str.casefold()
    groups = chosen["term"].reindex(np.arange(len(products))).set_axis(products.index).fillna(titles)
    return pd.Series(pd.factorize(groups.groupby(titles).transform("first"))[0], products.index)


def _by_phrase(named: Terms, kinds: pd.Series) -> Terms:
    """Groups of one kind with two neighbouring words, in any order, or with a one-word name.

    The weight is how often the rarer word comes with the other, so "lunch bag" beats "vintage bag".
    """
    named = named.assign(titles=named.groupby("term")["family"].transform("nunique")).reset_index(drop=True)
    by_title, word = named.groupby("row"), named["term"]
    other = by_title["term"].shift(-1).fillna(word.where(by_title["term"].transform("size") == 1))
    phrase = (word + " " + other).where(word <= other, other + " " + word)
    rarer = np.fmin(named["titles"], by_title["titles"].shift(-1))
    weight = named["family"].groupby(phrase).transform("nunique") / rarer
    # A product without a category counts as of the phrase's commonest.
    kind = named["row"].map(kinds).astype("str")
    commonest = pd.DataFrame({"phrase": phrase, "kind": kind}).value_counts().reset_index().drop_duplicates("phrase")
    kind = kind.fillna(phrase.map(commonest.set_index("phrase")["kind"]).astype("str")).fillna("")
    return named[["row", "family"]].assign(term=phrase + " in " + kind, weight=weight)


def _by_colour(names: Names, kinds: pd.Series) -> Terms:
    """Groups of one kind and one colour. Without a category, the last word usually says what a thing is."""
    things, found = kinds.combine_first(names.naming_words.groupby("row")["term"].last()), names.title_words
    colours = found[found["term"].isin(words(pd.Series([plain_words.COLOURS]))["term"])].drop_duplicates("row")
    term = colours["term"] + ": " + things.reindex(colours["row"]).array
    return colours.assign(term=term, weight=_COLOUR_WEIGHT)
