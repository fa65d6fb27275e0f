"""From a fit to a model: coefficients are shrunk and rounded, and the prediction gets limits."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from symbed.constraints.floors import span_above
from symbed.formula.digits import shortest_rounding, to_digits
from symbed.formula.directions import monotonicity_of
from symbed.formula.magnitudes import standard_deviation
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
from symbed.glm.equations import prediction_limits, rounded_coefficients, sum_of
from symbed.glm.likelihood import Solution, standardise
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Fit
from symbed.model.model import Kind, Model

# Selection favours lucky coefficients, so one of z standard errors is multiplied by about
# z²/(z² + this). Least squares gains from twice as much.
_SHRINKAGE = 2.0
# The nats that rounding a coefficient may cost, which moves it by under half a standard error.
_ROUNDING = 0.1
# How far a prediction may lie beyond the training targets, so that an odd row cannot send it far
# away: as a share of their range or, on the log scale, as a factor.
_MARGIN, _LOG_MARGIN = 0.15, 100.0


def finish(search: Stepwise, fit: Fit) -> Model:
    problem, likelihood = search.problem, search.likelihood
    tolerance = _ROUNDING / 10 if problem.required else _ROUNDING + problem.penalty.per_node
    if likelihood.has_many_scores:
        solution, ridges = search.fitter.prune(fit), fit.ridges
    else:
        solution, ridges = _shrink(search, fit)
    # Each term's coefficient in the output where it is largest.
    outputs = np.abs(solution.coefficients).argmax(axis=0)
    largest = solution.coefficients[outputs, range(len(outputs))]

    # A table or a broken line holds its coefficients inside.
    trees, tables = [], []
    for number, indices in enumerate(fit.features):
        first, parts = fit.terms[indices[0]], [fit.terms[index].tree for index in indices]
        if len(parts) == 1 and (first.is_given or not isinstance(first.tree[0], Expandable)):
            trees.append(first.tree)
            continue
        spreads = standardise(problem.values(parts), problem.weights)[2]
        # Rounding to a step has a variance of step²/12, so this one costs `tolerance` nats.
        standard_error = math.sqrt(likelihood.variance(solution) / likelihood.n)
        step = math.sqrt(24 * tolerance) * standard_error * likelihood.unit
        trees.append(_rounded_table(parts, largest[indices] * likelihood.unit / spreads, step))
        tables.append(number)

    values = problem.values(trees)
    design, centres, spreads = standardise(values, problem.weights)
    if tables:
        firsts = [indices[0] for indices in fit.features]
        is_used = solution.is_free[:, firsts] if likelihood.has_many_scores else None
        start = solution.coefficients[:, [*firsts, -1]]
        start[:, tables] *= np.sign(largest[firsts][tables])
        solution = likelihood.fit(design, ridges[firsts], is_used, start)
    ones = [] if likelihood.has_many_scores else tables
    rounded = rounded_coefficients(likelihood, solution, centres, spreads, tolerance, 2, ones)
    importance = np.linalg.norm(solution.coefficients[:, :-1], axis=0)
    order = [index for index in best_first(importance) if importance[index]]
    return _model(search, [trees[n] for n in order], values[order], rounded[:, [*order, -1]])


def _shrink(search: Stepwise, fit: Fit) -> tuple[Solution, Floats]:
    """An adaptive ridge. It spares confounders, as a required term would take up what they lost."""
    likelihood, solution, confounders = search.likelihood, fit.solution, search.problem.confounders
    mean_squares = (solution.coefficients[0] ** 2 + solution.covariance.diagonal())[:-1]
    amount = _SHRINKAGE * (2 if likelihood.is_least_squares else 1) * likelihood.variance(solution)
    is_exempt = [term.is_required or bool(term.columns & confounders) for term in fit.terms]
    ridges = fit.ridges + np.where(is_exempt, 0, amount / mean_squares)
    return likelihood.fit(fit.design, ridges, start=solution.coefficients), ridges


def _rounded_table(trees: list[Tree], slopes: Floats, step: float) -> Tree:
    """A table, a broken line, or the levels of a category, multiplied by its slopes and rounded."""
    node, *factor = trees[0]
    if isinstance(node, Category):
        levels = (getattr(tree[0], "level", "") for tree in trees)
        rounded = (shortest_rounding(slope, step / 4, 2) for slope in slopes)
        return lookup(node.column, dict(zip(levels, rounded, strict=True)))
    assert isinstance(node, Expandable)
    exact = {key: height * (slopes[0] or 1) for key, height in node.table.items()}
    # The largest entry has two digits, or three if the third matters.
    exponent = math.floor(math.log10(max(map(abs, exact.values()))))
    needs_third = not factor and 10.0 ** (exponent - 1) > step
    decimals = (2 if needs_third else 1) - exponent
    # Levels go from high to low, but hours stay in their own order.
    keys = sorted(exact, key=lambda key: -exact[key]) if isinstance(node, Lookup) else exact
    table: dict[Any, float] = {key: to_digits(round(exact[key], decimals), 3) for key in keys}
    if isinstance(node, BrokenLine):
        return (*broken_line(node.argument, table), *factor)
    nonzero = {key: value for key, value in table.items() if value}
    if isinstance(node, HolidayLookup):
        return (*holiday_lookup(node.column, nonzero), *factor)
    argument = node.argument if isinstance(node, NumberLookup) else node.column
    return (*lookup(argument, nonzero), *factor)


def _model(search: Stepwise, trees: list[Tree], values: Floats, coefficients: Floats) -> Model:
    problem, likelihood, target = search.problem, search.likelihood, search.problem.target
    kind: Kind = "formulas" if problem.request.is_free else "effects"
    if not trees:
        return Model.of([constant(0)], kind=kind, glm=likelihood.null_glm(), score=0.0)
    if likelihood.is_least_squares and likelihood.link == "log":
        # The mean of a logarithm is too low, so the intercept is set to match the target's mean.
        logs = coefficients[0, :-1] @ values
        total = np.exp(logs - logs.max()) @ problem.weights
        intercept = math.log(target.values @ problem.weights / total) - logs.max()
        coefficients[0, -1] = shortest_rounding(intercept, 0.004, 0)
    floors = problem.floors(trees)
    glm = unclipped = likelihood.glm(map(sum_of, coefficients), values)
    limits = [
        _limits(search, amounts, slopes, _term_ranges(trees, floors), values)
        for amounts, slopes in zip(target.amounts, coefficients, strict=False)
    ]
    if any(is_needed for _, is_needed in limits):
        glm = replace(glm, limits=tuple(end for ends, _ in limits for end in ends))
    if likelihood.fits_variance:
        score = _mean_r2(glm.scores(values.T).T, target.amounts, problem.weights)
        # An exact fit on plenty of rows is trusted as a law is.
        if score > 1 - 1e-12 and likelihood.n > 5 * len(trees) + 10 and glm.link != "log":
            glm = unclipped
    else:
        score = 1 - likelihood.relative_error(coefficients[:, :-1] @ values + coefficients[:, -1:])
    return Model.of(trees, kind=kind, glm=glm, floors=floors, score=float(score))


def _term_ranges(trees: list[Tree], floors: dict[str, float]) -> Floats:
    """The least and the most that each term can be in any row, by interval arithmetic."""
    return np.array([monotonicity_of(tree, partial(span_above, floors)).span[:2] for tree in trees])


def _limits(
    search: Stepwise, amounts: Floats, coefficients: Floats, ranges: Floats, values: Floats
) -> tuple[tuple[float, float], bool]:
    """The limits of one linear predictor, and whether it could run away without them."""
    amounts = amounts[~np.isnan(amounts)]
    with np.errstate(over="ignore", invalid="ignore"):
        ends = np.sort(ranges * coefficients[:-1, None])
        least, most = np.nan_to_num(ends.sum(axis=0) + coefficients[-1], nan=np.inf)
    low, high = prediction_limits(amounts.min(), amounts.max(), _MARGIN * np.ptp(amounts))
    if search.likelihood.link != "log":
        is_linear = not search.problem.request.operators
        return (low, high), not (is_linear or low <= least <= most <= high)
    # A power law is trusted far beyond the data, but not a model that is much of an exponential.
    sizes, reach = np.abs(coefficients[:-1]) * standard_deviation(values, 1), math.log(_LOG_MARGIN)
    if sizes[~(ends[:, 1] < 1e4)].sum() > _MARGIN * sizes.sum():
        top = math.ceil(10 * math.log(high)) / 10
    else:
        top = math.ceil(math.log(high) + reach)
    # Where most counts are 0, rates lie far below the least count that was seen.
    bottom = math.floor(math.log(min(amounts[amounts > 0].min(), amounts.mean())) - reach)
    # Beyond 700, the exponential function is near the limits of a double.
    return (float(bottom), float(top)), not -700 < least <= most < 700


def _mean_r2(predictions: Floats, targets: Floats, weights: Floats) -> float:
    """The mean R² of the targets, each in the rows that have it."""
    unexplained = []
    for predicted, actual in zip(predictions, targets, strict=True):
        rows = ~np.isnan(actual)
        residuals = (predicted - actual)[rows] / standardise(actual[None, rows], weights[rows])[2]
        unexplained.append(np.average(residuals**2, weights=weights[rows]))
    return float(1 - np.mean(unexplained))
