"""What a fit leaves behind: `Model` is one set of formulas, and `Fitted` an estimator's state."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.evaluator import Evaluator
from symbed.formula.formula import Formula
from symbed.formula.operators import Floats
from symbed.formula.skipping import mean_of_answered
from symbed.formula.table import Table
from symbed.formula.tree import (
    Column,
    Statistic,
    Tree,
    Variable,
    columns_of,
    count_connections,
    count_nodes,
    substitute,
)
from symbed.model.clusters import Faithfulness, Profile
from symbed.model.columns import EventCoding, TrainingColumn
from symbed.model.curve import Curve
from symbed.model.decoder import Decoder
from symbed.model.glm import GLM, ProportionalHazards
from symbed.model.outputs import Choice, Output
from symbed.model.reading import Reading
from symbed.model.trust import Coefficient, ErrorDistribution, RecordedScore, TrainingSummary

History = list[dict[str, int | float | None]]
# A plain predictor is "effects", a "law", a clipped "equation" or a "card". A plain "map",
# "scales" and "clusters" have no target, nor have "axes", whose terms may nest. Anything else is
# just "formulas".
Kind = Literal[
    "effects", "law", "equation", "card", "map", "scales", "clusters", "axes", "formulas"
]
# The parameters that say how large a model is.
SIZES = ("max_nodes", "max_features", "max_parts")


@dataclass(frozen=True)
class Points:
    """A card's log odds are `slope` times the total of the points, plus `intercept`."""

    # One for each feature.
    each: tuple[int, ...]
    slope: float
    intercept: float


@dataclass(frozen=True)
class Scatter:
    """The root mean square of a law's residuals: in the target's units, or as a share of it."""

    size: float
    is_relative: bool


@dataclass(frozen=True)
class Scale:
    """The reliability in training of a mean of signed columns. None is for unknown."""

    # Cronbach's alpha.
    alpha: float | None
    # Its correlation with each of the model's scales.
    correlations: tuple[float, ...]
    # For each member: its sign, its item-rest correlation, and the share of resamples in which
    # it stays in this scale with this sign.
    members: tuple[tuple[Literal[1, -1], float | None, float | None], ...]


@dataclass(frozen=True, eq=False)
class Model:
    """One set of formulas, and what is fitted on top of them."""

    features: tuple[Tree, ...]
    n_connections: int
    decoder: Decoder | None = None
    glm: GLM | None = None
    # How good it looked to the search, from the training rows. Higher is better.
    score: float | None = None
    # A smaller value of one of these columns is raised to its floor before any formula reads it.
    floors: Mapping[str, float] = field(default_factory=dict)
    # Each effect's mean and standard deviation in training, in the order of `effects.sums_of`.
    moments: tuple[tuple[float, float], ...] = ()
    # The size of a law's residuals.
    scatter: Scatter | None = None
    # One for each feature, if they are scales.
    scales: tuple[Scale, ...] = ()
    kind: Kind = "formulas"
    points: Points | None = None
    # Values that are no outputs, which the features and the outputs after them may read.
    named: tuple[Definition, ...] = ()
    # Outputs besides the features and the GLM's prediction. They read only earlier values.
    extras: tuple[Output, ...] = ()
    # Of clusters: one for each; and how well they follow the user's own, if any were given.
    profiles: tuple[Profile, ...] = ()
    faithfulness: Faithfulness | None = None
    curve: Curve | None = None
    # The errors of each predicted number; each term's inference; and each score at the fit.
    spreads: tuple[ErrorDistribution, ...] = ()
    coefficients: tuple[Coefficient, ...] = ()
    promises: tuple[RecordedScore, ...] = ()
    # Of an embedding: the share of the variance that each feature adds, by linear regression.
    variance_shares: tuple[float, ...] = ()
    # The names of the features that are means of the answered items: see `formula/skipping.py`.
    skipping: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.skipping:
            match dict(zip(self.feature_names, self.features, strict=True)).get(name):
                case (Statistic(name="mean", inner=()),):
                    continue
            raise SymbedError(f"{name} is no mean of a list, so it cannot skip empty cells.")

    @classmethod
    def of(cls, features: Iterable[Tree], **parts: Any) -> Self:
        """A model whose connections are counted from its formulas."""
        model = cls(tuple(features), 0, **parts)
        return replace(model, n_connections=sum(map(count_connections, model.formulas)))

    @cached_property
    def explicit(self) -> "Model":
        """The same model, with any skipping of empty cells written into its formulas."""
        if not self.skipping:
            return self
        features = []
        for name, tree in zip(self.feature_names, self.features, strict=True):
            if name in self.skipping and isinstance(tree[0], Statistic):
                tree = mean_of_answered(tree[0])
            features.append(tree)
        return replace(self, features=tuple(features), skipping=())

    @property
    def skipped_columns(self) -> tuple[str, ...]:
        """The columns whose empty cells are skipped, and not filled."""
        pairs = zip(self.feature_names, self.features, strict=True)
        return columns_of(sum((tree for name, tree in pairs if name in self.skipping), ()))

    @property
    def results(self) -> tuple[Output, ...]:
        """The outputs after the features."""
        return (*self.glm.outputs, *self.extras) if self.glm else self.extras

    @property
    def definitions(self) -> tuple[Definition, ...]:
        """The steps that may read a column, in order. The last are the features."""
        return (*self.named, *map(Value, self.feature_names, self.features))

    @property
    def steps(self) -> tuple[Definition | Choice, ...]:
        """The whole model, in the order in which it is computed."""
        return (*self.definitions, *self.results)

    @cached_property
    def formulas(self) -> tuple[Tree, ...]:
        """The trees that may read a column."""
        return tuple(step.tree for step in self.definitions if isinstance(step, Value))

    @property
    def choice(self) -> Choice | None:
        """The output that has probabilities. There is one at most."""
        return next((step for step in self.results if isinstance(step, Choice)), None)

    @property
    def is_one_equation(self) -> bool:
        """Whether its features are only the parts into which one formula was cut."""
        return self.kind in ("law", "equation")

    @property
    def is_bounded(self) -> bool:
        return bool(self.glm and self.glm.is_bounded)

    def as_formulas(self) -> list[Formula]:
        return [Formula(tree, self.named) for tree in self.features]

    @property
    def n_parts(self) -> int:
        """The number of regions that a cluster map blends by a softmax."""
        return sum(len(step.names) for step in self.named if isinstance(step, Softmax))

    def require_probabilities(self) -> None:
        if not self.choice:
            raise SymbedError("Only a model of classes or clusters has probabilities.")
        if self.has_rules:
            raise SymbedError("A row meets exactly one rule, so rules have no probabilities.")

    @property
    def has_rules(self) -> bool:
        return any(profile.rule for profile in self.profiles)

    def without_map(self) -> Self:
        """Only the clusters' scores or rules, and the choice among them."""
        named = self.named[: len(self.profiles)]
        used = columns_of(sum((step.trees[0] for step in named), ()))
        floors = {name: floor for name, floor in self.floors.items() if name in used}
        return replace(self, features=(), named=named, floors=floors, decoder=None)

    @property
    def feature_names(self) -> list[str]:
        return [f"z{number}" for number in range(1, len(self.features) + 1)]

    def values_of(
        self, trees: Sequence[Tree], table: Table, fills: Mapping[str, float], n_threads: int = 1
    ) -> Floats:
        """Rows by trees, which may read the model's columns and named values."""
        return self.evaluator(trees, fills)(table, n_threads)

    def evaluator(self, trees: Sequence[Tree], fills: Mapping[str, float]) -> Evaluator:
        return Evaluator(trees, fills, self.floors, self.is_bounded, self.named)

    def in_terms_of_columns(self, tree: Tree) -> Tree:
        """A tree of the features and of the outputs after them, as one of the columns."""
        if any(isinstance(node, Variable) and node.name[0] != "z" for node in tree):
            for step in reversed(self.results):
                if isinstance(step, Value):
                    tree = substitute(tree, {Variable(step.name): step.tree})
        variables = map(Variable, self.feature_names)
        return substitute(tree, dict(zip(variables, self.features, strict=True)))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(sum(self.formulas, ()))

    @property
    def n_nodes(self) -> int:
        return sum(map(count_nodes, self.formulas))

    @property
    def size(self) -> int:
        """`n_nodes`, but 0 for a model that found nothing."""
        return self.n_nodes if self.n_features else 0

    @property
    def merit(self) -> float:
        """`score` for comparisons, in which a model without one counts as 0."""
        return self.score or 0

    @property
    def widest(self) -> int:
        """The nodes of the largest formula."""
        return max(map(count_nodes, self.formulas))

    @property
    def n_features(self) -> int:
        """An exposure does not count, nor the constant feature of a model that found nothing."""
        return len(self.features) - bool(self.exposure) if self.columns else 0

    @property
    def entry(self) -> str:
        """The column from which a row is at risk, if there is one."""
        return self.glm.baseline.entry if isinstance(self.glm, ProportionalHazards) else ""

    @property
    def non_inputs(self) -> tuple[str, ...]:
        """The columns that describe the outcome, and so may not predict it."""
        likely = (
            self.glm.baseline.likely_entries if isinstance(self.glm, ProportionalHazards) else ()
        )
        return tuple(filter(None, (self.exposure, self.entry, *likely)))

    @property
    def exposure(self) -> str | None:
        """The column by which a rate is multiplied."""
        is_rate = self.glm and self.glm.exposure
        return next(iter(columns_of(self.features[-1])), None) if is_rate else None

    def with_exposure(self, name: str) -> Self:
        assert self.glm
        features = (*self.features[: self.n_features], (Column(name),))
        glm = replace(self.glm, exposure=len(features))
        return replace(self, features=features, glm=glm, floors={**self.floors, name: 0.0})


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
    # The Pareto front: the best model at each size, the smallest first. `model` is one of them.
    front: tuple[Model, ...] = ()
    # The format of the file that it came from, if any.
    version: int | None = None
    usual: TrainingSummary | None = None
    # The names of the target's columns, if they had any; and whether rows had weights.
    targets: tuple[str, ...] = ()
    is_weighted: bool = False
    event_coding: EventCoding | None = None
    # The options with which the command line read the training file.
    reading: Reading = field(default_factory=Reading)

    @cached_property
    def by_name(self) -> dict[str, TrainingColumn]:
        return {column.name: column for column in self.columns}

    @property
    def used_columns(self) -> list[TrainingColumn]:
        """The columns that the formulas read, in the training table's order."""
        used = set(self.model.columns)
        return [column for column in self.columns if column.name in used]

    @property
    def fills(self) -> dict[str, float]:
        """The fill value of each number and date that the formulas use. It is NaN for none."""
        return {
            column.name: column.fill if column.has_fill else math.nan
            for column in self.used_columns
            if column.kind in ("number", "date")
        }

    def transform(self, table: Table, n_threads: int = 1) -> Floats:
        return self._evaluator(table, n_threads)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return self.model.evaluator(self.model.explicit.features, self.fills)

    def positions(self, table: Table) -> Floats:
        """`transform`, for pictures and scores: with too few answers, a scale takes their fills."""
        features = self.transform(table)
        if not (self.model.skipping and np.isnan(features).any()):
            return features
        filled = self.model.values_of(self.model.features, table, self.fills)
        return np.where(np.isnan(features), filled, features)

    @property
    def staircase(self) -> list[Model]:
        """The models of the front that beat all the smaller ones, and the chosen one in any case.

        The others are kept for `choose`: they have fewer features, or narrower ones.
        """
        # A cluster map's score is no measure of its neighbourhoods, so no size beats another.
        # Nor was the thesis's winner chosen by its score, so a pruned encoder may beat it.
        if self.version == 1 or self.model.kind == "clusters" or self.estimator == "GPEAE":
            return list(self.front)
        chosen, steps = self.model, list[Model]()
        for model in sorted(self.front, key=lambda model: (model.size, -model.merit)):
            gain, growth = model.merit - chosen.merit, model.size - chosen.size
            beats_smaller = not steps or model.merit > steps[-1].merit
            # A larger model must also beat the chosen one, and a smaller one must not.
            if model is chosen or (beats_smaller and gain * growth > 0):
                steps.append(model)
        return steps

    def with_model(self, model: Model) -> Self:
        """A copy with `model` in the place of the chosen one, also on the front."""
        front = tuple(model if other is self.model else other for other in self.front)
        return replace(self, model=model, front=front)

    def at_horizon(self, horizon: float | None) -> Self:
        """With the probability of surviving to that time as an output."""
        if horizon is None:
            return self
        if not isinstance(glm := self.model.glm, ProportionalHazards):
            raise SymbedError("Only a model of times to an event has a horizon.")
        # Of the scores at the fit, only the first, the concordance, holds for any horizon.
        promises = self.model.promises
        if horizon != glm.baseline.horizon:
            promises = promises[:1]
        model = replace(self.model, glm=glm.at_horizon(horizon), promises=promises)
        return self.with_model(model)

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
                f"The search kept no model that small. Its smallest has {smallest.n_features} "
                f"formulas of up to {smallest.widest} nodes, and {smallest.n_nodes} in all."
            )
        # An embedding's score leaves out the neighbours, which its search also weighed.
        best = max(within, key=lambda model: model.merit) if self.model.glm else within[-1]
        # A repeated search, as for held-out scores, must look for a model of this size.
        size = dict(zip(SIZES, (best.widest, max(1, best.n_features), best.n_parts), strict=True))
        parameters = {name: size.get(name, value) for name, value in self.parameters.items()}
        return replace(self, model=best, parameters=parameters)
