"""A variable's own effect: a line, a curve, a hinge, a step, a level, a broken line or a table."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice

import numpy as np

from symbed.constraints.floors import floors_of, span_above
from symbed.formula.digits import roundest
from symbed.formula.directions import course_of
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Category, Column, Tree, call, substitute, with_unknowns
from symbed.methods.prediction.description import TURN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.broken_lines import BrokenLines
from symbed.methods.prediction.proposers.functions import Family, Functions, family, of_trees
from symbed.methods.prediction.proposers.listed import FEWEST_ROWS
from symbed.methods.prediction.proposers.pools import highest_spike, standard_rows
from symbed.methods.prediction.proposers.tables import table_of
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import BESIDE_A_TURN, Variable
from symbed.terms.patterns import ARGUMENT, ON_REQUEST, guesses_for, parse_patterns

_ROUND_WIDTHS = np.array([1, 1.5, 2, 3, 4, 5, 6, 8])


class Effects:
    """The source of one variable's own effect. One that is in the model is fitted anew."""

    def __init__(self, problem: Problem, variable: Variable) -> None:
        self._problem, self.variable = problem, variable
        self._broken_lines = BrokenLines(problem, variable)

    @cached_property
    def _shapes(self) -> Functions:
        problem, variable = self._problem, self.variable
        families = [f for f in _families(problem, variable) if len(f.values)]
        families = [f for f in families if problem.request.has_operators(f.write(0))]
        shapes = Functions(families, len(variable.counts))
        shapes.values, peaks = standard_rows(shapes.values, variable.counts, problem.unit)
        # A skewed column or a rare level is a fact of the table.
        may_spike = (shapes.n_nodes == 1) | (not len(variable.values))
        shapes.keep(peaks <= np.where(may_spike, np.inf, highest_spike(problem.n_rows)))
        shapes.values = shapes.values.astype(float)
        return shapes

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, variable = self._problem, self.variable
        # With many outputs a column may have several shapes, but still one table.
        subject = variable.subject or ("table", variable.base)
        places = screen.places_of(subject)
        if any(screen.fit.terms[place].is_required for place in places):
            return
        # Bins blur the term that is in, so its rivals are judged on the rows whatever they save.
        rest, least = screen.without(places), -np.inf if places else 0.0
        yield from islice(self._best_shapes(rest, least), 2)
        yield from self._broken_lines(rest)
        if len(variable.keys) > 2 and (table := table_of(problem, variable, rest)):
            tree = table.tree(variable)
            if problem.allows(tree) and len(tree) < screen.limits.n_nodes:
                yield problem.term(tree, table.description, subject, table.ridge)

    def _best_shapes(self, screen: Screen, least: float) -> Iterator[Term]:
        problem, variable, shapes = self._problem, self.variable, self._shapes
        if not len(shapes.values):
            return
        lengths = problem.lengths(shapes.description, shapes.n_nodes, [variable.name])
        lengths = lengths * problem.design_effect(variable.codes)
        moments, ridge = (
            screen.histogram(variable).of(shapes.values),
            screen.likelihood.search_ridge,
        )
        savings, weights = screen.savings(moments, lengths, ridge)
        savings[shapes.n_nodes > screen.limits.n_nodes] = -np.inf
        if direction := problem.request.monotone.get(variable.name):
            rises = np.diff(shapes.values, axis=1) * (weights * direction)[:, None]
            savings[(rises < 0).any(axis=1)] = -np.inf
        for place in shapes.best_of_families(savings, least):
            if problem.allows(tree := shapes.tree(place)):
                description, turns = shapes.described(place), shapes.turns(place)
                yield problem.term(tree, description, variable.subject, needs_stability=turns)


def _families(problem: Problem, variable: Variable) -> Iterator[Family]:
    if not len(variable.values):
        yield from levels(variable, 0.3)
        return
    if not isinstance(variable.base[0], Column):
        return
    knots, lengths, low = variable.knots, variable.knot_lengths, problem.survey.lows[variable.name]
    shape = partial(family, variable)
    if len(variable.values) > 2:
        yield shape("(v > c)", Description(4.5 + lengths), knots)
    coarse = knots[(lengths == 0) & (knots > low)]
    starts, ends = np.triu_indices(len(coarse), 1)
    yield shape("clip(v, c, w)", Description(5.6), coarse[starts], coarse[ends])
    if variable.special_codes:
        yield from _beside_codes(variable)
    if not variable.is_amount:
        return
    yield shape("v", Description())
    if len(variable.values) > 2:
        inner, lengths = knots[knots > low], lengths[knots > low]
        yield shape("min(v, c)", Description(3 + lengths), inner)
        yield shape("max(v, c)", Description(3 + lengths), inner)
        yield from _powers(variable, low)
        yield from _curves(variable, low)
    yield from _patterns(problem, variable)


def levels(variable: Variable, length: float, both: bool = False) -> Iterator[Family]:
    """Indicators of a category's commonest levels. Of two, the rarer will do, unless `both`."""
    counts = variable.counts[: len(variable.keys)]
    places = np.argsort(-counts, kind="stable")[:200]
    if len(counts) == 2 and not (variable.counts[-1] or both):
        places = places[1:]
    if len(places := places[counts[places] >= FEWEST_ROWS]):
        trees: list[Tree] = [(Category(variable.name, variable.keys[place]),) for place in places]
        values = 1.0 * (places[:, None] == np.arange(len(variable.counts)))
        yield of_trees(trees, values, Description(length + math.log(len(places))))


def _powers(variable: Variable, low: float) -> Iterator[Family]:
    """Over a narrow ratio of its ends, a logarithm or a power is as good as a line."""
    high = variable.values[-1]
    if low < 0 or high < 1.5 * low:
        return
    if low > 0:
        yield family(variable, "log(v)", Description(0.2))
    others = ["1/v"] if low > 0 else ["log(v + 1)"] if high >= 10 else []
    yield from (family(variable, text, Description(1)) for text in (*others, "sqrt(v)", "v^2"))


def _curves(variable: Variable, low: float) -> Iterator[Family]:
    """Bowls, S-curves, saturations, peaks and seasons. Both sides of a centre have rows."""
    shares, period = variable.shares_below, variable.period
    is_inner = (shares >= BESIDE_A_TURN) & (shares <= 1 - BESIDE_A_TURN) & (variable.knots > low)
    centres, lengths = variable.knots[is_inner], variable.knot_lengths[is_inner]
    if not period:
        yield family(
            variable, "(v - c)^2", TURN.plus(Description(3 + lengths)), centres, turns=True
        )
    if len(variable.values) < 7 or len(centres) < 2:
        return
    span, step = centres[-1] - centres[0], float(np.median(np.diff(variable.values)))

    def grid(text: str, description: Description, widths: Floats, turns: bool = False) -> Family:
        # A narrow curve has more places to stand.
        n_places = np.tile(np.maximum(span / (2 * widths), 1), len(centres))
        description = description.plus(Description(np.log(n_places)))
        return family(variable, text, description, centres[:, None], widths, turns=turns)

    curve = Description(4, 5)
    yield grid("sigmoid((v - c)/w)", curve, _widths(max(0.03 * span, 0.4 * step), 0.2 * span))
    if low >= 0:
        yield family(variable, "v/(c + v)", curve, _widths(0.01 * span, span))
    if period:
        yield _season(variable, period)
    else:
        widths = _widths(max(0.06 * span, step), 0.35 * span)
        yield grid("exp(-((v - c)/w)^2)", TURN.plus(Description(5)), widths, turns=True)


def _widths(least: float, most: float) -> Floats:
    if not 1e-290 < least < most:
        return np.empty(0)
    powers = range(math.floor(math.log10(least)), math.floor(math.log10(most)) + 1)
    widths = np.array([float(f"{digits}e{power}") for power in powers for digits in _ROUND_WIDTHS])
    return np.asarray(widths[(least <= widths) & (widths <= most)])


def _season(variable: Variable, period: float) -> Family:
    """One cosine, which is highest at `c`."""
    step = roundest(period / 100, period / 40, period / 70)
    crests = np.round(np.arange(0, period, step), 10)
    text = "cos(v - c)" if period == math.tau else f"cos(6.283*(v - c)/{period})"
    return family(variable, text, Description(4), crests, turns=True)


def _beside_codes(variable: Variable) -> Iterator[Family]:
    """A line that is level where the codes lie, beyond the regular values."""
    codes = np.array(variable.special_codes)
    regular = variable.values[~np.isin(variable.values, codes)]
    least, most, slack = float(regular[0]), float(regular[-1]), float(np.ptp(regular)) / 50
    under, over, ends = codes[codes < least], codes[codes > most], []
    if len(under):
        ends.append(roundest(max(least - slack, (under[-1] + least) / 2), least, least))
    if len(over):
        ends.append(roundest(most, min(most + slack, (over[0] + most) / 2), most))
    text = "clip(v, c, w)" if len(ends) == 2 else "max(v, c)" if len(under) else "min(v, c)"
    yield family(variable, text, Description(), *ends[:2])


def _patterns(problem: Problem, variable: Variable) -> Iterator[Family]:
    """The user's patterns, and the operators that are used only on request."""
    request, column = problem.request, variable.base
    named = [text for name, text in ON_REQUEST.items() if name in request.operators]
    for pattern in [*request.patterns, *parse_patterns(named if request.names_operators else ())]:
        trees = []
        for guess in guesses_for(pattern, problem.read(column), is_fine=True):
            constants = iter(guess)
            tree = with_unknowns(pattern, lambda _: next(constants))  # noqa: B023
            tree = simplify(substitute(tree, {ARGUMENT: column}), in_decimal=True)
            # It must have a value between the rows too, and far beyond them.
            spans = partial(span_above, floors_of([tree], problem.survey.lows), top=1e30)
            is_guarded = tree[-1:] in (call("sigmoid"), call("expcap"))
            if is_guarded or not course_of(tree, spans).span.may_be_nan:
                trees.append(tree)
        if trees:
            known = {Column(variable.name): variable.values}
            values = [compute(tree, dict(known.items())) + 0 * variable.values for tree in trees]
            yield of_trees(trees, np.array(values), Description(0.6))
