"""The recommenders that Lerche et al. set against reminders. They exist only for the backtest.

A basket matrix has a row for each session or case, and a 1 in the column of each product family in it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from carl.learning.arrays import Array

TOP = 10
_NEIGHBOURS = 5
_CASES_AT_ONCE = 100

Scorer = Callable[[sparse.csr_array], sparse.csr_array]
"""From some cases' baskets to a score for each family."""


def baskets(rows: Array, families: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, families)), shape=shape).sign()


def context_knn(sessions: sparse.csr_array) -> Scorer:
    """Equations 7 and 8: the summed cosines of the five most similar sessions that hold the product."""
    unit = _scaled(sessions, np.sqrt(sessions.sum(axis=1))).T.tocsr()

    def score(cases: sparse.csr_array) -> sparse.csr_array:
        cosines = _scaled(cases, np.sqrt(cases.sum(axis=1))) @ unit
        nearest = best_columns(cosines, _NEIGHBOURS)
        case, place = np.nonzero(nearest >= 0)
        return (cosines * baskets(case, nearest[case, place], cosines.shape)) @ sessions

    return score


def co_occurrence(sessions: sparse.csr_array) -> Scorer:
    """Equation 9: the summed confidence of the rules "who viewed j also viewed i"."""
    together = (sessions.T @ sessions).tocsr()
    support = together.diagonal()
    confidence = _scaled(together - sparse.diags_array(support), support)
    return lambda cases: cases @ confidence


def similarity(vectors: sparse.csr_array) -> Scorer:
    """The summed TF-IDF cosine with a basket's products."""
    terms = vectors.T.tocsr()
    return lambda cases: cases @ vectors @ terms


def recommend(scorer: Scorer, cases: sparse.csr_array, *barred: sparse.csr_array) -> list[Array]:
    """Each case's best families: first without limits, then once more without each of `barred`."""
    lists: list[list[Array]] = [[] for _ in range(len(barred) + 1)]
    for start in range(0, cases.shape[0], _CASES_AT_ONCE):
        part = slice(start, start + _CASES_AT_ONCE)
        scores = scorer(cases[part])
        for found, kept in zip(lists, [scores, *(scores - scores * known[part] for known in barred)], strict=True):
            found.append(best_columns(kept, TOP))
    return [np.vstack(found) for found in lists]


def fit_bpr(customers: sparse.csr_array) -> Any:
    """Raises ImportError without the extra `compare`."""
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    # One thread, because its threads race and would change the result from run to run.
    model = BayesianPersonalizedRanking(factors=32, learning_rate=0.05, iterations=50, num_threads=1, random_state=0)
    model.fit(sparse.csr_matrix(customers), show_progress=False)
    return model


def recommend_bpr(model: Any, customers: Array, known: sparse.csr_array) -> list[Array]:
    """Each case's best families, with and without those that the customer knows."""
    lists = []
    for no_repeats in (False, True):
        found, scores = model.recommend(customers, sparse.csr_matrix(known), min(TOP, known.shape[1]), no_repeats)
        # A barred family comes back with the lowest possible score if too few others remain.
        found = np.where(scores > np.finfo(np.float32).min, found, -1)
        lists.append(np.pad(found, [(0, 0), (0, TOP - found.shape[1])], constant_values=-1))
    return lists


def best_columns(scores: sparse.csr_array, top: int) -> Array:
    """Each row's columns with the highest positive scores, best first, padded with -1."""
    found = np.full((scores.shape[0], top), -1)
    for row, (start, end) in enumerate(zip(scores.indptr[:-1], scores.indptr[1:], strict=True)):
        values, columns = scores.data[start:end], scores.indices[start:end]
        near = (values > 0) & (values >= (np.partition(values, -top)[-top] if len(values) > top else 0))
        best = columns[near][np.lexsort((columns[near], -values[near]))[:top]]
        found[row, : len(best)] = best
    return found


def _scaled(matrix: sparse.csr_array, divisors: Array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(divisors, 1)) @ matrix)
