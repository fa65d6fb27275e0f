"""What a card may ask: levels, codes, empty cells, and thresholds on columns and ratios."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from symbed.formula.tree import Column, Tree, call
from symbed.methods.prediction.description import Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers import listed
from symbed.methods.prediction.proposers.balances import Balances
from symbed.methods.prediction.proposers.functions import Functions, family
from symbed.methods.prediction.proposers.pools import Pool, standard_rows
from symbed.methods.prediction.proposers.shapes import levels
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.stepwise import Source
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable, binned

# A threshold, and a ratio on top of that.
_THRESHOLD, _RATIO = Description(0.5), Description(1.5, 10)


def conditions(
    problem: Problem, variables: list[Variable], empty: Screen, teacher: Screen
) -> list[Source]:
    """`empty` screens against no model, and `teacher` against an additive one."""
    sources: list[Source] = [Pool(problem, listed.indicators(problem), may_spike=True)]
    described = [(variable, Description()) for variable in variables]
    described += [*_ratios(problem, variables, empty, teacher), *_ratios_of_parts(problem, empty)]
    for variable, description in described:
        if len((functions := _conditions_on(problem, variable, description)).values):
            sources.append(partial(_best, problem, variable, functions))
    return sources


def _conditions_on(problem: Problem, variable: Variable, extra: Description) -> Functions:
    if len(variable.values):
        description = _THRESHOLD.plus(extra).plus(Description(variable.knot_lengths))
        families = [family(variable, "(v > c)", description, variable.knots)]
    else:
        families = list(levels(variable, 0.3))
    allowed = (f for f in families if len(f.values) and problem.allows(f.write(0)))
    functions = Functions(allowed, len(variable.counts))
    functions.values, peaks = standard_rows(functions.values, variable.counts)
    functions.keep(np.isfinite(peaks))
    return functions


def _best(
    problem: Problem, variable: Variable, functions: Functions, screen: Screen
) -> Iterator[Term]:
    lengths = problem.lengths(functions.description, functions.n_nodes, ())
    moments = screen.histogram(variable).of(functions.values)
    savings, weights = screen.savings(moments, lengths, screen.likelihood.search_ridge)
    savings[problem.sign_needed(functions.tree(0)) * weights < 0] = -np.inf
    for place in np.argsort(-savings, kind="stable")[:2]:
        if savings[place] > 0:
            yield problem.term(functions.tree(place), functions.described(place))


def _ratio(problem: Problem, above: str, below: str) -> Variable:
    base: Tree = call("quotient", (Column(above),), (Column(below),))
    return binned(base, values := problem.read(base), None, values)


def _ratios(
    problem: Problem, variables: list[Variable], empty: Screen, teacher: Screen
) -> Iterator[tuple[Variable, Description]]:
    """Of the amounts that are most tied to the class, with the smaller above, as in a share."""
    survey, description = problem.survey, _RATIO.plus(Description(problem.code.naming))
    amounts = {
        variable.name: np.average(variable.values, weights=variable.counts)
        for variable in variables
        if variable.is_amount and len(variable.values) > 10
    }
    scores = np.abs(survey.ranks @ empty.gradients[0, survey.sample])
    names = [name for name in amounts if survey.lows[name] >= 0]
    for pair in combinations(sorted(names, key=lambda n: -scores[survey.places[n]])[:10], 2):
        above, below = sorted(pair, key=lambda name: (survey.lows[name] > 0, amounts[name]))
        if survey.lows[below] <= 0:
            continue
        variable = _ratio(problem, above, below)
        # Any ratio packs two columns into one line. It must also mean something: its columns are
        # alike, or it tells what their own shapes do not.
        functions = _conditions_on(problem, variable, description)
        gains = teacher.gains(teacher.histogram(variable).of(functions.values), 1.0)
        is_news = (gains > problem.lengths(functions.description, functions.n_nodes, ())).any()
        if is_news or survey.ranks[survey.places[above]] @ survey.ranks[survey.places[below]] > 0.5:
            yield variable, description


def _ratios_of_parts(problem: Problem, empty: Screen) -> Iterator[tuple[Variable, Description]]:
    """Of the pairs of a composition that say most about the class."""
    if problem.training.part_names:
        balances = Balances(problem)
        growth, places = balances.growth(empty, 0)
        for _, pair in growth.pairs(60):
            above, below = (balances.parts.names[place] for (place,) in pair.among(places))
            nats = balances.length(pair) - problem.code.naming
            yield _ratio(problem, above, below), Description(nats)
