"""How every model is fitted, stored, loaded, scored and explained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from carl.learning.arrays import Array

if TYPE_CHECKING:
    import pandas as pd


class Model(Protocol):
    """A fitted model. It finds its inputs among a frame's columns by name, and ignores any others."""

    @property
    def inputs(self) -> Sequence[str]: ...

    def predict(self, rows: "pd.DataFrame") -> Array: ...

    def contributions(self, rows: "pd.DataFrame") -> "pd.DataFrame":
        """How far each input moved each row's score."""

    def dump(self) -> bytes: ...


@dataclass(frozen=True, slots=True)
class StoredModel:
    """It has seen no row dated `as_of` or later."""

    kind: str
    parameters: Mapping[str, Any]
    inputs: Sequence[str]
    as_of: date
    window_start: date
    due_on: date
    payload: bytes
    score: float | None  # On held-back rows; higher is better.
    metrics: Mapping[str, Any]  # "score" names the measure; the rest are figures.


@dataclass(frozen=True, slots=True)
class Trained:
    """A new model, and the current one's score on the same held-back rows."""

    model: Model
    window_start: date
    due_on: date
    score: float | None
    metrics: Mapping[str, Any]
    rival_score: float | None = None


Data = TypeVar("Data", contravariant=True)
Fitted = TypeVar("Fitted", bound=Model, covariant=True)


class Learner(Protocol[Data, Fitted]):
    """Trains and loads one kind of model. A stored model with other inputs or parameters is not used, but retrained.

    So an input whose meaning changes needs a new name.
    """

    kind: ClassVar[str]
    inputs: ClassVar[Sequence[str]]

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The settings that the model depends on."""

    def train(self, data: Data, current: StoredModel | None) -> Trained | None:
        """None if there is too little history."""

    def load(self, stored: StoredModel) -> Fitted: ...


def stored_form(learner: Learner[Any, Model], trained: Trained, day: date) -> StoredModel:
    identity = learner.kind, learner.parameters, list(learner.inputs)
    dates = day, trained.window_start, trained.due_on
    return StoredModel(*identity, *dates, trained.model.dump(), trained.score, trained.metrics)
