"""What a card may ask: levels, codes, empty cells, and thresholds on columns and ratios."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from symbed.formula.tree import Column, Tree, call
from symbed.methods.prediction.penalty import Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers import listed
from symbed.methods.prediction.proposers.balances import Balances
from symbed.methods.prediction.proposers.basis import Basis, family, levels
from symbed.methods.prediction.proposers.pools import Pool, standard_rows
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.stepwise import Source
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable, of_values

# A threshold is a card's usual line, so it costs little. A ratio has to be worked out by hand.
_THRESHOLD, _RATIO = Description(0.5), Description(1.5, 10)


def conditions(
    problem: Problem, variables: list[Variable], null: Screen, teacher: Screen
) -> list[Source]:
    """`null` screens against the null model, and `teacher` against an additive one."""
    sources: list[Source] = [Pool(problem, listed.indicators(problem), may_spike=True)]
    bases = [_conditions_on(problem, variable, Description()) for variable in variables]
    bases += [*_ratios(problem, variables, null, teacher), *_ratios_of_parts(problem, null)]
    return sources + [partial(_best, problem, basis) for basis in bases if len(basis.values)]


def _conditions_on(problem: Problem, variable: Variable, extra: Description) -> Basis:
    if variable.is_category:
        families = list(levels(variable))
    else:
        description = _THRESHOLD.plus(extra).plus(Description(variable.knot_nats))
        families = [family(variable, "(v > c)", description, variable.knots)]
    basis = Basis(variable, families, problem.allows)
    basis.values, peaks = standard_rows(basis.values, variable.counts)
    basis.keep(np.isfinite(peaks))
    return basis


def _best(problem: Problem, basis: Basis, screen: Screen) -> Iterator[Term]:
    penalties = problem.penalties(basis.descriptions, basis.n_nodes)
    moments = screen.histogram(basis.variable).of(basis.values)
    savings, coefficients = screen.savings(moments, penalties, screen.likelihood.search_ridge)
    savings[problem.sign_needed(basis.tree(0)) * coefficients < 0] = -np.inf
    for index in best_first(savings)[:2]:
        if savings[index] > 0:
            yield problem.term(basis.tree(index), basis.description(index))


def _on_ratio(problem: Problem, above: str, below: str, extra: Description) -> Basis:
    base: Tree = call("quotient", (Column(above),), (Column(below),))
    values = problem.read(base)
    return _conditions_on(problem, of_values(base, values, None, values), extra)


def _ratios(
    problem: Problem, variables: list[Variable], null: Screen, teacher: Screen
) -> Iterator[Basis]:
    """Ratios of the ten amounts most tied to the outcome, with the smaller above, as in a share."""
    survey, description = problem.survey, _RATIO.plus(Description(problem.penalty.per_column))
    means = {
        variable.name: np.average(variable.values, weights=variable.counts)
        for variable in variables
        if variable.is_amount and len(variable.values) > 10 and survey.lows[variable.name] >= 0
    }
    strengths = np.abs(survey.ranks @ null.residuals[0, survey.sample])
    strongest = sorted(means, key=lambda name: -strengths[survey.indices[name]])[:10]
    for pair in combinations(strongest, 2):
        above, below = sorted(pair, key=lambda name: (survey.lows[name] > 0, means[name]))
        if survey.lows[below] <= 0:
            continue
        basis = _on_ratio(problem, above, below, description)
        # Any ratio packs two columns into one line. It must also mean something: its columns are
        # correlated, or it tells what their main effects do not.
        gains = teacher.gains(teacher.histogram(basis.variable).of(basis.values), 1.0)
        is_news = (gains > problem.penalties(basis.descriptions, basis.n_nodes)).any()
        correlation = survey.ranks[survey.indices[above]] @ survey.ranks[survey.indices[below]]
        if is_news or correlation > 0.5:
            yield basis


def _ratios_of_parts(problem: Problem, null: Screen) -> Iterator[Basis]:
    """Ratios of the pairs of a composition that say most about the outcome."""
    if problem.training.part_names:
        balances = Balances(problem)
        growth, indices = balances.growth(null, 0)
        for _, pair in growth.pairs(60):
            above, below = (balances.parts.names[part] for (part,) in pair.among(indices))
            nats = balances.choice_nats(pair) - problem.penalty.per_column
            yield _on_ratio(problem, above, below, Description(nats))
