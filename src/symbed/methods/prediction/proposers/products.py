"""An interaction: a product of two simple factors, by alternating least squares on histograms.

One factor is held, and the other is the best basis function of its variable. Pairs are screened by
the products of a few centred functions, so that neither variable need matter alone.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import AnyLookup, Column, DatePart, Expandable, Tree, call, count_nodes
from symbed.methods.prediction.penalty import CLEAR_GAIN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.basis import Basis, Family, family, family_of_trees, levels
from symbed.methods.prediction.proposers.tables import table_of, table_tree
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import ROUGH_ROWS, best_first
from symbed.methods.prediction.stepwise import Source
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable
from symbed.tables.sampling import evenly_spaced

# The new pairs that are fitted in one sweep: about as many as a model has room for.
_PAIRS = 10
# A product is other than 0 in this share of the rows, or it would only fit a few of them. A
# condition in it holds in at most the second, or it would only disguise the other factor.
_LEAST_SHARE, _MOST_SHARE = 0.02, 0.85
# A table in a product has at most so many levels, as each is as much to read as a line.
_MOST_SLOPES = 50


class _Subject(NamedTuple):
    """A pair may have two products, which are numbered."""

    first: Tree
    second: Tree
    number: int


class _Factor(NamedTuple):
    variable: Variable
    # By bins. The tree is empty for a start.
    values: Floats
    tree: Tree = ()
    description: Description = Description()
    # A table's ridge, on the standardised product.
    ridge: float = 0.0

    @property
    def unit_values(self) -> Floats:
        return np.asarray(self.values / np.abs(self.values).max())


class Products:
    """A proposer. `variables` gives those that are worth trying for a fit."""

    def __init__(self, problem: Problem, variables: Callable[[Screen], Sequence[Variable]]) -> None:
        self._problem, self._variables = problem, variables
        self._basis = cache(partial(_factor_basis, problem))
        n_pairs = max(1, problem.penalty.n_columns * (problem.penalty.n_columns - 1) / 2)
        self._description = Description(1 + math.log(n_pairs) - problem.penalty.per_column, 5)

    def __call__(self, screen: Screen) -> Iterator[Source]:
        variables = self._variables(screen)
        if "*" not in self._problem.request.operators or len(variables) < 2:
            return
        starts = _screen_pairs(screen, variables)
        taken = [term.subject for term in screen.fit.terms if isinstance(term.subject, _Subject)]
        subjects = [subject for subject in taken if subject[:2] in starts]
        for first, second in list(starts)[:_PAIRS]:
            both = _Subject(first, second, 0), _Subject(first, second, 1)
            subjects += [subject for subject in both if subject not in taken][:1]
        for subject in subjects:
            yield partial(self._alternate, subject, *starts[subject[:2]])

    def _alternate(
        self, subject: _Subject, first: Variable, second: Variable, start: Floats, screen: Screen
    ) -> Iterator[Term]:
        """A source. From a `start` for the second factor, each is refitted up to twice."""
        old = screen.fit.indices_of(subject)
        rest, factors = screen.without(old), [_Factor(first, start), _Factor(second, start)]
        for step in range(4):
            side = step % 2
            options = self._options(factors[side].variable, factors[1 - side], rest)
            saving, factor = max(options, key=lambda option: option[0], default=(0.0, None))
            # A new product that is so far behind would need more than better knots.
            if factor is None or (step and saving < -5 and not old):
                return
            has_converged, factors[side] = factor.tree == factors[side].tree, factor
            if has_converged:
                break
        yield from self._term(subject, *factors, screen=rest)
        # Beside both variables' main effects, only centred factors may not cancel them.
        centred = list(map(_centre, factors))
        if [factor.tree for factor in centred] != [factor.tree for factor in factors]:
            yield from self._term(subject, *centred, screen=rest)

    def _term(
        self, subject: _Subject, first: _Factor, second: _Factor, *, screen: Screen
    ) -> Iterator[Term]:
        problem, tree = self._problem, _product(first, second)
        left, right = (factor.unit_values[factor.variable.codes] for factor in (first, second))
        if np.count_nonzero(left * right) < max(8, _LEAST_SHARE * min(len(left), ROUGH_ROWS)):
            return
        # A product must do what neither factor does alone, or it would only disguise that one.
        together, *alone = screen.gains(screen.moments(np.array([left * right, left, right])), 1e-3)
        if together > max(alone) + problem.penalty.of(self._description) and problem.allows(tree):
            description = self._description.plus(first.description).plus(second.description)
            if _reverses(first.values, second.values):
                description = description.plus(CLEAR_GAIN)
            ridge = first.ridge + second.ridge
            yield problem.term(tree, description, subject, ridge, needs_stability=True)

    def _options(
        self, variable: Variable, held: _Factor, screen: Screen
    ) -> Iterator[tuple[float, _Factor]]:
        """The variable's best simple factor, curve and table, with what each would save."""
        problem = self._problem
        # The held factor is scaled to a mean square of 1, in two steps that cannot overflow.
        size = float(np.abs(held.values).max())
        size *= math.sqrt(np.average(held.unit_values**2, weights=held.variable.counts))
        multipliers = (held.values / size)[held.variable.codes]
        histogram = screen.histogram(variable, multipliers)

        def savings_of(values: Floats, description: Description, n_nodes: Any, ridge: float) -> Any:
            n_nodes = n_nodes + count_nodes(held.tree) + 1
            if held.tree:
                description = description.plus(CLEAR_GAIN.times(_reverses(values, held.values)))
            description = self._description.plus(held.description).plus(description)
            scaled = values / np.abs(values).max(axis=1, keepdims=True)
            moments, penalties = histogram.of(scaled), problem.penalties(description, n_nodes)
            ridges = ridge * moments.squares / screen.curvatures.sum(axis=1, keepdims=True)
            savings, coefficients = screen.savings(moments, penalties, ridges)
            # Beside both variables' lines, all centres fit alike. The middle one is plainest.
            savings -= np.abs(scaled @ variable.counts) / variable.counts.sum() / 100
            return np.where(n_nodes <= screen.limits.n_nodes, savings, -np.inf), coefficients

        def is_allowed(factor: _Factor, coefficient: float) -> bool:
            if not held.tree:
                return not math.isnan(problem.sign_needed(factor.tree))
            tree = _product(factor, held)
            return problem.allows(tree) and problem.sign_needed(tree) * coefficient >= 0

        ridge = screen.likelihood.search_ridge + held.ridge
        for basis in (self._basis(variable), _fitted_curves(problem, variable, screen)):
            if not len(values := basis.values):
                continue
            savings, coefficients = savings_of(values, basis.descriptions, basis.n_nodes, ridge)
            for index in basis.best_of_families(savings):
                factor = _Factor(
                    variable, values[index], basis.tree(index), basis.description(index)
                )
                if is_allowed(factor, coefficients[index]):
                    yield float(savings[index]), factor
                    break
        is_beside_table = any(isinstance(node, AnyLookup) for node in held.tree)
        has_levels = 1 < len(variable.keys) <= _MOST_SLOPES and not is_beside_table
        if has_levels and (table := table_of(problem, variable, screen, histogram, multipliers)):
            slopes = table.effects / size
            description = table.description.plus(
                Description(0, 2 * np.count_nonzero(table.effects))
            )
            factor = _Factor(
                variable, slopes, table_tree(variable, slopes), description, table.ridge
            )
            savings, coefficients = savings_of(slopes[None], description, 2, ridge + table.ridge)
            if is_allowed(factor, coefficients[0]):
                yield float(savings[0]), factor


def _screen_pairs(
    screen: Screen, variables: Sequence[Variable]
) -> dict[tuple[Tree, ...], tuple[Variable, Variable, Floats]]:
    """All pairs from the likeliest down, each with the second variable's best sketch.

    A pair's merit is the largest score statistic of a product of two of its sketches.
    """
    sketches = [_sketches(variable, screen) for variable in variables]
    rows = evenly_spaced(len(variables[0].codes), ROUGH_ROWS)
    pairs = zip(variables, sketches, strict=True)
    values = np.concatenate(
        [s.astype(np.float32)[:, variable.codes[rows]] for variable, s in pairs]
    )
    squares, statistics = np.square(values), np.zeros((len(values), len(values)))
    for residuals, curvatures in zip(screen.residuals, screen.curvatures, strict=True):
        gradients = values * residuals[rows].astype(np.float32) @ values.T
        information = squares * curvatures[rows].astype(np.float32) @ squares.T
        statistics += gradients**2 / (information + 1)
    offsets = np.cumsum([0, *map(len, sketches)])
    by_variable = np.maximum.reduceat(statistics, offsets[:-1], axis=0)
    merits = np.maximum.reduceat(by_variable, offsets[:-1], axis=1)
    upper, starts = np.triu_indices(len(variables), 1), {}
    for a, b in np.transpose(upper)[best_first(merits[upper])].tolist():
        start = sketches[b][by_variable[a, offsets[b] : offsets[b + 1]].argmax()]
        key: tuple[Tree, ...] = variables[a].base, variables[b].base
        starts[key] = variables[a], variables[b], start
    return starts


def _sketches(variable: Variable, screen: Screen) -> Floats:
    """A few standardised functions by bins, which stand for all of a variable's factors."""
    counts, fit = variable.counts, screen.fit
    if variable.is_category:
        commonest = best_first(counts)[: min(6, np.count_nonzero(counts) - 1) or 1]
        rows = [np.arange(len(counts)) == level for level in commonest]
    else:
        ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
        rows = [ranks, ranks > 0.75, ranks < 0.25] if len(counts) > 2 else [ranks]
    for index in fit.indices_of(variable.subject):
        if len(counts) > 3 and isinstance(fit.terms[index].tree[0], Expandable):
            rows.append(variable.bin_means(fit.design[index]))
    values, shares = np.array(rows, float), counts / counts.sum()
    values -= (values @ shares)[:, None]
    spreads = np.sqrt(values**2 @ shares)[:, None]
    return np.asarray(np.where(spreads > 1e-9, values / (spreads + 1e-12), 1.0))


def _factor_basis(problem: Problem, variable: Variable) -> Basis:
    basis = Basis(variable, _families(variable), problem.request.has_operators)
    is_condition = np.isin(basis.values, (0, 1)).all(axis=1)
    is_common = basis.values @ variable.counts / variable.counts.sum() > _MOST_SHARE
    basis.keep((np.ptp(basis.values, axis=1) > 1e-150) & ~(is_condition & is_common))
    return basis


def _families(variable: Variable) -> Iterator[Family]:
    """Each is 0 at its knot, so that moving the variable's origin only moves the knots."""
    if variable.is_category:
        yield from levels(variable, is_factor=True)
        return
    shape, knots = partial(family, variable), variable.knots
    is_binary = len(variable.values) == 2
    knot = Description(0.0 if is_binary else math.log(10) + variable.knot_nats)
    # A trend's knots are the first days of years or months, which belong with the days after.
    is_trend = isinstance(node := variable.base[0], DatePart) and node.part == "days"
    above, below = ("(v >= c)", "(v < c)") if is_trend else ("(v > c)", "(v <= c)")
    yield shape(above, knot, knots)
    yield shape(below, knot, knots)
    # With this one, a product can say that an effect reverses at a threshold.
    yield shape(f"{above} - 0.5", knot.plus(CLEAR_GAIN), knots)
    if is_binary or not variable.is_amount:
        return
    yield shape("max(v - c, 0)", knot, knots)
    yield shape("max(c - v, 0)", knot, knots)
    yield shape("v - c", Description(1 + variable.knot_nats), knots)
    # A factor that is nearly constant would only disguise the other.
    low, high = np.abs(variable.values[[0, -1]])
    if variable.values[0] * variable.values[-1] <= 0 or min(low, high) < max(low, high) / 2:
        yield shape("v", Description())


def _fitted_curves(problem: Problem, variable: Variable, screen: Screen) -> Basis:
    """The curve that the model has given the variable, which costs little to name again."""
    families = []
    for index in screen.fit.indices_of(variable.subject):
        term = screen.fit.terms[index]
        is_curve = term.tree[-1:] in map(call, ("log", "sqrt", "quotient", "sigmoid", "cos", "exp"))
        if is_curve and isinstance(variable.base[0], Column) and not term.is_given:
            values = variable.bin_means(problem.read(term.tree))
            is_defined = variable.counts.all() and np.isfinite(values).all()
            if is_defined and values.min() < values.max() / 2:
                families.append(family_of_trees([term.tree], values[None], Description(2)))
    return Basis(variable, families)


def _reverses(first: Floats, second: Floats) -> Any:
    """Whether a condition or a hinge would raise some rows and lower others, which is a turn.

    Each factor is by bins, and the first may be many.
    """

    def changes_sign(values: Floats) -> Any:
        return (values.min(axis=-1) < 0) & (values.max(axis=-1) > 0)

    def is_switch(values: Floats) -> Any:
        return ((values == 0).sum(axis=-1) > 1) & ~changes_sign(values)

    return (is_switch(first) & changes_sign(second)) | (changes_sign(first) & is_switch(second))


def _centre(factor: _Factor) -> _Factor:
    """A factor that is a line in nearly all rows is counted from the median. Any other stays."""
    variable = factor.variable
    if not (variable.is_amount and len(variable.knots) > 1 and len(variable.values) > 2):
        return factor
    rows = [factor.unit_values, variable.values / np.abs(variable.values).max()]
    covariances = np.cov(rows, aweights=variable.counts)
    if covariances[0, 1] ** 2 < 0.95 * covariances[0, 0] * covariances[1, 1]:
        return factor
    distances = np.abs(variable.shares_below - 0.5) + variable.knot_nats / 5
    line = family(variable, "v - c", Description(1), variable.knots[distances.argmin()])
    return _Factor(variable, line.values[0], line.tree(0), line.description)


def _product(first: _Factor, second: _Factor) -> Tree:
    """A table goes first, and else a condition. A bare column goes last."""

    def rank(factor: _Factor) -> int:
        if isinstance(factor.tree[0], AnyLookup):
            return 0
        if np.isin(factor.values, (0, 1)).all():
            return 1
        return 3 if len(factor.tree) == 1 else 2

    return call("mul", *(factor.tree for factor in sorted((first, second), key=rank)))
