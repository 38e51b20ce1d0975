"""Learned reminders: a weighted sum of signals, fitted to which of their interests customers went on to buy.

Many shops have only hundreds of such purchases to learn from, and on so few a conditional logit beats boosted trees.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.remind.browsing import Browsing
from carl.remind.choices import Choices
from carl.remind.products import ProductIndex
from carl.remind.signals import Crowd, signals, weigh
from carl.settings.behaviour import RemindSettings

STAND_IN = {
    "days since": -0.2,
    "sessions": 0.4,
    "looks, halving in 4 days": 0.4,
    "looks, halving in 16 days": 0.4,
    "cart": 0.8,
    "wish list": 0.4,
}
_LEAST_CHOICES = 30
_CAUTION = 200  # The pull toward the stand-in, worth about this many choices.


@dataclass(frozen=True)
class LearnedReminders:
    """A strategy. `appeal` is the crowd's part of the score, for each product on the shelf."""

    weights: Mapping[str, float]
    appeal: Array

    @classmethod
    def stand_in(cls, index: ProductIndex) -> "LearnedReminders":
        return cls(STAND_IN, np.zeros(len(index.ids)))

    @classmethod
    def fit(cls, choices: Choices, now: Browsing) -> "LearnedReminders | None":
        if len(np.unique(choices.choice)) < _LEAST_CHOICES:
            return None
        weights = fit_weights(choices, choices.hits)
        return cls(weights, weigh(Crowd.of(now).by_product(now.index.catalogue.products), weights))

    @classmethod
    def load(cls, payload: bytes, index: ProductIndex) -> "LearnedReminders":
        stored = json.loads(payload)
        return cls(stored["weights"], pd.Series(stored["appeal"], dtype=float).reindex(index.ids).fillna(0).to_numpy())

    def dump(self, index: ProductIndex) -> bytes:
        appeal = dict(zip(index.ids.tolist(), self.appeal.round(6).tolist(), strict=True))
        return json.dumps({"weights": dict(self.weights), "appeal": appeal}).encode()

    def __call__(self, browsing: Browsing, allowed: Array, settings: RemindSettings) -> Array:
        interests, scores = np.flatnonzero(allowed), np.full(len(allowed), np.nan)
        own = weigh(signals(browsing, interests), self.weights)
        scores[interests] = (own + self.appeal[browsing.interest_product[interests]]).round(9)
        return scores


def fit_weights(choices: Choices, hits: Array) -> dict[str, float]:
    """The weights under which these hits were the likeliest picks of their choices."""
    if not hits.any():
        return STAND_IN
    chosen = np.isin(choices.choice, choices.choice[hits])
    rows, choice = choices.signals[chosen], pd.factorize(choices.choice[chosen])[0]
    centred = (rows - rows.groupby(choice).transform("mean")).to_numpy()
    spread = centred.std(axis=0).clip(min=0.05)
    prior = np.array([STAND_IN.get(name, 0) for name in rows.columns])
    weights = _conditional_logit(centred / spread, choice, hits[chosen], prior * spread) / spread
    return dict(zip(rows.columns, weights.round(6).tolist(), strict=True))


def _conditional_logit(rows: Array, choice: Array, hits: Array, prior: Array) -> Array:
    from scipy.optimize import minimize

    target = hits / np.bincount(choice, hits)[choice]

    def loss(weights: Array) -> tuple[float, Array]:
        scores, moved = rows @ weights, weights - prior
        odds = np.exp(scores)
        sums = np.bincount(choice, odds)
        value = np.log(sums).sum() - target @ scores + _CAUTION * moved @ moved / 2
        return value, (odds / sums[choice] - target) @ rows + _CAUTION * moved

    return np.asarray(minimize(loss, prior, jac=True, method="L-BFGS-B").x)
