"""Each of 20,000 products' 20 nearest among 6,000 new ones, by 13 features and the title's words."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from benchmarks import shop
from benchmarks.harness import Bench, Row, in_turns
from carl.recommend.gower import TITLE_WEIGHT, Gower
from carl.recommend.words import Titles, words

N = 20
NUMBERS = ["price", "height"]
_NOT_FEATURES = ["product_id", "title", "url", "image_url", "launched_on", "age", "appeal"]
_BLOCK = 100

Matches = Callable[[np.ndarray], np.ndarray]
"""For some products, the number of factors that they share with each new one."""


def measure(bench: Bench) -> Iterator[Row]:
    count, new = max(round(20_000 * bench.scale), 2000), 6000
    made = shop.products(20_000, np.random.default_rng(0), np.datetime64("2026-01-01", "s"))
    features, titles = made.drop(columns=_NOT_FEATURES).astype(dict.fromkeys(NUMBERS, float)), made["title"]
    products, among = np.arange(count), np.arange(len(features) - new, len(features))
    work = f"Gower top-{N}, {count:,} × {new:,}, {features.shape[1]} features and title words"

    def by_carl() -> np.ndarray:
        return Gower(features, {}, Titles(words(titles), len(titles))).nearest(products, among, np.arange(new), N)[1]

    baselines = {"one-hot columns multiplied by BLAS": by_one_hot, "SciPy's Hamming": by_hamming}
    others = (partial(by_libraries, features, titles, products, among, matches) for matches in baselines.values())
    (ours, seconds), *answers = in_turns(by_carl, *others)
    for baseline, (theirs, their_seconds) in zip(baselines, answers, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
        yield Row(work, f"SciPy and scikit-learn, with {baseline}", seconds, their_seconds, target=3)


def by_libraries(
    features: pd.DataFrame,
    titles: pd.Series,
    products: np.ndarray,
    among: np.ndarray,
    factors: Callable[[pd.DataFrame, np.ndarray], Matches],
) -> np.ndarray:
    """In blocks and in single precision, with the new products' words as a dense table and no full sort."""
    numbers = (features[NUMBERS] / (features[NUMBERS].max() - features[NUMBERS].min())).to_numpy()
    vectors = TfidfVectorizer(binary=True, dtype=np.float32).fit_transform(titles)
    vectors = vectors[:, np.unique(vectors[among].indices)]
    new_words, matches = (TITLE_WEIGHT * vectors[among].T).toarray("C"), factors(features.drop(columns=NUMBERS), among)
    found = []
    for rows in np.array_split(products, len(products) // _BLOCK):
        total = vectors[rows] @ new_words
        total += matches(rows)
        total -= cdist(numbers[rows], numbers[among], "cityblock")
        found.append(np.take_along_axis(total, np.argpartition(total, -N, axis=1)[:, -N:], axis=1))
    return (np.sort(np.vstack(found), axis=1)[:, ::-1] + len(NUMBERS)) / (features.shape[1] + TITLE_WEIGHT)


def by_one_hot(factors: pd.DataFrame, among: np.ndarray) -> Matches:
    table = OneHotEncoder(sparse_output=False, dtype=np.float32).fit_transform(factors)
    new = table[among].T
    return lambda rows: table[rows] @ new


def by_hamming(factors: pd.DataFrame, among: np.ndarray) -> Matches:
    codes = np.column_stack([pd.factorize(values)[0] for _, values in factors.items()]).astype(float)
    new = codes[among]
    return lambda rows: codes.shape[1] * (1 - cdist(codes[rows], new, "hamming"))
