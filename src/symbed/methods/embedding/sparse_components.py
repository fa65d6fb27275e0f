"""Sparse principal components whose weights are 1, 0 or -1, by block coordinate descent.

A component is a signed mean of variables, or one variable by itself. The search minimises

    n_columns * log(residual variance) + MEMBER_PENALTY * (the number of members)

where the residual variance is what a linear regression on all the components leaves of the
standardised columns. It starts from the varimax rotation of the principal components. Each
component in turn is then improved with the others partialled out. No step reads a row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import polar

from symbed.formula.operators import Bools, Floats, Ints
from symbed.terms.rotation import varimax

# A member must rebuild this share of the variance that is left in an average column.
MEMBER_PENALTY = 0.01
# A member's least correlation with its mean, so that the mean is of things that belong together.
BELONGS = 0.2
# Components that are more correlated than this are copies, and their gain is multiplied by the
# second. A copy is then taken only if the table has nothing else.
COPY, COPY_DISCOUNT = 0.95, 1e-3
# Over all the components, and within one. They bound the time, and more gain under 0.001.
SWEEPS, STEPS = 6, 8
# Of two that add the same, such as two levels of a category, that which rebuilds more alone wins.
TIE_BREAK = 0.01
# A variable with less of its variance left than this is a combination of the others.
_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Moments:
    """A factor model of standardised variables: `loadings @ loadings.T + diag(uniqueness)`."""

    # Variables by the table's principal components.
    loadings: Floats
    uniqueness: Floats
    # Of those components, and of the whole table.
    variances: Floats
    total_variance: float
    # The factor by which all correlations were shrunk towards 0.
    kept: float

    @classmethod
    def of(cls, loadings: Floats, variances: Floats, total: float, shrinkage: float) -> "Moments":
        """Without shrinkage, a few columns would seem to rebuild a table of very few rows."""
        loadings = loadings * np.sqrt(1 - shrinkage)
        uniqueness = np.maximum(1 - (loadings**2).sum(axis=1), 0)
        return cls(loadings, uniqueness, variances, total, 1 - shrinkage)

    def spread(self, component: "Component") -> float:
        """The standard deviation of its signed sum, in the training rows."""
        loadings = component.loadings(self)
        overlap = (loadings @ loadings - (self.loadings[component.members] ** 2).sum()) / self.kept
        return float(np.sqrt(max(len(component.members) + overlap, 1e-12)))


class Component(NamedTuple):
    members: Ints
    signs: Floats

    @classmethod
    def of(cls, variable: int) -> "Component":
        return cls(np.array([variable]), np.ones(1))

    def loadings(self, moments: Moments) -> Floats:
        return self.signs @ moments.loadings[self.members]

    def uniqueness(self, moments: Moments) -> float:
        return float(moments.uniqueness[self.members].sum())

    def correlations(self, moments: Moments) -> Floats:
        """With each variable, in the training rows."""
        covariances = moments.loadings @ self.loadings(moments) / moments.kept
        communalities = (1 - moments.uniqueness[self.members]) / moments.kept
        covariances[self.members] += self.signs * (1 - communalities)
        return covariances / moments.spread(self)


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


class Residual:
    """What some components leave of the table, and what one more would gain."""

    def __init__(self, moments: Moments, others: Sequence[Component]) -> None:
        self._moments, rank = moments, len(moments.variances)
        loadings = np.reshape([other.loadings(moments) for other in others], (-1, rank))
        noise = np.diag(np.sqrt([other.uniqueness(moments) for other in others]))
        others_in_full = np.hstack([loadings, noise])
        self._others = loadings / np.linalg.norm(others_in_full, axis=1, keepdims=True)
        basis = np.linalg.qr(others_in_full.T)[0][:rank]
        self.variance = moments.total_variance - moments.variances @ (basis**2).sum(axis=1)
        self._partial = moments.loadings - moments.loadings @ basis @ basis.T
        # For each variable: its variance once the others are partialled out, and the sum of its
        # squared covariances with the columns. The second over the first is its gain.
        self._left = np.einsum("ij,ij->i", self._partial, moments.loadings) + moments.uniqueness
        self._shared = self._partial**2 @ moments.variances
        self._penalty = MEMBER_PENALTY * max(self.variance, 0) / moments.total_variance

    def gains(self, loadings: Floats, partial: Floats, uniqueness: Floats) -> Floats:
        """The variance that each of these sums of variables would rebuild."""
        left = np.einsum("ij,ij->i", partial, loadings) + uniqueness
        variances = np.einsum("ij,ij->i", loadings, loadings) + uniqueness
        gains = partial**2 @ self._moments.variances / np.maximum(left, 1e-30)
        alone = loadings**2 @ self._moments.variances / np.maximum(variances, 1e-30)
        gains *= 1 + TIE_BREAK * alone / self._moments.total_variance
        largest = np.abs(loadings @ self._others.T).max(axis=1, initial=0)
        gains = np.where(largest**2 > COPY**2 * variances, COPY_DISCOUNT * gains, gains)
        return np.where(left > _RANK_TOLERANCE * variances, gains, -np.inf)

    def worth(self, component: Component) -> float:
        """Its gain, less its penalty."""
        moments = self._moments
        partial = component.signs @ self._partial[component.members]
        uniqueness = np.array([component.uniqueness(moments)])
        gain = self.gains(component.loadings(moments)[None], partial[None], uniqueness)[0]
        return float(gain - self._penalty * len(component.members))

    def best_variable(self, is_allowed: Bools) -> Component:
        gains = self.gains(self._moments.loadings, self._partial, self._moments.uniqueness)
        return Component.of(int(np.where(is_allowed, gains, -np.inf).argmax()))

    def improved(self, mean: Component, limits: Limits) -> Component:
        """Add and drop members while that pays. One that does not belong is always dropped."""
        if not limits.may_join[mean.members].all():
            return mean
        for _ in range(STEPS):
            if (moved := self._moved(mean, limits)) is None:
                break
            mean = coherent(self._moments, moved)
        return mean

    def _moved(self, mean: Component, limits: Limits) -> Component | None:
        """Rates every single move, and makes as many of the best ones as gain most together."""
        moments, weights = self._moments, np.zeros(len(self._left))
        weights[mean.members] = mean.signs
        correlations = mean.correlations(moments)
        steps = np.where(weights, -weights, np.sign(correlations))
        growth = np.where(weights, -1, 1)
        is_open = limits.may_join & (np.abs(correlations) >= BELONGS)
        is_open &= len(mean.members) < limits.most_members
        is_open[: len(limits.columns)] &= ~np.isin(limits.columns, limits.columns[mean.members])

        loadings, partial = mean.loadings(moments), mean.signs @ self._partial[mean.members]
        left = partial @ loadings + mean.uniqueness(moments)
        shared = partial**2 @ moments.variances
        crossed = self._partial @ np.column_stack([loadings, partial * moments.variances])
        new_left = left + 2 * steps * (crossed[:, 0] + weights * moments.uniqueness) + self._left
        new_shared = shared + 2 * steps * crossed[:, 1] + self._shared
        rises = new_shared / np.maximum(new_left, 1e-12) - shared / max(left, 1e-12)
        rises -= self._penalty * growth
        moves = np.flatnonzero((rises > 0) & (is_open | (weights != 0)))
        moves = limits.first_of_each_column(moves[np.argsort(-rises[moves], kind="stable")])

        sizes = len(mean.members) + np.cumsum(growth[moves])
        worths = self.gains(
            loadings + np.cumsum(steps[moves, None] * moments.loadings[moves], axis=0),
            partial + np.cumsum(steps[moves, None] * self._partial[moves], axis=0),
            mean.uniqueness(moments) + np.cumsum(growth[moves] * moments.uniqueness[moves]),
        )
        worths -= self._penalty * sizes
        worths[(sizes < 1) | (sizes > limits.most_members)] = -np.inf
        if not worths.max(initial=-np.inf) > self.worth(mean):
            return None
        made = moves[: worths.argmax() + 1]
        weights[made] += steps[made]
        return Component(np.flatnonzero(weights), weights[weights != 0])


def relative_weights(moments: Moments, components: Sequence[Component]) -> Floats:
    """Johnson's: the variance rebuilt by each of the uncorrelated features nearest to these."""
    loadings = np.array([component.loadings(moments) for component in components])
    noise = np.diag(np.sqrt([component.uniqueness(moments) for component in components]))
    in_full = np.hstack([loadings, noise])
    nearest = polar(in_full / np.linalg.norm(in_full, axis=1, keepdims=True))[0]
    return np.asarray(nearest[:, : len(moments.variances)] ** 2 @ moments.variances)


def coherent(moments: Moments, mean: Component) -> Component:
    """Without the members that hardly follow it, and with the strongest first."""
    while True:
        strengths = mean.signs * mean.correlations(moments)[mean.members]
        kept = np.argsort(-strengths, kind="stable")[: max(1, int((strengths >= BELONGS).sum()))]
        is_whole = len(kept) == len(strengths)
        mean = Component(mean.members[kept], mean.signs[kept])
        if is_whole:
            return mean


def rotated_means(moments: Moments, count: int, limits: Limits) -> list[Component]:
    """Each variable goes to the varimax factor on which it loads most. Some may get none."""
    if not len(variables := np.flatnonzero(limits.may_join)):
        return []
    loadings = moments.loadings[variables, :count]
    loadings = loadings @ varimax(np.eye(loadings.shape[1]), loadings).T
    factors, means = np.abs(loadings).argmax(axis=1), []
    for factor in np.unique(factors):
        column = np.zeros(len(moments.loadings))
        column[variables] = np.where(factors == factor, loadings[:, factor], 0)
        size = max(1, int((column**2 >= BELONGS**2 * moments.kept).sum()))
        ranked = variables[np.argsort(-np.abs(column[variables]), kind="stable")[:size]]
        members = limits.first_of_each_column(ranked)[: limits.most_members]
        means.append(coherent(moments, Component(members, np.where(column[members] < 0, -1.0, 1))))
    return means


def descend(
    moments: Moments,
    start: Sequence[Component | None],
    fixed: Sequence[Component],
    limits: Limits,
    is_stopped: Callable[[], bool],
) -> list[Component]:
    """Improves `start`, and fills its empty places. They come back fewer if the rank runs out."""
    components = list(start)
    for _ in range(SWEEPS):
        rise = 0.0
        for index, current in enumerate(components):
            others = [*fixed, *filter(None, components[:index] + components[index + 1 :])]
            residual = Residual(moments, others)
            options = [residual.best_variable(limits.may_stand), *filter(None, [current])]
            before = residual.worth(options[-1]) if current else 0.0
            options += [residual.improved(option, limits) for option in options]
            worths = list(map(residual.worth, options))
            components[index] = options[np.argmax(worths)] if max(worths) > -np.inf else None
            rise += max(0.0, max(worths) - max(before, 0)) / max(residual.variance, 1e-300)
        if rise < 2e-3 or is_stopped():
            break
    return list(filter(None, components))
