"""A variable's main effect: a line, a curve, a hinge, a step, a level, a broken line or a table.

The nats in each description rise with a shape's constants, so the plainest wins among equals.
"""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from symbed.constraints.floors import floors_of, span_above
from symbed.formula.digits import roundest_between
from symbed.formula.directions import monotonicity_of
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Column, call, substitute, with_unknowns
from symbed.methods.prediction.penalty import CLEAR_GAIN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.basis import Basis, Family, family, family_of_trees, levels
from symbed.methods.prediction.proposers.broken_lines import BrokenLines
from symbed.methods.prediction.proposers.change_points import STEP_NATS, ChangePoint
from symbed.methods.prediction.proposers.pools import highest_spike, standard_rows
from symbed.methods.prediction.proposers.tables import table_of, table_tree
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import BESIDE_A_TURN, Variable
from symbed.terms.patterns import ARGUMENT, guesses_for, parse_patterns

# These operators have no shapes of their own here, and are used only if they are named.
_ON_REQUEST = {
    "sin": "sin(?*x)",
    "cos": "cos(?*x)",
    "tanh": "tanh((x - ?)/?)",
    "sigmoid": "sigmoid((x - ?)/?)",
    "exp": "expcap(?*x)",
    "abs": "abs(x - ?)",
}


class MainEffect:
    """The source of one variable's main effect. One that is in the model is fitted anew."""

    def __init__(self, problem: Problem, variable: Variable) -> None:
        self._problem, self._variable = problem, variable
        self._broken_lines = BrokenLines(problem, variable)
        self._change_point = ChangePoint(problem, variable.base)

    @cached_property
    def _basis(self) -> Basis:
        problem, variable = self._problem, self._variable
        basis = Basis(variable, _families(problem, variable), problem.request.has_operators)
        standard, peaks = standard_rows(basis.values, variable.counts, problem.unit)
        basis.values = standard.astype(float)
        # A skewed column or a rare level is a fact of the table.
        may_spike = (basis.n_nodes == 1) | variable.is_category
        basis.keep(peaks <= np.where(may_spike, np.inf, highest_spike(problem.n_rows)))
        return basis

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, variable = self._problem, self._variable
        # With many outputs a column may have several shapes, but still one table.
        subject = variable.subject or ("table", variable.base)
        old = screen.fit.indices_of(subject)
        if any(screen.fit.terms[index].is_required for index in old):
            return
        # Bins blur the term that is in, so its rivals are judged on the rows whatever they save.
        rest, least = screen.without(old), -np.inf if old else 0.0
        yield from islice(self._best_shapes(rest, least), 2)
        # A sharp change first brings its column in with another shape, so only then is it sought.
        if variable.name in screen.fit.columns:
            yield from self._exact_step(rest)
        yield from self._broken_lines(rest)
        if len(variable.keys) <= 2:
            return
        if table := table_of(problem, variable, rest, rest.histogram(variable)):
            tree = table_tree(variable, table.effects)
            if problem.allows(tree) and len(tree) < screen.limits.n_nodes:
                yield problem.term(tree, table.description, subject, table.ridge)

    def _exact_step(self, screen: Screen) -> Iterator[Term]:
        problem, variable = self._problem, self._variable
        if not isinstance(variable.base[0], Column) or len(variable.values) <= 2:
            return
        step = self._change_point.step(screen)
        if 0 < len(step) <= screen.limits.n_nodes and problem.allows(step):
            yield problem.term(step, self._change_point.description, variable.subject)

    def _best_shapes(self, screen: Screen, least: float) -> Iterator[Term]:
        problem, variable, basis = self._problem, self._variable, self._basis
        if not len(basis.values):
            return
        penalties = problem.penalties(basis.descriptions, basis.n_nodes, [variable.name])
        penalties = penalties * problem.design_effect(variable.codes)
        moments = screen.histogram(variable).of(basis.values)
        savings, coefficients = screen.savings(moments, penalties, screen.likelihood.search_ridge)
        savings[basis.n_nodes > screen.limits.n_nodes] = -np.inf
        if direction := problem.request.monotone.get(variable.name):
            rises = np.diff(basis.values, axis=1) * (coefficients * direction)[:, None]
            savings[(rises < 0).any(axis=1)] = -np.inf
        for index in basis.best_of_families(savings, least):
            if problem.allows(tree := basis.tree(index)):
                description, turns = basis.description(index), basis.turns(index)
                yield problem.term(tree, description, variable.subject, needs_stability=turns)


def _families(problem: Problem, variable: Variable) -> Iterator[Family]:
    if variable.is_category:
        yield from levels(variable)
        return
    if not isinstance(variable.base[0], Column):
        return
    knots, nats, low = variable.knots, variable.knot_nats, problem.survey.lows[variable.name]
    shape = partial(family, variable)
    if len(variable.values) > 2:
        yield shape("(v > c)", Description(STEP_NATS + nats), knots)
    coarse = knots[(nats == 0) & (knots > low)]
    starts, ends = np.triu_indices(len(coarse), 1)
    yield shape("clip(v, c, w)", Description(5.6), coarse[starts], coarse[ends])
    if variable.special_codes:
        yield _beside_codes(variable)
    if not variable.is_amount:
        return
    yield shape("v", Description())
    if len(variable.values) > 2:
        inner, nats = knots[knots > low], nats[knots > low]
        yield shape("min(v, c)", Description(3 + nats), inner)
        yield shape("max(v, c)", Description(3 + nats), inner)
        yield from _powers(variable, low)
        yield from _curves(variable, low)
    yield from _patterns(problem, variable)


def _powers(variable: Variable, low: float) -> Iterator[Family]:
    """Over a narrow ratio of its ends, a logarithm or a power is as good as a line."""
    high = variable.values[-1]
    if low < 0 or high < 1.5 * low:
        return
    if low > 0:
        yield family(variable, "log(v)", Description(0.2))
        yield family(variable, "1/v", Description(1))
    elif high >= 10:
        yield family(variable, "log(v + 1)", Description(1))
    yield family(variable, "sqrt(v)", Description(1))
    yield family(variable, "v^2", Description(1))


def _curves(variable: Variable, low: float) -> Iterator[Family]:
    """Bowls, S-curves, saturations, peaks and seasons. Both sides of a centre have rows."""
    shares, period = variable.shares_below, variable.period
    is_inner = (shares >= BESIDE_A_TURN) & (shares <= 1 - BESIDE_A_TURN) & (variable.knots > low)
    centres, nats = variable.knots[is_inner], variable.knot_nats[is_inner]
    if not period:
        description = CLEAR_GAIN.plus(Description(3 + nats))
        yield family(variable, "(v - c)^2", description, centres, turns=True)
    if len(variable.values) < 7 or len(centres) < 2:
        return
    span, step = centres[-1] - centres[0], float(np.median(np.diff(variable.values)))

    def grid(text: str, description: Description, widths: Floats, turns: bool = False) -> Family:
        # A narrow curve has more distinct centres to choose from.
        n_choices = np.tile(np.maximum(span / (2 * widths), 1), len(centres))
        description = description.plus(Description(np.log(n_choices)))
        return family(variable, text, description, centres[:, None], widths, turns=turns)

    curve = Description(4, 5)
    yield grid("sigmoid((v - c)/w)", curve, _widths(max(0.03 * span, 0.4 * step), 0.2 * span))
    if low >= 0:
        yield family(variable, "v/(c + v)", curve, _widths(0.01 * span, span))
    if period:
        yield _season(variable, period)
    else:
        widths = _widths(max(0.06 * span, step), 0.35 * span)
        yield grid("exp(-((v - c)/w)^2)", CLEAR_GAIN.plus(Description(5)), widths, turns=True)


def _widths(least: float, most: float) -> Floats:
    """The round numbers in this range."""
    if not 1e-290 < least < most:
        return np.empty(0)
    powers = range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 1)
    digits = 1, 1.5, 2, 3, 4, 5, 6, 8
    widths = np.array([float(f"{leading}e{power}") for power in powers for leading in digits])
    return np.asarray(widths[(least <= widths) & (widths <= most)])


def _season(variable: Variable, period: float) -> Family:
    """One cosine, which is highest at `c`."""
    step = roundest_between(period / 100, period / 40, period / 70)
    crests = np.round(np.arange(0, period, step), 10)
    text = "cos(v - c)" if period == math.tau else f"cos(6.283*(v - c)/{period})"
    return family(variable, text, Description(4), crests, turns=True)


def _beside_codes(variable: Variable) -> Family:
    """A line that is level where the codes lie, beyond the regular values."""
    codes = np.array(variable.special_codes)
    regular = variable.values[~np.isin(variable.values, codes)]
    least, most, slack = float(regular[0]), float(regular[-1]), float(np.ptp(regular)) / 50
    under, over, ends = codes[codes < least], codes[codes > most], []
    if len(under):
        ends.append(roundest_between(max(least - slack, (under[-1] + least) / 2), least, least))
    if len(over):
        ends.append(roundest_between(most, min(most + slack, (over[0] + most) / 2), most))
    if len(ends) == 2:
        return family(variable, "clip(v, c, w)", Description(), *ends)
    return family(variable, "max(v, c)" if len(under) else "min(v, c)", Description(), *ends)


def _patterns(problem: Problem, variable: Variable) -> Iterator[Family]:
    """The user's patterns, and the operators that are used only on request."""
    request, column = problem.request, variable.base
    named = [text for name, text in _ON_REQUEST.items() if name in request.operators]
    for pattern in [*request.patterns, *parse_patterns(named if request.names_operators else ())]:
        trees = []
        for guess in guesses_for(pattern, problem.read(column), is_fine=True):
            constants = iter(guess)
            tree = with_unknowns(pattern, lambda _: next(constants))  # noqa: B023
            tree = simplify(substitute(tree, {ARGUMENT: column}), in_decimal=True)
            # It must have a value between the rows too, and far beyond them.
            spans = partial(span_above, floors_of([tree], problem.survey.lows), top=1e30)
            is_guarded = tree[-1:] in (call("sigmoid"), call("expcap"))
            if is_guarded or not monotonicity_of(tree, spans).span.may_be_nan:
                trees.append(tree)
        if trees:
            known: Any = {Column(variable.name): variable.values}
            values = [compute(tree, known) + 0 * variable.values for tree in trees]
            yield family_of_trees(trees, np.array(values), Description(0.6))
