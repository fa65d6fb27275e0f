"""A product of two simple factors, by alternating least squares on weighted histograms.

One factor is held, and the other is the best function of its variable's bins. Pairs are screened
by the products of a few centred functions, so that neither variable need matter alone.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import AnyLookup, Column, Expandable, Tree, call, count_nodes
from symbed.methods.prediction.description import TURN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.functions import Family, Functions, family, of_trees
from symbed.methods.prediction.proposers.shapes import levels
from symbed.methods.prediction.proposers.tables import table_of
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.stepwise import Source
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable

# The pairs that are tried in one sweep, and the most rows on which they are screened.
_PAIRS, _SCREENED_ROWS = 10, 20_000
# A product is other than 0 in this share of the rows, and a condition in it holds in at most this.
_LEAST_SHARE, _MOST_SHARE = 0.02, 0.85
# A table in a product has at most so many levels, and each is as much to read as a line.
_MOST_SLOPES = 50


class Subject(NamedTuple):
    """A pair may have two products."""

    first: Tree
    second: Tree
    number: int


class _Factor(NamedTuple):
    # By bins. The tree is empty for a start.
    values: Floats
    tree: Tree = ()
    description: Description = Description()
    # Of a table, on the standardised product.
    ridge: float = 0.0


class Products:
    """A proposer. `variables` gives those that are worth trying for a fit."""

    def __init__(self, problem: Problem, variables: Callable[[Screen], Sequence[Variable]]) -> None:
        self._problem, self._variables, self._factors = problem, variables, cache(self._factors_of)
        n_pairs = max(1, problem.code.n_columns * (problem.code.n_columns - 1) / 2)
        self._description = Description(1 + math.log(n_pairs) - problem.code.naming, 5)

    def __call__(self, screen: Screen) -> Iterator[Source]:
        variables = {variable.base: variable for variable in self._variables(screen)}
        if "*" not in self._problem.request.operators or len(variables) < 2:
            return
        sketches = {base: _sketch(variable, screen) for base, variable in variables.items()}
        starts = self._starts(screen, list(variables.values()), list(sketches.values()))
        taken = [term.subject for term in screen.fit.terms if isinstance(term.subject, Subject)]
        subjects = [subject for subject in taken if subject[:2] in starts]
        for pair in list(starts)[:_PAIRS]:
            free = (Subject(pair[0], pair[1], number) for number in (0, 1))
            subjects += [subject for subject in free if subject not in taken][:1]
        for subject in subjects:
            start = sketches[subject.second][starts[subject[:2]]]
            yield partial(
                self._best, subject, variables[subject.first], variables[subject.second], start
            )

    def _starts(
        self, screen: Screen, variables: list[Variable], sketches: list[Floats]
    ) -> dict[tuple[Tree, ...], int]:
        """The pairs from the likeliest down, each with the second variable's best sketch."""
        rows = slice(None, None, -(-self._problem.n_rows // _SCREENED_ROWS))
        pairs = zip(variables, sketches, strict=True)
        values = np.concatenate([s.astype(np.float32)[:, v.codes[rows]] for v, s in pairs])
        squares, scores = np.square(values), np.zeros((len(values),) * 2)
        for slopes, curvatures in zip(screen.gradients, screen.curvatures, strict=True):
            whole = squares * curvatures[rows].astype(np.float32) @ squares.T
            scores += (values * slopes[rows].astype(np.float32) @ values.T) ** 2 / (whole + 1)
        firsts = np.cumsum([0, *map(len, sketches)])
        by_first = np.maximum.reduceat(scores, firsts[:-1], axis=0)
        best = np.maximum.reduceat(by_first, firsts[:-1], axis=1)
        ones, others = np.triu_indices(len(variables), 1)
        return {
            (variables[a].base, variables[b].base): int(
                by_first[a, firsts[b] : firsts[b + 1]].argmax()
            )
            for place in np.argsort(-best[ones, others], kind="stable")
            for a, b in [(ones[place], others[place])]
        }

    def _best(
        self, subject: Subject, first: Variable, second: Variable, start: Floats, screen: Screen
    ) -> Iterator[Term]:
        places = screen.places_of(subject)
        rest, variables = screen.without(places), (first, second)
        factors = [_Factor(start), _Factor(start)]
        for step in range(4):
            side = step % 2
            held = factors[1 - side]
            best = self._best_factor(variables[side], variables[1 - side], held, rest)
            if not best:
                return
            saving, factor = best
            is_settled, factors[side] = factor.tree == factors[side].tree, factor
            # It would need more than better knots to pay.
            if step and saving < -5 and not places:
                return
            if is_settled:
                break
        yield from self._term(subject, factors, variables, rest)
        # Beside both variables' own effects, only centred factors may not cancel them.
        centred = [_centred(*pair) for pair in zip(factors, variables, strict=True)]
        if [factor.tree for factor in centred] != [factor.tree for factor in factors]:
            yield from self._term(subject, centred, variables, rest)

    def _term(
        self, subject: Subject, factors: list[_Factor], variables: Sequence[Variable], rest: Screen
    ) -> Iterator[Term]:
        problem, (first, second), tree = self._problem, factors, _product(*factors)
        one, other = (
            factor.values[variable.codes] / np.abs(factor.values).max()
            for factor, variable in zip(factors, variables, strict=True)
        )
        if np.count_nonzero(one * other) < max(8, _LEAST_SHARE * min(len(one), _SCREENED_ROWS)):
            return
        # A product must do what neither factor does alone, or it would only disguise that one.
        together, *alone = rest.gains(rest.moments(np.array([one * other, one, other])), 1e-3)
        if together > max(alone) + problem.code.extra(self._description) and problem.allows(tree):
            description = self._description.plus(first.description).plus(second.description)
            description = description.plus(TURN.times(bool(_reverses(first.values, second.values))))
            ridge = first.ridge + second.ridge
            yield problem.term(tree, description, subject, ridge, needs_stability=True)

    def _best_factor(
        self, variable: Variable, other: Variable, held: _Factor, screen: Screen
    ) -> tuple[float, _Factor] | None:
        """And what its product with the held one would save."""
        problem = self._problem
        size = float(np.abs(held.values).max())
        size *= math.sqrt(np.average((held.values / size) ** 2, weights=other.counts))
        factor = (held.values / size)[other.codes]
        histogram, options = screen.histogram(variable, factor), []
        described = self._description.plus(held.description)

        def savings_of(values: Floats, description: Description, n_nodes: Any, ridge: float) -> Any:
            n_nodes = n_nodes + count_nodes(held.tree) + 1
            if held.tree:
                description = description.plus(TURN.times(_reverses(values, held.values)))
            lengths = problem.lengths(described.plus(description), n_nodes, ())
            scaled = values / np.abs(values).max(axis=1, keepdims=True)
            moments = histogram.of(scaled)
            ridges = ridge * moments.squares / screen.curvatures.sum(axis=1, keepdims=True)
            savings, weights = screen.savings(moments, lengths, ridges)
            # Beside both variables' own lines, all centres fit alike. The middle one is plainest.
            savings -= np.abs(scaled @ variable.counts) / variable.counts.sum() / 100
            return np.where(n_nodes <= screen.limits.n_nodes, savings, -np.inf), weights

        def is_allowed(candidate: _Factor, weight: float) -> bool:
            if not held.tree:
                return not math.isnan(problem.sign_needed(candidate.tree))
            tree = _product(candidate, held)
            return problem.allows(tree) and problem.sign_needed(tree) * weight >= 0

        ridge = screen.likelihood.search_ridge + held.ridge
        for functions in (self._factors(variable), _own_shape(problem, variable, screen)):
            if not len(functions.values):
                continue
            savings, weights = savings_of(
                functions.values, functions.description, functions.n_nodes, ridge
            )
            for place in functions.best_of_families(savings):
                shape = _Factor(
                    functions.values[place], functions.tree(place), functions.described(place)
                )
                if is_allowed(shape, weights[place]):
                    options.append((float(savings[place]), shape))
                    break
        is_beside_table = any(isinstance(node, AnyLookup) for node in held.tree)
        has_levels = 1 < len(variable.keys) <= _MOST_SLOPES and not is_beside_table
        if has_levels and (table := table_of(problem, variable, screen, factor, histogram)):
            values, effort = (
                table.weights / size,
                Description(0, 2 * np.count_nonzero(table.weights)),
            )
            table = table._replace(description=table.description.plus(effort))
            shape = _Factor(
                values,
                table._replace(weights=values).tree(variable),
                table.description,
                table.ridge,
            )
            savings, weights = savings_of(values[None], table.description, 2, ridge + table.ridge)
            if is_allowed(shape, weights[0]):
                options.append((float(savings[0]), shape))
        return max(options, key=lambda option: option[0], default=None)

    def _factors_of(self, variable: Variable) -> Functions:
        families = [f for f in _families(self._problem, variable) if len(f.values)]
        allowed = (f for f in families if self._problem.request.has_operators(f.write(0)))
        functions = Functions(allowed, len(variable.counts))
        is_condition = ((functions.values == 0) | (functions.values == 1)).all(axis=1)
        shares = functions.values @ variable.counts / variable.counts.sum()
        sizes = np.ptp(functions.values, axis=1)
        functions.keep((sizes > 1e-150) & ~(is_condition & (shares > _MOST_SHARE)))
        return functions


def _families(problem: Problem, variable: Variable) -> Iterator[Family]:
    """Each is 0 at its knot, so that moving the variable's origin only moves the knots."""
    if not len(variable.values):
        yield from levels(variable, 0.0, both=True)
        return
    shape, knots = partial(family, variable), variable.knots
    is_binary = len(variable.values) == 2
    at_knot = Description(0.0 if is_binary else math.log(10) + variable.knot_lengths)
    yield shape("(v > c)", at_knot, knots)
    yield shape("(v <= c)", at_knot, knots)
    # With this one, a product can say that an effect reverses at a threshold.
    yield shape("(v > c) - 0.5", at_knot.plus(TURN), knots)
    if is_binary or not variable.is_amount:
        return
    yield shape("max(v - c, 0)", at_knot, knots)
    yield shape("max(c - v, 0)", at_knot, knots)
    yield shape("v - c", Description(1 + variable.knot_lengths), knots)
    # A factor that is nearly constant would only disguise the other.
    low, high = np.abs(variable.values[[0, -1]])
    if variable.values[0] * variable.values[-1] <= 0 or min(low, high) < max(low, high) / 2:
        yield shape("v", Description())


def _reverses(first: Floats, second: Floats) -> Any:
    """Whether a condition or a hinge would raise some rows and lower others.

    That must be as clear as a turn. Each factor is by bins, and the first may be many.
    """

    def is_partial(values: Floats) -> Any:
        return ((values == 0).sum(axis=-1) > 1) & ~has_both_signs(values)

    def has_both_signs(values: Floats) -> Any:
        return (values.min(axis=-1) < 0) & (values.max(axis=-1) > 0)

    return (is_partial(first) & has_both_signs(second)) | (
        has_both_signs(first) & is_partial(second)
    )


def _centred(factor: _Factor, variable: Variable) -> _Factor:
    """A factor that is a line in nearly all rows, counted from the middle. Any other stays."""
    if not (variable.is_amount and len(variable.knots) > 1 and len(variable.values) > 2):
        return factor
    rows = [
        factor.values / np.abs(factor.values).max(),
        variable.values / np.abs(variable.values).max(),
    ]
    (a, shared), (_, b) = np.cov(rows, aweights=variable.counts)
    if shared**2 < 0.95 * a * b:
        return factor
    middle = np.abs(variable.shares_below - 0.5) + variable.knot_lengths / 5
    line = family(variable, "v - c", Description(1), variable.knots[middle.argmin()])
    return _Factor(line.values[0], line.write(0), line.description)


def _own_shape(problem: Problem, variable: Variable, screen: Screen) -> Functions:
    """The curve that the model has given the variable, which costs little to name again."""
    families = []
    for term in (screen.fit.terms[place] for place in screen.places_of(variable.subject)):
        is_curve = term.tree[-1:] in map(call, ("log", "sqrt", "quotient", "sigmoid", "cos", "exp"))
        if is_curve and isinstance(variable.base[0], Column) and not term.is_given:
            sums = np.bincount(variable.codes, problem.read(term.tree), len(variable.counts))
            values = sums / variable.counts
            if values.min() < values.max() / 2 and np.isfinite(values).all():
                families.append(of_trees([term.tree], values[None], Description(2)))
    return Functions(families, len(variable.counts))


def _sketch(variable: Variable, screen: Screen) -> Floats:
    """A few standardised functions by bins, which stand for all of a variable's factors."""
    counts = variable.counts
    if len(variable.values):
        ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
        rows = [ranks, ranks > 0.75, ranks < 0.25] if len(counts) > 2 else [ranks]
    else:
        commonest = np.argsort(-counts, kind="stable")[: min(6, np.count_nonzero(counts) - 1) or 1]
        rows = [np.arange(len(counts)) == place for place in commonest]
    for place in screen.places_of(variable.subject) if len(counts) > 3 else ():
        if isinstance(screen.fit.terms[place].tree[0], Expandable):
            sums = np.bincount(variable.codes, screen.fit.design[place], len(counts))
            rows.append(sums / np.maximum(counts, 1))
    values, shares = np.array(rows, float), counts / counts.sum()
    values -= (values @ shares)[:, None]
    spreads = np.sqrt(values**2 @ shares)[:, None]
    return np.asarray(np.where(spreads > 1e-9, values / (spreads + 1e-12), 1.0))


def _product(first: _Factor, second: _Factor) -> Tree:
    """A table goes first, and else a condition. A bare column goes last."""

    def rank(factor: _Factor) -> int:
        if isinstance(factor.tree[0], AnyLookup):
            return 0
        is_condition = bool(np.isin(factor.values, (0, 1)).all())
        return 1 if is_condition else 3 if len(factor.tree) == 1 else 2

    return call("mul", *(factor.tree for factor in sorted((first, second), key=rank)))
