"""From a fit to a model: weights are shrunk and rounded, and a table's go inside it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from symbed.formula.digits import shortest, to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import (
    BrokenLine,
    Category,
    Expandable,
    HolidayLookup,
    Lookup,
    NumberLookup,
    Tree,
    broken_line,
    constant,
    holiday_lookup,
    lookup,
)
from symbed.glm.equations import rounded_coefficients, sum_of
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Solution, standardised
from symbed.methods.prediction.limits import limits_of
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Fit, features_in
from symbed.model.model import Kind, Model

# Selection favours lucky weights, so one of z standard errors is multiplied by z²/(z² + this).
# Least squares gains from twice as much.
_SHRINKAGE = 2.0
# In nats: what rounding a weight may cost.
_ROUNDING = 0.1


def finished(search: Stepwise, fit: Fit) -> Model:
    problem, likelihood = search.problem, search.likelihood
    tolerance = _ROUNDING / 10 if problem.required else _ROUNDING + problem.code.effort
    has_one_sum = not likelihood.has_many_scores
    solution, ridges = (
        _shrink(search, fit) if has_one_sum else (search.weights.sparse(fit), fit.ridges)
    )
    largest = np.abs(solution.coefficients).argmax(axis=0)
    weights = solution.coefficients[largest, range(len(largest))]

    trees, features, with_weights = [], features_in(fit.terms), []
    for number, places in enumerate(features):
        parts = [fit.terms[place] for place in places]
        if not parts[1:] and (parts[0].is_given or not isinstance(parts[0].tree[0], Expandable)):
            trees.append(parts[0].tree)
            continue
        spreads = standardised(_values(search, [part.tree for part in parts]), problem.weights)[2]
        slopes = weights[places] * likelihood.unit / spreads
        # The coarsest step that costs no more than the tolerance.
        error = math.sqrt(likelihood.variance(solution) / likelihood.n)
        step = math.sqrt(24 * tolerance) * error * likelihood.unit
        trees.append(_with_weights_inside([part.tree for part in parts], slopes, step))
        with_weights.append(number)

    values = _values(search, trees)
    design, centres, spreads = standardised(values, problem.weights)
    if with_weights:
        firsts = [places[0] for places in features]
        is_used = None if has_one_sum else solution.is_free[:, firsts]
        start = solution.coefficients[:, [*firsts, -1]]
        start[:, with_weights] *= np.sign(weights[firsts][with_weights])
        solution = likelihood.fit(design, ridges[firsts], is_used, start)
    ones = with_weights if has_one_sum else []
    rounded = rounded_coefficients(likelihood, solution, centres, spreads, tolerance, 2, ones)
    importance = np.linalg.norm(solution.coefficients[:, :-1], axis=0)
    order = [place for place in np.argsort(-importance, kind="stable") if importance[place]]
    return _assembled(search, [trees[n] for n in order], values[order], rounded[:, [*order, -1]])


def _values(search: Stepwise, trees: list[Tree]) -> Floats:
    return np.reshape(list(map(search.problem.read, trees)), (len(trees), search.problem.n_rows))


def _shrink(search: Stepwise, fit: Fit) -> tuple[Solution, Floats]:
    """An adaptive ridge. A required term would take up whatever its confounders lost."""
    likelihood, solution, confounders = search.likelihood, fit.solution, search.problem.confounders
    sizes = (solution.coefficients[0] ** 2 + solution.covariance.diagonal())[:-1]
    amount = _SHRINKAGE * (2 if likelihood.is_least_squares else 1) * likelihood.variance(solution)
    is_shrunk = [not (term.is_required or term.columns & confounders) for term in fit.terms]
    ridges = fit.ridges + amount / sizes * np.array(is_shrunk, bool)
    return likelihood.fit(fit.design, ridges, start=solution.coefficients), ridges


def _with_weights_inside(trees: list[Tree], weights: Floats, step: float) -> Tree:
    """A table or a broken line, or the levels of a category. All get the same decimals."""
    node, *factor = trees[0]
    if isinstance(node, Category):
        levels = (getattr(tree[0], "level", "") for tree in trees)
        rounded = (shortest(weight, step / 4, 2) for weight in weights)
        return lookup(node.column, dict(zip(levels, rounded, strict=True)))
    assert isinstance(node, Expandable)
    exact = {key: height * (weights[0] or 1) for key, height in node.table.items()}
    # Two digits, or three if the third matters.
    size = math.floor(math.log10(max(map(abs, exact.values()))))
    decimals = 1 - size + (not factor and 10.0 ** (size - 1) > step)
    # Levels go from high to low, but hours stay in their own order.
    keys = sorted(exact, key=lambda key: -exact[key]) if isinstance(node, Lookup) else exact
    table: dict[Any, float] = {key: to_digits(round(exact[key], decimals), 3) for key in keys}
    if isinstance(node, BrokenLine):
        return (*broken_line(node.argument, table), *factor)
    listed = {key: weight for key, weight in table.items() if weight}
    if isinstance(node, HolidayLookup):
        return (*holiday_lookup(node.column, listed), *factor)
    argument = node.argument if isinstance(node, NumberLookup) else node.column
    return (*lookup(argument, listed), *factor)


def _assembled(search: Stepwise, trees: list[Tree], values: Floats, coefficients: Floats) -> Model:
    problem, likelihood, target = search.problem, search.likelihood, search.problem.target
    kind: Kind = "formulas" if problem.request.is_free else "effects"
    if not trees:
        return Model.of([constant(0)], kind=kind, head=likelihood.null_head(), score=0.0)
    if isinstance(likelihood, Gaussian) and likelihood.is_log:
        # The mean of a logarithm is too low for the mean of the target.
        sums = coefficients[0, :-1] @ values
        total = np.exp(sums - sums.max()) @ problem.weights
        intercept = math.log(target.values @ problem.weights / total) - sums.max()
        coefficients[0, -1] = shortest(intercept, 0.004, 0)
    floors, amounts = problem.floors(trees), target.amounts
    head = bare = likelihood.head(map(sum_of, coefficients), values)
    if len(amounts):
        pairs = zip(amounts, coefficients, strict=True)
        each = [limits_of(problem, head.link, *pair, trees, values, floors) for pair in pairs]
        if any(is_needed for _, is_needed in each):
            head = replace(head, limits=sum((limits for limits, _ in each), ()))
    if likelihood.fits_variance:
        score = _r2(head.scores(values.T).T, amounts, problem.weights)
        # A sum that fits exactly is trusted as a law is.
        if score > 1 - 1e-12 and likelihood.n > 5 * len(trees) + 10 and head.link != "log":
            head = bare
    else:
        score = 1 - likelihood.relative_error(coefficients[:, :-1] @ values + coefficients[:, -1:])
    return Model.of(trees, kind=kind, head=head, floors=floors, score=float(score))


def _r2(predicted: Floats, actual: Floats, weights: Floats) -> float:
    """The mean over the targets, each in the rows that have it."""
    left = []
    for guesses, values, has in zip(predicted, actual, ~np.isnan(actual), strict=True):
        spread = standardised(values[None, has], weights[has])[2]
        left.append(np.average(((guesses - values)[has] / spread) ** 2, weights=weights[has]))
    return float(1 - np.mean(left))
