"""A term is a formula with one weight. A fit is a set of terms with their weights."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Statistic, Tree, columns_of, count_nodes
from symbed.glm.likelihood import Solution
from symbed.methods.prediction.description import Description


@dataclass(frozen=True)
class Term:
    tree: Tree
    # What it is the effect of, such as a column or a pair. A new term replaces one of its subject.
    subject: Hashable = field(compare=False)
    description: Description = field(default=Description(), compare=False)
    # On its standardised weight, beside the ridge that every term has.
    ridge: float = field(default=0.0, compare=False)
    # Whether it is so easily fitted to a few rows that its gain must be stable under resampling.
    needs_stability: bool = field(default=False, compare=False)
    # In nats: what it adds to a model's entry, for choices that assume that something matters.
    entry: float = field(default=0.0, compare=False)
    # Whether the user wrote it, and whether every model must keep it.
    is_given: bool = field(default=False, compare=False)
    is_required: bool = field(default=False, compare=False)

    @cached_property
    def n_nodes(self) -> int:
        return count_nodes(self.tree)

    @cached_property
    def columns(self) -> frozenset[str]:
        """Those that it reads by themselves, and not in a statistic."""
        return frozenset(columns_of(tuple(n for n in self.tree if not isinstance(n, Statistic))))

    @cached_property
    def _hash(self) -> int:
        return hash(self.tree)

    def __hash__(self) -> int:
        return self._hash


def features_in(terms: Sequence[Term]) -> list[list[int]]:
    """The places of each feature's terms. Only the levels of a required category share one."""
    features: dict[Hashable, list[int]] = {}
    for place, term in enumerate(terms):
        features.setdefault((True, term.subject) if term.is_required else place, []).append(place)
    return list(features.values())


class Limits(NamedTuple):
    n_features: int
    # Of each feature.
    n_nodes: int


@dataclass(frozen=True, eq=False)
class Fit:
    terms: tuple[Term, ...]
    # Standardised terms by rows; and each term's ridge and description length.
    design: Floats
    ridges: Floats
    lengths: Floats
    solution: Solution

    @property
    def objective(self) -> float:
        return self.solution.loss + float(self.lengths.sum())

    @cached_property
    def n_features(self) -> int:
        return len(features_in(self.terms))

    @cached_property
    def worths(self) -> Floats:
        """Wald's estimate of how much the loss would rise without each term."""
        solution, places = self.solution, np.nonzero(self.solution.is_free)[1]
        weights, covariance = solution.coefficients[solution.is_free], solution.covariance
        if len(solution.coefficients) == 1:
            squares = weights**2 / np.maximum(covariance.diagonal(), 1e-300)
            return np.bincount(places, squares / 2, len(self.terms) + 1)[:-1].astype(float)
        blocks = (np.flatnonzero(places == place) for place in range(len(self.terms)))
        return np.array(
            [
                weights[b] @ np.linalg.lstsq(covariance[np.ix_(b, b)], weights[b])[0] / 2
                for b in blocks
            ]
        )
