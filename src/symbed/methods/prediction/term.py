"""A term is a formula with one coefficient. A fit is a set of terms with their coefficients."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Statistic, Tree, columns_of, count_nodes
from symbed.glm.likelihood import Solution
from symbed.methods.prediction.penalty import Description


@dataclass(frozen=True, eq=False)
class Term:
    """Two terms are equal if their trees are."""

    tree: Tree
    # What it is the effect of, such as a column or a pair. A new term replaces one of its subject.
    subject: Hashable
    description: Description = field(default_factory=Description)
    # On its standardised coefficient, beside the ridge that every term has.
    ridge: float = 0.0
    # Whether it is so easily fitted to a few rows that its gain must be stable under resampling.
    needs_stability: bool = False
    # The nats that it adds in the test against the null model, for assuming that columns matter.
    against_null: float = 0.0
    # Whether the user wrote it, and whether every model must keep it.
    is_given: bool = False
    is_required: bool = False

    @cached_property
    def n_nodes(self) -> int:
        return count_nodes(self.tree)

    @cached_property
    def columns(self) -> frozenset[str]:
        """The columns that it reads by themselves, and not in a statistic."""
        return frozenset(columns_of(tuple(n for n in self.tree if not isinstance(n, Statistic))))

    @cached_property
    def _hash(self) -> int:
        return hash(self.tree)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.tree == other.tree


class Shift(NamedTuple):
    """The subject of a shift of level. A date may have several, which are numbered."""

    date: str
    number: int


class Limits(NamedTuple):
    n_features: int
    # In each feature.
    n_nodes: int


@dataclass(frozen=True, eq=False)
class Fit:
    terms: tuple[Term, ...]
    # The standardised terms by rows.
    design: Floats
    ridges: Floats
    penalties: Floats
    solution: Solution

    @property
    def objective(self) -> float:
        return self.solution.loss + float(self.penalties.sum())

    @cached_property
    def features(self) -> list[list[int]]:
        """The indices of each feature's terms. Only the levels of a required category share one."""
        features: dict[Hashable, list[int]] = {}
        for index, term in enumerate(self.terms):
            features.setdefault(term.subject if term.is_required else index, []).append(index)
        return list(features.values())

    @property
    def n_features(self) -> int:
        return len(self.features)

    @cached_property
    def columns(self) -> frozenset[str]:
        return frozenset().union(*(term.columns for term in self.terms))

    @cached_property
    def optional(self) -> list[int]:
        """The indices of the terms that are not required."""
        return [index for index, term in enumerate(self.terms) if not term.is_required]

    def indices_of(self, subject: Hashable) -> list[int]:
        return [index for index, term in enumerate(self.terms) if term.subject == subject]

    @cached_property
    def wald_gains(self) -> Floats:
        """Half of each term's Wald statistic: about how much the loss would rise without it."""
        solution, indices = self.solution, np.nonzero(self.solution.is_free)[1]
        estimates, covariance = solution.coefficients[solution.is_free], solution.covariance
        if len(solution.coefficients) == 1:
            statistics = estimates**2 / np.maximum(covariance.diagonal(), 1e-300)
            return np.bincount(indices, statistics / 2, len(self.terms) + 1)[:-1].astype(float)
        gains = np.zeros(len(self.terms))
        for index in range(len(self.terms)):
            block = np.flatnonzero(indices == index)
            weighted = np.linalg.lstsq(covariance[np.ix_(block, block)], estimates[block])[0]
            gains[index] = estimates[block] @ weighted / 2
        return gains
