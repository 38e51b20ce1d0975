"""Boosted trees, kept in XGBoost's own format."""

import json
from typing import Any

import numpy as np
import xgboost

from carl.learning.arrays import Array


class Trees:
    """A trained booster, with the notes that are needed to make its input."""

    def __init__(self, booster: xgboost.Booster) -> None:
        self._booster = booster
        self.notes: dict[str, Any] = json.loads(booster.attr("notes") or "{}")

    @classmethod
    def fit(cls, rows: xgboost.DMatrix, rounds: int, parameters: dict[str, Any], **notes: Any) -> "Trees":
        booster = xgboost.train({"seed": 0, "verbosity": 0} | parameters, rows, rounds)
        booster.set_attr(notes=json.dumps(notes))
        return cls(booster)

    @classmethod
    def load(cls, payload: bytes) -> "Trees":
        return cls(xgboost.Booster(model_file=bytearray(payload)))

    def dump(self) -> bytes:
        return bytes(self._booster.save_raw())

    def predict(self, rows: Array, base_margin: Array | None = None) -> Array:
        if not len(rows):
            return np.zeros(0)
        scores: Array = self._booster.inplace_predict(rows, base_margin=base_margin)
        return scores.astype(float)

    def contributions(self, rows: Array) -> Array:
        """How far each column moved each row's score."""
        return self._booster.predict(xgboost.DMatrix(rows), pred_contribs=True)[:, :-1]
