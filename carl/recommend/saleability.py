"""Saleability s: the chance that a product passes the turnover threshold in the season 14 days ahead."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, cohen_kappa_score, roc_auc_score

from carl.core.records import Model, Trained
from carl.learning.arrays import Array
from carl.learning.boosting import Trees
from carl.recommend import seasons
from carl.recommend.market import YEAR, Market
from carl.recommend.seasons import Examples

KIND = "saleability"
NEUTRAL = 0.5

_MONTH = timedelta(days=30)
_LEVELS = 100  # Of a factor, the most common.
_NEW_WEIGHT = 3  # s is only ever asked about new products.
_SHOWN_AGAIN = 40_000
_ROUNDS = 60
_PARAMETERS = {
    "objective": "binary:logistic",
    "learning_rate": 0.1,
    "max_depth": 4,
    "min_child_weight": 2,
    "reg_lambda": 30,
    "max_bin": 64,
    "max_cat_to_onehot": _LEVELS + 1,
}


def recipe(success_share: float) -> str:
    return f"1, top {success_share:g}"


def saleability(market: Market, trees: Trees | None, success_share: float) -> Array:
    """s for each family."""
    if trees is None:
        return np.full(len(market.families), NEUTRAL)
    rows = pd.DataFrame({"family": np.arange(len(market.families))})
    return predict(
        trees, Examples(rows, seasons.sales_features(market, success_share), seasons.product_features(market))
    )


def train(market: Market, success_share: float, current: Model | None) -> Trained | None:
    """The model learns from the whole window. Its figures are those of a twin that has not seen the last part."""
    found = seasons.examples(market, success_share)
    if found is None:
        return None
    earlier, later = seasons.split_by_time(found, current.as_of if current else date.min)
    figures, rival_score = {}, None
    if earlier.enough and 0 < later.success.mean() < 1:
        figures = _judge(later.success, predict(fit(earlier), later))
        if current and later.rows["day"].min().date() >= current.as_of:
            rival_score = _judge(later.success, predict(Trees.load(current.payload), later))["AUC"]
    model = Model(
        kind=KIND,
        as_of=market.day,
        window_start=max(market.opened_on, market.day - seasons.WINDOW),
        due_on=market.day + (YEAR if market.day - market.opened_on >= YEAR else _MONTH),
        recipe=recipe(success_share),
        payload=fit(found).dump(),
        score=figures.get("AUC"),
        metrics={"score": "AUC", **figures},
    )
    return Trained(model, rival_score)


def fit(found: Examples) -> Trees:
    # Sales explain so much that the features would go unlearned, so some rows are shown again without them.
    again = found[np.random.default_rng(0).random(len(found.rows)) * len(found.rows) < _SHOWN_AGAIN]
    factors = {name: _common(values) for name, values in found.product_features.items() if values.dtype.kind != "f"}
    notes: dict[str, Any] = {
        "numbers": [name for name in found.product_features if name not in factors],
        "levels": factors,
    }
    rows = np.vstack([_matrix(found, notes), _matrix(again.as_if_just_launched(), notes)])
    labels = np.concatenate([found.success, again.success])
    weights = np.where(
        np.concatenate([found.sales_features["age"], again.sales_features["age"]]) <= YEAR.days, _NEW_WEIGHT, 1
    )
    # Trees give all bestsellers one leaf. Starting them from a smooth curve in sales keeps the top in order.
    notes["curve"] = (
        LogisticRegression(fit_intercept=False, max_iter=1000).fit(_terms(rows), labels, weights).coef_[0].tolist()
    )
    kinds = ["q"] * (rows.shape[1] - len(factors)) + ["c"] * len(factors)
    margin = _terms(rows) @ notes["curve"]
    data = xgboost.DMatrix(
        rows, labels, weight=weights, base_margin=margin, feature_types=kinds, enable_categorical=True
    )
    return Trees.fit(data, _ROUNDS, _PARAMETERS, **notes)


def predict(trees: Trees, found: Examples) -> Array:
    rows = _matrix(found, trees.notes)
    return trees.predict(rows, _terms(rows) @ trees.notes["curve"])


def call(success: Array, chances: Array) -> Array:
    """Call as many products successes as there were, the likeliest first. Successes are too rare for a cut at 0.5."""
    return chances > float(np.quantile(chances, 1 - success.mean()))


def _judge(success: Array, chances: Array) -> dict[str, float]:
    called = call(success, chances)
    return {
        "accuracy": float(accuracy_score(success, called)),
        "kappa": float(cohen_kappa_score(success, called)),
        "AUC": float(roc_auc_score(success, chances)),
    }


def _common(values: pd.Series) -> list[str]:
    return values.value_counts().sort_index().nlargest(_LEVELS).index.tolist()


def _terms(rows: Array) -> Array:
    """The curve's terms: the sales, and a constant each for products with and without any."""
    sales = rows[:, : len(seasons.SALES)].astype(float)
    unsold = np.isnan(sales[:, 0])
    return np.column_stack([np.nan_to_num(sales), unsold, ~unsold])


def _matrix(found: Examples, notes: dict[str, Any]) -> Array:
    """The features that a model was trained on. One that has since gone, or changed its kind, is missing."""
    product_features = found.product_features.reindex(columns=[*notes["numbers"], *notes["levels"]])
    numbers = [pd.to_numeric(product_features[name], errors="coerce") for name in notes["numbers"]]
    factors = [
        pd.Index(levels).get_indexer(pd.Index(product_features[name])) for name, levels in notes["levels"].items()
    ]
    coded = np.array([*numbers, *(np.where(codes < 0, np.nan, codes) for codes in factors)], np.float32)
    return np.hstack(
        [found.sales_features.to_numpy(np.float32), coded.reshape(product_features.shape[::-1]).T[found.rows["family"]]]
    )
