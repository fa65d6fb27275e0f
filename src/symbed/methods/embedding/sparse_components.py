"""Sparse principal components whose weights are 1, 0 or -1, by block coordinate descent.

A component is a signed mean of variables, or one variable by itself. The search minimises

    n_columns * log(residual variance) + MEMBER_PENALTY * (the number of members)

where the residual variance is what a linear regression on all the components leaves of the
standardised columns. It starts from the varimax rotation of the principal components. Each
component in turn is then improved with the others partialled out. No step reads a row.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import polar

from symbed.formula.operators import Bools, Floats, Ints
from symbed.methods.embedding.settings import COPY
from symbed.terms.rotation import varimax

# A member must rebuild this share of the variance that is left in an average column.
MEMBER_PENALTY = 0.01
# A member's least correlation with its mean, so that the mean is of things that belong together.
LEAST_CORRELATION = 0.2
# A copy of another component has its gain discounted, so it is taken only if nothing else is left.
COPY_DISCOUNT = 1e-3
# The passes over all the components, and within one. They bound the time; more gain under 0.001.
SWEEPS, STEPS = 6, 8
# Of two that add the same, such as two levels of a category, that which rebuilds more alone wins.
TIE_BREAK = 0.01


class Moments(NamedTuple):
    """A factor model of standardised variables: `loadings @ loadings.T + diag(uniqueness)`."""

    # Variables by the table's principal components.
    loadings: Floats
    uniqueness: Floats
    # The variances of those components, and of the whole table.
    variances: Floats
    total_variance: float
    # The factor by which all correlations were multiplied, to shrink them towards 0.
    shrinkage_factor: float

    @classmethod
    def of(cls, loadings: Floats, variances: Floats, total: float, shrinkage: float) -> "Moments":
        """Without shrinkage, a few columns would seem to rebuild a table of very few rows."""
        loadings = loadings * np.sqrt(1 - shrinkage)
        uniqueness = np.maximum(1 - (loadings**2).sum(axis=1), 0)
        return cls(loadings, uniqueness, variances, total, 1 - shrinkage)


class Component(NamedTuple):
    """A signed sum of variables."""

    members: Ints
    signs: Floats

    @classmethod
    def single(cls, variable: int) -> "Component":
        return cls(np.array([variable]), np.ones(1))

    def loadings(self, moments: Moments) -> Floats:
        return self.signs @ moments.loadings[self.members]

    def uniqueness(self, moments: Moments) -> float:
        return float(moments.uniqueness[self.members].sum())

    def correlations(self, moments: Moments) -> Floats:
        """Its correlation with each variable in the training rows, which is without shrinkage."""
        loadings, factor = self.loadings(moments), moments.shrinkage_factor
        covariances = moments.loadings @ loadings / factor
        communalities = (1 - moments.uniqueness[self.members]) / factor
        covariances[self.members] += self.signs * (1 - communalities)
        between_members = loadings @ loadings - (moments.loadings[self.members] ** 2).sum()
        variance = len(self.members) + between_members / factor
        return covariances / np.sqrt(max(variance, 1e-12))


class Limits(NamedTuple):
    """Which variables may stand alone, which may be members of a mean, and how many."""

    may_stand: Bools
    may_join: Bools
    # For each that may join, the number of its column. A mean reads a column once.
    columns: Ints
    most_members: int

    def allow(self, component: Component) -> bool:
        members = component.members
        return bool(len(members) <= self.most_members and self.may_stand[members].all())

    def first_of_each_column(self, variables: Ints) -> Ints:
        return variables[np.sort(np.unique(self.columns[variables], return_index=True)[1])]


def _as_vectors(moments: Moments, components: Sequence[Component]) -> Floats:
    """Each component's loadings on the common factors, and then on a unique factor of its own."""
    loadings = np.reshape([c.loadings(moments) for c in components], (-1, len(moments.variances)))
    return np.hstack([loadings, np.diag(np.sqrt([c.uniqueness(moments) for c in components]))])


class Residual:
    """The table with some components partialled out, and what one more would rebuild of it."""

    def __init__(self, moments: Moments, others: Sequence[Component]) -> None:
        self._moments, rank = moments, len(moments.variances)
        vectors = _as_vectors(moments, others)
        self._others = vectors[:, :rank] / np.linalg.norm(vectors, axis=1, keepdims=True)
        basis = np.linalg.qr(vectors.T)[0][:rank]
        self.variance = moments.total_variance - moments.variances @ (basis**2).sum(axis=1)
        self._penalty = MEMBER_PENALTY * max(self.variance, 0) / moments.total_variance
        # Each variable's partial loadings, its partial variance, and the sum of its squared partial
        # covariances with the columns. The third over the second is the variance that it rebuilds.
        self._partial = moments.loadings - moments.loadings @ basis @ basis.T
        common = np.einsum("ij,ij->i", self._partial, moments.loadings)
        self._partial_variances = common + moments.uniqueness
        self._squared_covariances = self._partial**2 @ moments.variances

    def _gains(self, loadings: Floats, partial: Floats, uniqueness: Floats) -> Floats:
        """The variance that each of these sums of variables would rebuild."""
        moments = self._moments
        partial_variances = np.einsum("ij,ij->i", partial, loadings) + uniqueness
        variances = np.einsum("ij,ij->i", loadings, loadings) + uniqueness
        gains = partial**2 @ moments.variances / np.maximum(partial_variances, 1e-30)
        gains_alone = loadings**2 @ moments.variances / np.maximum(variances, 1e-30)
        gains *= 1 + TIE_BREAK * gains_alone / moments.total_variance
        largest_covariances = np.abs(loadings @ self._others.T).max(axis=1, initial=0)
        gains[largest_covariances**2 > COPY**2 * variances] *= COPY_DISCOUNT
        # A sum with no partial variance, but for rounding, is a combination of the others.
        return np.where(partial_variances > 1e-10 * variances, gains, -np.inf)

    def net_gain(self, component: Component) -> float:
        """Its gain, less its penalty."""
        moments = self._moments
        partial = component.signs @ self._partial[component.members]
        uniqueness = np.array([component.uniqueness(moments)])
        gain = self._gains(component.loadings(moments)[None], partial[None], uniqueness)[0]
        return float(gain - self._penalty * len(component.members))

    def best_variable(self, is_allowed: Bools) -> Component:
        gains = self._gains(self._moments.loadings, self._partial, self._moments.uniqueness)
        return Component.single(int(np.where(is_allowed, gains, -np.inf).argmax()))

    def improve(self, mean: Component, limits: Limits) -> Component:
        """Stepwise selection: add and drop members while that raises the net gain."""
        if not limits.may_join[mean.members].all():
            return mean
        for _ in range(STEPS):
            if (better := self._step(mean, limits)) is None:
                break
            mean = _prune(self._moments, better)
        return mean

    def _step(self, mean: Component, limits: Limits) -> Component | None:
        """Rate every single move, and make as many of the best ones as gain most together."""
        moments, weights = self._moments, np.zeros(len(self._partial))
        weights[mean.members] = mean.signs
        is_member, correlations = weights != 0, mean.correlations(moments)
        # A move drops a member, or adds another variable with the sign of its correlation.
        steps = np.where(is_member, -weights, np.sign(correlations))
        growth = np.where(is_member, -1, 1)
        may_enter = limits.may_join & (np.abs(correlations) >= LEAST_CORRELATION)
        may_enter &= len(mean.members) < limits.most_members
        may_enter[: len(limits.columns)] &= ~np.isin(limits.columns, limits.columns[mean.members])

        # The gain is a ratio of two quadratic forms in the weights, so each move updates both.
        loadings, partial = mean.loadings(moments), mean.signs @ self._partial[mean.members]
        numerator = partial**2 @ moments.variances
        denominator = partial @ loadings + mean.uniqueness(moments)
        crossed = self._partial @ np.column_stack([loadings, partial * moments.variances])
        covariances = crossed[:, 0] + weights * moments.uniqueness
        numerators = numerator + 2 * steps * crossed[:, 1] + self._squared_covariances
        denominators = denominator + 2 * steps * covariances + self._partial_variances
        rises = numerators / np.maximum(denominators, 1e-12) - numerator / max(denominator, 1e-12)
        rises -= self._penalty * growth
        moves = np.flatnonzero((rises > 0) & (may_enter | is_member))
        moves = limits.first_of_each_column(moves[np.argsort(-rises[moves], kind="stable")])

        sizes = len(mean.members) + np.cumsum(growth[moves])
        net_gains = self._gains(
            loadings + np.cumsum(steps[moves, None] * moments.loadings[moves], axis=0),
            partial + np.cumsum(steps[moves, None] * self._partial[moves], axis=0),
            mean.uniqueness(moments) + np.cumsum(growth[moves] * moments.uniqueness[moves]),
        )
        net_gains -= self._penalty * sizes
        net_gains[(sizes < 1) | (sizes > limits.most_members)] = -np.inf
        if not net_gains.max(initial=-np.inf) > self.net_gain(mean):
            return None
        made = moves[: net_gains.argmax() + 1]
        weights[made] += steps[made]
        return Component(np.flatnonzero(weights), weights[weights != 0])


def relative_weights(moments: Moments, components: Sequence[Component]) -> Floats:
    """Johnson's relative weights: the variance that the nearest uncorrelated features rebuild."""
    vectors = _as_vectors(moments, components)
    nearest = polar(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))[0]
    return np.asarray(nearest[:, : len(moments.variances)] ** 2 @ moments.variances)


def _prune(moments: Moments, mean: Component) -> Component:
    """Drop the members that hardly follow the mean, and put the strongest first."""
    while True:
        correlations = mean.signs * mean.correlations(moments)[mean.members]
        n_kept = max(1, int((correlations >= LEAST_CORRELATION).sum()))
        kept = np.argsort(-correlations, kind="stable")[:n_kept]
        mean = Component(mean.members[kept], mean.signs[kept])
        if n_kept == len(correlations):
            return mean


def varimax_start(moments: Moments, count: int, limits: Limits) -> list[Component]:
    """Each variable goes to the varimax factor on which it loads most. A factor may get none."""
    variables = np.flatnonzero(limits.may_join)
    if not len(variables):
        return []
    loadings = moments.loadings[variables, :count]
    loadings = loadings @ varimax(np.eye(loadings.shape[1]), loadings).T
    factors, means = np.abs(loadings).argmax(axis=1), []
    for factor in np.unique(factors):
        weights = np.zeros(len(moments.loadings))
        weights[variables] = np.where(factors == factor, loadings[:, factor], 0)
        size = max(1, int((weights**2 >= LEAST_CORRELATION**2 * moments.shrinkage_factor).sum()))
        ranked = variables[np.argsort(-np.abs(weights[variables]), kind="stable")[:size]]
        members = limits.first_of_each_column(ranked)[: limits.most_members]
        means.append(_prune(moments, Component(members, np.where(weights[members] < 0, -1.0, 1))))
    return means


def descend(
    moments: Moments,
    start: Sequence[Component | None],
    fixed: Sequence[Component],
    limits: Limits,
    is_stopped: Callable[[], bool],
) -> list[Component]:
    """Improve `start`, and fill its empty slots as far as the table's rank allows."""
    components = list(start)
    for _ in range(SWEEPS):
        improvement = 0.0
        for index, current in enumerate(components):
            others = [*fixed, *filter(None, components[:index] + components[index + 1 :])]
            residual = Residual(moments, others)
            options, gain_before = [residual.best_variable(limits.may_stand)], 0.0
            if current:
                options.append(current)
                gain_before = max(residual.net_gain(current), 0)
            options += [residual.improve(option, limits) for option in options]
            gains = list(map(residual.net_gain, options))
            components[index] = options[np.argmax(gains)] if max(gains) > -np.inf else None
            improvement += max(0.0, max(gains) - gain_before) / max(residual.variance, 1e-300)
        # It has converged if a sweep rebuilds only 0.2% of the residual variance.
        if improvement < 2e-3 or is_stopped():
            break
    return list(filter(None, components))
