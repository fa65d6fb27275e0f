"""What a fit leaves behind."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from symbed.errors import SymbedError
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import (
    Tree,
    Variable,
    columns_of,
    count_connections,
    count_nodes,
    substitute,
)
from symbed.model.decoder import Decoder
from symbed.model.overflow import is_bounded, scores_of

History = list[dict[str, int | float | None]]
Label = str | bool | int | float


@dataclass(frozen=True)
class TrainingColumn:
    name: str
    # The search sees numbers and categories. Lists, dates and free text are unused.
    kind: Literal["number", "category", "identifier", "unused"]
    low: float = 0.0
    high: float = 0.0
    fill: float = 0.0
    levels: tuple[str, ...] = ()
    n_missing: int = 0


@dataclass(frozen=True)
class Head:
    """A prediction from the features `z1`, `z2`, …: one tree, or a score for each class.

    The class with the highest score is predicted, and the scores' softmax gives the chances.
    """

    trees: tuple[Tree, ...]
    classes: tuple[Label, ...] = ()

    def scores(self, features: Floats) -> Floats:
        return scores_of(self.trees, features)

    def chances(self, features: Floats) -> Floats:
        scores = self.scores(features)
        with np.errstate(invalid="ignore"):
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    @property
    def chance_names(self) -> list[str]:
        return [f"chance_{label}" for label in self.classes]

    def predict(self, features: Floats) -> NDArray[Any]:
        scores = self.scores(features)
        return np.array(self.classes)[scores.argmax(axis=1)] if self.classes else scores[:, 0]


@dataclass(frozen=True)
class Scatter:
    """The root mean square of what a law leaves: in the target's units, or as a share of it."""

    size: float
    is_relative: bool


@dataclass(frozen=True)
class Scale:
    """How well a mean of signed columns held together in training. None is for unknown."""

    alpha: float | None
    # With each of the model's scales.
    correlations: tuple[float, ...]
    # For each member: its sign, its correlation with the rest, and the share of resamples in which
    # it stays in this scale with this sign.
    members: tuple[tuple[Literal[1, -1], float | None, float | None], ...]


@dataclass(frozen=True, eq=False)
class Model:
    """One set of formulas, and what is fitted on top of them."""

    features: tuple[Tree, ...]
    n_connections: int
    decoder: Decoder | None = None
    head: Head | None = None
    # How good it looked to the search, from the training rows. Higher is better.
    score: float | None = None
    # A smaller value of one of these columns is raised to its floor before any formula reads it.
    floors: Mapping[str, float] = field(default_factory=dict)
    # Each effect's mean and standard deviation in training, in the order of `effects.sums_of`.
    moments: tuple[tuple[float, float], ...] = ()
    # Only a law has one.
    scatter: Scatter | None = None
    # One for each feature, if they are scales.
    scales: tuple[Scale, ...] = ()

    @classmethod
    def of(cls, features: Iterable[Tree], **parts: Any) -> Self:
        trees = tuple(features)
        return cls(trees, sum(map(count_connections, trees)), **parts)

    def require_classes(self) -> None:
        if not (self.head and self.head.classes):
            raise SymbedError("Only a model that predicts classes has chances.")

    @property
    def feature_names(self) -> list[str]:
        return [f"z{number}" for number in range(1, len(self.features) + 1)]

    def values_of(
        self, trees: Sequence[Tree], table: Table, fills: Mapping[str, float], n_threads: int = 1
    ) -> Floats:
        """Of trees in the model's columns. A sparse table is made dense a part at a time."""
        parts, holds = table.parts(self.columns), bool(self.head and is_bounded(self.head.trees))
        blocks = [evaluate(trees, part, fills, self.floors, n_threads, holds) for part in parts]
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]

    def written_out(self, tree: Tree) -> Tree:
        """A tree of the features, as one of the columns."""
        return substitute(
            tree, dict(zip(map(Variable, self.feature_names), self.features, strict=True))
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_of(sum(self.features, ()))

    @property
    def n_nodes(self) -> int:
        return sum(map(count_nodes, self.features))

    @property
    def size(self) -> int:
        """`n_nodes`, but 0 for a model that found nothing."""
        return self.n_nodes if self.columns else 0

    @property
    def widest(self) -> int:
        return max(map(count_nodes, self.features))

    @property
    def n_features(self) -> int:
        """A model that found nothing has one constant feature, which does not count."""
        return len(self.features) if self.columns else 0


@dataclass(frozen=True, eq=False)
class Fitted:
    """The whole state of a fitted estimator, and so the whole content of a model file."""

    estimator: str
    parameters: dict[str, Any]
    columns: tuple[TrainingColumn, ...]
    # Whether the names came with the data as text, so that scikit-learn can insist on them.
    named: bool
    model: Model
    history: History = field(default_factory=list)
    # The best model found at each size, the smallest first. `model` is one of them.
    front: tuple[Model, ...] = ()
    # The format of the file that it came from, if any.
    version: int | None = None

    @property
    def fills(self) -> dict[str, float]:
        """The fill value of each numeric column that the formulas use."""
        used = set(self.model.columns)
        return {c.name: c.fill for c in self.columns if c.name in used and c.kind == "number"}

    def transform(self, table: Table, n_threads: int = 1) -> Floats:
        return self.model.values_of(self.model.features, table, self.fills, n_threads)

    @property
    def staircase(self) -> list[Model]:
        """The models of the front that beat all the smaller ones, and the chosen one in any case.

        The others are kept for `choose`: they have fewer features, or narrower ones.
        """
        if self.version == 1:
            return list(self.front)
        chosen, steps = self.model, list[Model]()
        for model in sorted(self.front, key=lambda model: (model.size, -(model.score or 0))):
            lead, excess = (model.score or 0) - (chosen.score or 0), model.size - chosen.size
            is_rising = not steps or (model.score or 0) > (steps[-1].score or 0)
            if model is chosen or (is_rising and lead * excess > 0):
                steps.append(model)
        return steps

    def choose(
        self,
        max_nodes: int | None = None,
        max_features: int | None = None,
        total_nodes: int | None = None,
    ) -> Self:
        """With the best model of the front that is within the limits."""
        if max_nodes is None and max_features is None and total_nodes is None:
            return self
        if not self.front:
            raise SymbedError(f"A {self.estimator} model has one size only.")
        within = [
            model
            for model in self.front
            if (max_nodes is None or model.widest <= max_nodes)
            and (max_features is None or model.n_features <= max_features)
            and (total_nodes is None or model.n_nodes <= total_nodes)
        ]
        if not within:
            smallest = min(self.front, key=lambda model: model.n_nodes)
            raise SymbedError(
                f"No model on the front is that small. The smallest has {smallest.n_features} "
                f"formulas of up to {smallest.widest} nodes, and {smallest.n_nodes} in all."
            )
        # An embedding's score leaves out the neighbours, which its search also weighed.
        best = max(within, key=lambda model: model.score or 0) if self.model.head else within[-1]
        # A repeated search, as for held-out scores, must look for a model of this size.
        size = {"max_nodes": best.widest, "max_features": max(1, best.n_features)}
        parameters = {name: size.get(name, value) for name, value in self.parameters.items()}
        return replace(self, model=best, parameters=parameters)
