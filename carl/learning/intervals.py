"""95% confidence intervals, by the bootstrap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int  # The customers or products behind it.


def estimate(counts: pd.DataFrame, figure: Callable[[pd.DataFrame], "pd.Series[Any]"], seed: int = 0) -> Estimate:
    """Bootstrap a figure that depends only on the sums of some counts.

    `counts` has a row for each independent unit, such as a customer. `figure` gets a row of sums for each resample.
    """
    # Units with equal counts are drawn together, which is quicker and makes their order irrelevant.
    kinds, sizes = np.unique(counts.to_numpy(float), axis=0, return_counts=True)
    if not len(sizes):
        return Estimate(np.nan, np.nan, np.nan, 0)
    draws = np.random.default_rng(seed).multinomial(len(counts), sizes / len(counts), RESAMPLES)
    figures = figure(pd.DataFrame(np.vstack([sizes, draws]) @ kinds, columns=counts.columns))
    low, high = figures.iloc[1:].quantile([0.025, 0.975])
    return Estimate(float(figures.iloc[0]), low, high, len(counts))


def share(hits: "pd.Series[Any]", units: "pd.Series[Any]", seed: int = 0) -> Estimate:
    """The mean of `hits`. Rows of one unit, such as a customer's purchases, are resampled together."""
    counts = hits.astype(float).groupby(units.to_numpy()).agg(["sum", "size"])
    return estimate(counts, lambda sums: sums["sum"] / sums["size"], seed)
