"""The table in which every backtest gives its results."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from carl.learning.intervals import Estimate


class Result(NamedTuple):
    case: str
    method: str
    measure: str
    estimate: Estimate


def table(results: Iterable[Result]) -> pd.DataFrame:
    rows = [(*result[:-1], *result.estimate) for result in results]
    return pd.DataFrame(rows, columns=[*Result._fields[:-1], *Estimate._fields])
