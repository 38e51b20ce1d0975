"""Search for better settings on an earlier period, and believe only what a later period confirms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from carl.core import progress
from carl.learning.intervals import Estimate, estimate

Overrides: TypeAlias = dict[tuple[str, ...], Any]
"""Values by a setting's path within its group."""

Options: TypeAlias = dict[tuple[str, ...], Sequence[Any]]

Play: TypeAlias = Callable[[Overrides], pd.DataFrame]
"""Replays a period with some settings changed, and gives counts by customer."""

Figure: TypeAlias = Callable[[pd.DataFrame], "pd.Series[Any]"]

_WORTH_TRYING = 1.01  # A change must beat the best so far by this factor; less is most likely noise.
_FEWEST_CUSTOMERS = 30  # With fewer, the bootstrap's interval is too narrow to trust.


@dataclass(frozen=True)
class Question:
    """Some settings of one group, the values to try for each, and how to judge them."""

    group: str
    options: Options
    earlier: Play
    later: Play
    measure: str
    figure: Figure


@dataclass(frozen=True)
class Proposal:
    """The figures are those of the later period."""

    question: Question
    changes: Overrides
    before: float
    after: float
    gain: Estimate

    @property
    def confirmed(self) -> bool:
        return bool(self.changes) and self.gain.n >= _FEWEST_CUSTOMERS and self.gain.low > 0


def answer(question: Question) -> Proposal | None:
    """None if either period has nothing to judge by."""
    before = question.later({})
    if pd.isna(total(question.figure, before)) or (changes := _search(question)) is None:
        return None
    after = question.later(changes) if changes else before
    both = pd.concat({"before": before, "after": after}, axis="columns").fillna(0)
    figure = question.figure
    gain = estimate(both, lambda sums: figure(pd.DataFrame(sums["after"])) - figure(pd.DataFrame(sums["before"])))
    return Proposal(question, changes, total(figure, before), total(figure, after), gain)


def total(figure: Figure, counts: pd.DataFrame) -> float:
    return float(figure(counts.sum().astype(float).to_frame().T).iloc[0])


def changed(values: Mapping[str, Any], changes: Overrides) -> dict[str, Any]:
    """A group's values with the changes made."""
    result = dict(values)
    for (name, *rest), value in changes.items():
        result[name] = changed(result[name], {tuple(rest): value}) if rest else value
    return result


def _search(question: Question) -> Overrides | None:
    """One pass over the settings, each tried with the best values found for those before it."""
    best: Overrides = {}
    score = total(question.figure, question.earlier(best))
    if pd.isna(score):
        return None
    for path, values in question.options.items():
        progress.step(f"Tuning {'.'.join((question.group, *path))}")
        scores = {value: total(question.figure, question.earlier(best | {path: value})) for value in values}
        value = max(scores, key=scores.__getitem__)
        if scores[value] > score * _WORTH_TRYING:
            best, score = best | {path: value}, scores[value]
    return best
