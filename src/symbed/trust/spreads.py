"""Prediction intervals by a location-scale model of the training residuals.

A residual is a scale, which is a formula of the row, times a draw from one distribution for all
rows. That distribution is kept as the quantiles of the standardised residuals. Each family has its
own way to find the scale and the quantiles, in `_ERROR_MODELS`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats
from symbed.formula.printer import to_text
from symbed.formula.tree import AnyLookup, Statistic, Tree, Variable, call, columns_of, constant
from symbed.glm.likelihood import standardise, with_ones
from symbed.glm.tweedie import POWER
from symbed.model.glm import Family, by_name
from symbed.model.intervals import SCORES
from symbed.model.model import Model
from symbed.model.outputs import compute_outputs
from symbed.model.trust import ErrorDistribution
from symbed.nonlinear.constants import constants_of
from symbed.tables.target import Target

# The scale of plain numbers has at most so many terms, so that it stays short in every export.
_MOST_SCALE_TERMS = 2
# Each must pass a score test at three standard errors, as it is the best of several.
_LEAST_CHI_SQUARED = 3.0**2
# A residual counts as at most this many times its scale, so that one outlier cannot decide it.
_LARGEST_RATIO = 6
# That of a uniform variable on a unit interval, which is 1/12.
_JITTER_VARIANCE = 0.083
# A scale's constants keep only two digits, so a few steps of reweighted least squares will do.
_REWEIGHTINGS = 5


class _Errors(NamedTuple):
    """Of one output, in the rows that have a residual."""

    name: str
    actual: Floats
    residuals: Floats
    weights: Floats
    # What a scale may read: the features and the output itself, by name.
    values: dict[str, Floats]
    # The number of the feature that is the exposure, or 0.
    exposure: int
    are_whole: bool


def spreads_of(
    model: Model, features: Floats, target: Target, n_rows: int, n_candidates: int
) -> tuple[ErrorDistribution, ...]:
    """A spread for each output, from some of the `n_rows` that the model was fitted on.

    The model's terms were selected from `n_candidates` columns, which is 0 if they were typed.
    """
    glm = model.glm
    assert glm
    find_scale, find_quantiles = _ERROR_MODELS.get(glm.family, _ERROR_MODELS["gaussian"])
    targets = target.values[None] if target.table is None else target.table.T
    predictions, spreads = glm.scores(features).T, []
    for index, output in enumerate(glm.outputs):
        actual, predicted = targets[index], predictions[index]
        residuals = actual - predicted
        if not (is_known := np.isfinite(residuals)).any():
            return ()
        weights = target.weights[is_known] / target.weights[is_known].mean()
        errors = _Errors(
            name=output.name,
            actual=actual[is_known],
            residuals=residuals[is_known],
            weights=weights,
            values=by_name(features[is_known]) | {output.name: predicted[is_known]},
            exposure=glm.exposure,
            are_whole=not (actual % 1).any(),
        )
        scale = find_scale(errors)
        scales = np.maximum(compute_outputs([scale], errors.values, True)[:, 0], 1e-300)

        # Training residuals are too small. Akaike's final prediction error says by how much.
        n_effective = n_rows * is_known.mean() / (weights @ weights / len(weights))
        freedom = _degrees_of_freedom(
            model.in_terms_of_columns(glm.linear_predictors[index]), n_candidates
        )
        inflation = math.sqrt((n_effective + freedom) / max(n_effective - freedom, n_effective / 8))
        quantiles = tuple(to_digits(q, 4) for q in inflation * find_quantiles(errors, scales))
        is_never_negative = bool(np.nanmin(actual) >= 0 and predicted.min() >= 0)
        spreads.append(ErrorDistribution(to_text(scale), quantiles, 0.0, is_never_negative))
    return tuple(spreads)


def _degrees_of_freedom(equation: Tree, n_candidates: int) -> float:
    """Those of its weights and constants, and of selecting each column, or each end of a window."""
    levels = sum(len(node.table) - 1 for node in equation if isinstance(node, AnyLookup))
    selections = sum(
        2 if isinstance(node, Statistic) and node.is_range else len(columns_of((node,)))
        for node in equation
    )
    return 2 + len(constants_of(equation)) + levels + selections * math.log1p(n_candidates) / 2


def _log_linear_scale(errors: _Errors) -> Tree:
    """A gamma regression of the absolute residuals, with a log link, held within its range.

    Its terms enter by forward selection, on robust score tests for heteroscedasticity.
    """
    sizes, weights = np.abs(errors.residuals), errors.weights
    if not sizes.any():
        return constant(1)
    sizes, candidates = sizes / sizes.max(), _scale_candidates(errors)
    columns = np.nan_to_num(compute_outputs(candidates, errors.values, True).T)
    standard, _, deviations = standardise(columns, weights)
    chosen: list[int] = []
    log_scales = np.full(len(sizes), np.log(np.average(sizes, weights=weights)))
    for _ in range(_MOST_SCALE_TERMS):
        ratios = np.minimum(sizes / np.exp(log_scales), _LARGEST_RATIO)
        gradients = standard * (ratios - np.average(ratios, weights=weights)) * weights
        chi_squared = gradients.sum(axis=1) ** 2 / ((gradients**2).sum(axis=1) + 1e-300)
        chi_squared[chosen] = 0
        if chi_squared.max() < _LEAST_CHI_SQUARED:
            break
        chosen.append(int(chi_squared.argmax()))
        design = with_ones(standard[chosen])
        solver = np.linalg.pinv(design * weights @ design.T) @ (design * weights)
        for _ in range(_REWEIGHTINGS):
            ratios = np.minimum(sizes / np.exp(log_scales), _LARGEST_RATIO)
            slopes = solver @ (log_scales + ratios - 1)
            log_scales = np.clip(slopes @ design, -300, 300)
    if not chosen:
        return constant(1)

    factors = [to_digits(slope, 2) for slope in slopes[:-1] / deviations[chosen]]
    low, median, high = np.quantile(factors @ columns[chosen], [0.005, 0.5, 0.995]).round(2)
    terms = [Summand(f, (candidates[index],)) for f, index in zip(factors, chosen, strict=True)]
    if median:
        terms.append(Summand(-median))
    # Beyond the training range, the scale may grow a little further, but not shrink.
    limits = (constant(round(limit - median, 2)) for limit in (low, high + 0.5))
    return call("exp", call("clip", total_of(terms), *limits))


def _scale_candidates(errors: _Errors) -> list[Tree]:
    """Each feature; and the prediction, its distance from its median, and its logarithm."""
    prediction, predicted = (Variable(errors.name),), errors.values[errors.name]
    decimals = 2 - math.floor(math.log10(np.ptp(predicted) or 1))
    median = round(float(np.median(predicted)), decimals)
    candidates: list[Tree] = [(Variable(name),) for name in errors.values]
    candidates.append(call("abs", call("sub", prediction, constant(median))))
    if (least := predicted.min()) > 0:
        candidates.append(call("log", call("max", prediction, constant(to_digits(least, 2)))))
    return candidates


def _count_scale(errors: _Errors) -> Tree:
    """The root of a variance `a*mean + b*mean^2`, as in a negative binomial, plus the jitter's."""
    means = np.maximum(errors.values[errors.name], 0)
    powers, factors = np.column_stack([means, means**2]), np.array([1.0, 0.0])
    for _ in range(_REWEIGHTINGS):
        root_weights = np.sqrt(errors.weights) / (powers @ factors + _JITTER_VARIANCE)
        factors = nnls(powers * root_weights[:, None], errors.residuals**2 * root_weights)[0]
    mean = call("max", (Variable(errors.name),), constant(0))
    trees = mean, call("pow", mean, constant(2))
    terms = [Summand(to_digits(f, 2), (tree,)) for f, tree in zip(factors, trees, strict=True) if f]
    if errors.are_whole or not terms:
        terms.append(Summand(_JITTER_VARIANCE))
    return call("sqrt", total_of(terms))


def _tweedie_scale(errors: _Errors) -> Tree:
    """Proportional to Tweedie's standard deviation."""
    scale = call("pow", (Variable(errors.name),), constant(POWER / 2))
    if not errors.exposure:
        return scale
    name = f"z{errors.exposure}"
    exposure = call("max", (Variable(name),), constant(to_digits(errors.values[name].min(), 2)))
    return call("mul", scale, call("pow", exposure, constant((1 - POWER) / 2)))


def _binomial_scale(errors: _Errors) -> Tree:
    """Proportional to the binomial standard deviation."""
    mean = (Variable(errors.name),)
    return call("sqrt", call("mul", mean, call("sub", constant(1), mean)))


def _unbounded_quantiles(errors: _Errors, scales: Floats) -> Floats:
    return _quantiles(errors.residuals / scales, errors.weights)


def _nonnegative_quantiles(errors: _Errors, scales: Floats) -> Floats:
    standard = errors.residuals / scales
    weights = _kaplan_meier_weights(-standard, errors.weights, errors.actual == 0)
    return _quantiles(standard, weights)


def _proportion_quantiles(errors: _Errors, scales: Floats) -> Floats:
    standard = errors.residuals / scales
    weights = _kaplan_meier_weights(-standard, errors.weights, errors.actual == 0)
    return _quantiles(standard, _kaplan_meier_weights(standard, weights, errors.actual == 1))


def _count_quantiles(errors: _Errors, scales: Floats) -> Floats:
    """The upper ones come from jittered counts (Machado and Santos Silva, 2005).

    Otherwise the many residuals of nearly 0 would narrow the intervals of large counts.
    """
    standard = errors.residuals / scales
    if errors.are_whole:
        standard += np.random.default_rng(0).uniform(-0.5, 0.5, len(scales)) / scales
    upper, lower = _quantiles(standard, errors.weights), _nonnegative_quantiles(errors, scales)
    return np.sort(np.where(SCORES > 0, upper, lower))


class _ErrorModel(NamedTuple):
    scale: Callable[[_Errors], Tree]
    quantiles: Callable[[_Errors, Floats], Floats]


_ERROR_MODELS: dict[Family, _ErrorModel] = {
    "gaussian": _ErrorModel(_log_linear_scale, _unbounded_quantiles),
    "poisson": _ErrorModel(_count_scale, _count_quantiles),
    "tweedie": _ErrorModel(_tweedie_scale, _nonnegative_quantiles),
    "proportion": _ErrorModel(_binomial_scale, _proportion_quantiles),
}


def _kaplan_meier_weights(values: Floats, weights: Floats, is_censored: Bools) -> Floats:
    """Each censored value gives its weight to those above it.

    A target at its bound hides how much further its residual would have gone. Taken as they are,
    such residuals would keep intervals off the bound in rows that often reach it.
    """
    order = np.argsort(values, kind="stable")
    at_risk = np.cumsum(weights[order][::-1])[::-1]
    hazards = np.where(is_censored[order], 0, weights[order] / (at_risk + 1e-300))
    hazards[-1] = 1
    survivals = np.cumprod(np.append(1, 1 - hazards[:-1]))
    return np.asarray(weights.sum() * survivals * hazards)[np.argsort(order)]


def _quantiles(values: Floats, weights: Floats) -> Floats:
    """Weighted quantiles at the normal `SCORES`, by Weibull's plotting positions `rank/(n + 1)`.

    Beyond the most extreme values, the tails go on as normal ones.
    """
    order = np.argsort(values, kind="stable")
    values, weights = values[order], weights[order]
    scores = ndtri((np.cumsum(weights) + (1 - weights) / 2) / (len(values) + 1))
    observed = np.clip(SCORES, min(scores[0], -0.1), max(scores[-1], 0.1))
    stretches = np.divide(SCORES, observed, out=np.ones(len(SCORES)), where=observed != 0)
    median = np.interp(0, scores, values)
    return np.asarray(median + (np.interp(observed, scores, values) - median) * stretches)
