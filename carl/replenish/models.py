"""The chance that a customer buys a product again in the next four weeks, given that they order at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import logit

from carl.learning.arrays import Array
from carl.learning.boosting import Trees
from carl.learning.models import StoredModel
from carl.replenish.demand import Demand
from carl.replenish.signals import ESTIMATE, INPUTS

_SUREST = 0.999


@dataclass(frozen=True)
class StandIn:
    """The estimate from counts alone."""

    demand: Demand

    def predict(self, rows: pd.DataFrame) -> Array:
        return _estimate(rows)


@dataclass(frozen=True)
class LearnedChance:
    """A Model. Its trees start from the stand-in's chance, so they leave it only as far as the evidence goes.

    It carries the products' figures, so that a daily run reads only the purchases of the customers who are due.
    """

    demand: Demand
    trees: Trees
    inputs: ClassVar[Sequence[str]] = tuple(INPUTS)

    @classmethod
    def load(cls, stored: StoredModel) -> "LearnedChance":
        with np.load(BytesIO(stored.payload)) as parts:
            figures = pd.DataFrame(parts["figures"], parts["product_ids"], parts["columns"])
            demand = Demand(stored.as_of, float(parts["shop_rate"]), figures)
            return cls(demand, Trees.load(replace(stored, payload=parts["trees"].tobytes())))

    def dump(self) -> bytes:
        figures, payload = self.demand.figures, BytesIO()
        np.savez_compressed(
            payload,
            trees=np.frombuffer(self.trees.dump(), np.uint8),
            shop_rate=self.demand.shop_rate,
            figures=figures.to_numpy(),
            product_ids=np.array(figures.index.tolist(), str),
            columns=np.array(figures.columns.tolist(), str),
        )
        return payload.getvalue()

    def predict(self, rows: pd.DataFrame) -> Array:
        return self.trees.predict(rows, starting_log_odds(rows))

    def contributions(self, rows: pd.DataFrame) -> pd.DataFrame:
        moves = self.trees.contributions(rows)
        return moves.assign(**{ESTIMATE: moves[ESTIMATE] + starting_log_odds(rows)})


def starting_log_odds(rows: pd.DataFrame) -> Array:
    return np.asarray(logit(_estimate(rows)))


def _estimate(rows: pd.DataFrame) -> Array:
    return rows[ESTIMATE].to_numpy(float).clip(1 - _SUREST, _SUREST)
