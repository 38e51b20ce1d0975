"""Customers' tastes as vectors, and what those with like tastes have bought lately."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from carl.learning.arrays import Array
from carl.recommend import seasons
from carl.recommend.baskets import Baskets
from carl.recommend.market import Market

Sparse: TypeAlias = Any
Taste: TypeAlias = Callable[[Baskets], Sparse]
"""Gives a unit vector for each customer."""

_RIDGE = 6


def fading(days_ago: Array, half: int) -> Array:
    """A purchase's weight, which is a half after so many days."""
    return 1 / (1 + (days_ago / half) ** 2)


def by_family(market: Market, baskets: Baskets, weights: Array) -> Sparse:
    cells = baskets.customer, market.family_of[baskets.product]
    return sparse.csr_array((weights, cells), shape=(len(baskets), len(market.families)))


def taste(market: Market, half: int, meanings: Sparse = None) -> Taste:
    """Taste in products or, given each family's words, in words."""

    def of(baskets: Baskets) -> Sparse:
        bought = by_family(market, baskets, fading(baskets.days_ago, half))
        return unit(bought if meanings is None else bought @ meanings)

    return of


def words(market: Market) -> Sparse:
    """Each family's title words and factors, by TF-IDF."""
    titles = market.catalogue.products["title"].groupby(market.family_of).first().str.lower().str.findall(r"\w+")
    factors = seasons.product_features(market).select_dtypes(exclude="float").stack().dropna()
    terms = [[*title, ""] for title in titles]  # The empty word keeps the vocabulary from ever being empty.
    for (family, name), value in zip(factors.index, factors, strict=True):
        terms[family].append(f"{name}={value}")
    return sparse.csr_array(TfidfVectorizer(analyzer=list, binary=True).fit_transform(terms))


def unit(vectors: Sparse) -> Sparse:
    return normalize(vectors) if vectors.shape[0] else vectors


class Neighbourhood:
    """Scores the candidates by what peers chose, each peer weighted by the square of their likeness to the customer."""

    def __init__(self, taste: Taste, peers: Baskets, choices: Sparse) -> None:
        self._taste, self._peers, self._choices = taste, taste(peers).T.tocsr(), unit(choices)

    def __call__(self, baskets: Baskets) -> Array:
        scores: Array = ((self._taste(baskets) @ self._peers).power(2) @ self._choices).toarray()
        return scores / max(self._choices.shape[0], 1)


class Regression:
    """Scores the candidates by kernel ridge regression from peers' tastes to their choices, trusting the latest most.

    Unlike a neighbourhood, it discounts what all peers have in common.
    """

    def __init__(self, taste: Taste, peers: Baskets, choices: Sparse, freshness: Array) -> None:
        vectors = taste(peers)
        self._taste, self._ids, self._peers, self._choices = taste, peers.customer_ids, vectors.T.tocsr(), unit(choices)
        self._inverse = np.linalg.inv((vectors @ self._peers).toarray() + np.diag(_RIDGE / freshness))

    def __call__(self, baskets: Baskets) -> Array:
        weights = (self._taste(baskets) @ self._peers).toarray() @ self._inverse
        # A customer who is a peer is taken out again: their own row would say that they want nothing more.
        as_peer = self._ids.get_indexer(baskets.customer_ids)
        rows, own = np.flatnonzero(as_peer >= 0), as_peer[as_peer >= 0]
        weights[rows] -= self._inverse[own] * (weights[rows, own] / self._inverse[own, own])[:, None]
        return np.asarray(weights @ self._choices)
