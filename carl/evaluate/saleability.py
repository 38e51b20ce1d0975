"""Pichl et al.'s comparison of classifiers for saleability, on a shop's own products."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from carl.core import progress
from carl.evaluate.extra import installed
from carl.evaluate.history import History
from carl.evaluate.results import Result
from carl.learning.arrays import Array
from carl.learning.intervals import estimate
from carl.recommend import saleability, seasons
from carl.recommend.market import Market
from carl.recommend.seasons import Examples
from carl.settings import Settings

FOLDS = 5
PAPERS_SHARE = 0.4  # Of the paper's products, about this share were called successes.
_MOST_ROWS = 20_000  # For each classifier alike: the factorization machine is slow.

Classifier = Callable[[Examples, Examples], Array]


def backtest(history: History, settings: Settings) -> Iterator[Result]:
    if history.sales.empty:
        return
    market = Market(history.sales["day"].max().date() + timedelta(1), history.catalogue, history.sales)
    classifiers: dict[str, Classifier] = {"XGBoost": _xgboost, "MLP": _perceptron}
    if installed("myfm", "the factorization machine"):
        classifiers["factorization machine"] = _factorization_machine
    for case, found in _cases(market, settings.recommend.success_share):
        for split, parts in (("5 folds", _folds(found)), ("by time", [seasons.split_by_time(found)])):
            usable = [(known, unknown) for known, unknown in parts if known.enough and len(unknown.rows)]
            for name, classify in classifiers.items() if usable else ():
                progress.step(f"Backtesting saleability {case}, {split}: {name}")
                counts = pd.concat([_confusion(unknown, classify(known, unknown)) for known, unknown in usable])
                for measure, figure in (("accuracy", accuracy), ("kappa", kappa)):
                    yield Result(f"{case}, {split}", name, measure, estimate(counts.groupby(level=0).sum(), figure))


def accuracy(sums: pd.DataFrame) -> "pd.Series[float]":
    return sums["right"] / sums["rows"]


def kappa(sums: pd.DataFrame) -> "pd.Series[float]":
    success, called = sums["success"] / sums["rows"], sums["called"] / sums["rows"]
    by_chance = success * called + (1 - success) * (1 - called)
    return (accuracy(sums) - by_chance) / (1 - by_chance)


def _cases(market: Market, success_share: float) -> Iterator[tuple[str, Examples]]:
    if found := seasons.examples(market, PAPERS_SHARE):
        yield "as in the paper", _thinned(found.as_if_just_launched())
    if found := seasons.examples(market, success_share):
        yield "with recent sales", _thinned(found)


def _thinned(found: Examples) -> Examples:
    return found[np.random.default_rng(0).random(len(found.rows)) * len(found.rows) < _MOST_ROWS]


def _folds(found: Examples) -> list[tuple[Examples, Examples]]:
    """A row is a family in a season, and all rows of a family are in one fold."""
    fold = np.random.default_rng(0).permutation(len(found.product_features))[found.rows["family"]] % FOLDS
    return [(found[fold != held_back], found[fold == held_back]) for held_back in range(FOLDS)]


def _confusion(found: Examples, chances: Array) -> pd.DataFrame:
    called = saleability.call(found.success, chances)
    counts = {"rows": 1, "success": found.success, "called": called, "right": called == found.success}
    return pd.DataFrame(counts, index=found.rows["family"])


def _xgboost(known: Examples, unknown: Examples) -> Array:
    return saleability.fit(known).predict(unknown.inputs)


def _perceptron(known: Examples, unknown: Examples) -> Array:
    training, testing = _one_hot(known, unknown)
    network = MLPClassifier((10, 5, 5), learning_rate_init=0.01, batch_size=min(500, len(known.rows)), max_iter=40)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Stopping early regularises it.
        network.set_params(random_state=0).fit(training, known.success)
    return np.asarray(network.predict_proba(testing)[:, 1])


def _factorization_machine(known: Examples, unknown: Examples) -> Array:
    import myfm

    training, testing = _one_hot(known, unknown)
    with redirect_stderr(io.StringIO()):  # Its progress bar has no switch.
        machine = myfm.MyFMClassifier(rank=25, random_seed=0).fit(training, known.success, n_iter=30, n_kept_samples=20)
    return np.asarray(machine.predict_proba(testing))


def _one_hot(known: Examples, unknown: Examples) -> tuple[Any, Any]:
    """XGBoost's input in the form that the others need: scaled numbers with no gaps, and a column for each level."""
    training, testing = known.inputs, unknown.inputs
    numbers = [name for name, values in training.items() if values.dtype.kind == "f" and name != "month"]
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", max_categories=100),
    ).fit(training)
    return sparse.csr_matrix(encoder.transform(training)), sparse.csr_matrix(encoder.transform(testing))
