"""The difference between two arms, with heavy tails capped and earlier spending allowed for."""

import math

import numpy as np
import pandas as pd

from carl.learning.arrays import Array
from carl.report.participants import EARLIER


def capped(values: pd.Series) -> Array:
    """Winsorize: of n buyers, the √n biggest count as much as the smallest of them, whatever their arm.

    So the share that is capped shrinks as the shop grows: one in ten of 100 buyers, and one in 1,000 of a million.
    """
    biggest = values.nlargest(math.isqrt(int((values > 0).sum())))
    return values.clip(upper=biggest.min()).to_numpy(float)


def difference(rows: pd.DataFrame, values: Array) -> tuple[float, float]:
    """The extra total of the rows that are `own`, and its standard error. Each other row stands for `odds` of them.

    A regression within phase and arm (ANCOVA) takes out what the arms would have differed by anyway.

    The variance is pooled over both arms, as in a permutation test. By its own variance, a small holdout that happens
    to lack a big order looks both poor and steady, which would prove a lift that is not there.
    """
    cells, weights = rows.groupby(["phase", "own"]).ngroup().to_numpy(), np.where(rows["own"], 1, -rows["odds"])
    predictors = _predictors(rows)
    x, y = _centred(predictors, cells), _centred(values[:, None], cells)[:, 0]
    inverse = np.linalg.pinv(x.T @ x, rtol=1e-10)  # Predictors may be constant, or repeat each other.
    slopes, imbalance = inverse @ (x.T @ y), weights @ predictors
    residuals = y - x @ slopes
    freedom = len(rows) - (cells.max() + 1) - np.linalg.matrix_rank(inverse)
    # An address keeps its arm from phase to phase, so its rows count as one draw.
    draws = (residuals * np.sqrt(rows["odds"])).groupby(rows["person"]).sum()
    variance = (len(rows) * (draws**2).sum() + residuals @ residuals * (imbalance @ inverse @ imbalance)) / freedom
    return float(weights @ values - imbalance @ slopes), math.sqrt(variance)


def _predictors(rows: pd.DataFrame) -> Array:
    """Columns from 0 to 1. The last year's orders are a rate, so they predict more over a longer period."""
    days = (rows["closes"] - rows["opens"]).dt.days.to_numpy()
    earlier = (capped(rows[name]) * (days if name.startswith("year") else 1) for name in EARLIER)
    columns = np.column_stack([days, *earlier])
    scaled: Array = columns / columns.max(axis=0).clip(min=1)
    return scaled


def _centred(columns: Array, cells: Array) -> Array:
    """Rounded, so that a constant column becomes exactly zero."""
    centred: Array = columns - pd.DataFrame(columns).groupby(cells).transform("mean").to_numpy()
    return centred.round(12)
