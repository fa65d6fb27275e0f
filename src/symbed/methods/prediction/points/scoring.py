"""Rounds the coefficients of conditions to whole points, and calibrates their total."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.glm.likelihood import Likelihood
from symbed.glm.logistic import Binomial
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.term import Fit
from symbed.model.model import Model, Points

# Published risk scores seldom give a condition more points.
_MOST_POINTS = 5
# The nats that each point of the largest weight must gain, as small numbers are easier to add.
_PER_POINT = 0.2
# A condition that was picked from many uses up about this many degrees of freedom.
_FREEDOM = 2.5


def card_model(problem: Problem, fit: Fit) -> Model:
    likelihood, trees = problem.likelihood, [term.tree for term in fit.terms]
    if not trees:
        return Model.of([constant(0)], kind="card", glm=likelihood.null_glm(), score=0.0)
    values = problem.values(trees)
    spreads = standard_deviation(values, 1)
    # The intercept is profiled out, as it makes up for any change in the slopes.
    hessian = np.outer(spreads, spreads) * np.linalg.inv(fit.solution.covariance[:-1, :-1])
    least = np.array([term.is_required for term in fit.terms], int)
    points = _whole_points(fit.solution.coefficients[0, :-1] / spreads, hessian, least)
    order = [index for index in best_first(np.abs(points)) if points[index]]

    # Van Houwelingen and le Cessie's shrinkage factor keeps the probabilities true on new rows.
    totals = points @ values
    line = likelihood.fit(totals[None], likelihood.search_ridge)
    chi_squared = max(2 * (likelihood.null_solution.loss - line.loss), 1e-9)
    shrinkage = max(1 - _FREEDOM * len(order) / chi_squared, 0.5)
    slope = to_digits(line.coefficients[0, 0] * shrinkage, 2)
    intercept = _intercept(likelihood, slope * totals)
    score = 1 - likelihood.relative_error((slope * totals + intercept)[None])

    kept, points = [trees[index] for index in order], points[order]
    glm = likelihood.glm([_linear_predictor(points, slope, intercept)], values[order])
    card = Points(tuple(map(round, points)), slope, intercept)
    return Model.of(
        kept, kind="card", glm=glm, points=card, score=float(score), floors=problem.floors(kept)
    )


def _whole_points(slopes: Floats, hessian: Floats, least: np.ndarray) -> Floats:
    """The points whose best multiple loses least on the quadratic model, by a local search.

    It starts from the best rounding of a multiple of the slopes, and keeps their signs.
    """
    signs, gradient = np.where(slopes < 0, -1.0, 1.0), hessian @ slopes
    steps = np.vstack([np.zeros(len(slopes)), np.eye(len(slopes)), -np.eye(len(slopes))])

    def objectives(sizes: Floats) -> Floats:
        points = sizes * signs
        curvatures = np.einsum("ij,ij->i", points @ hessian, points)
        gains = np.maximum(points @ gradient, 0) ** 2 / (2 * curvatures + 1e-300)
        return np.where(curvatures > 0, _PER_POINT * sizes.max(axis=1) - gains, np.inf)

    tops = np.arange(1, _MOST_POINTS + 2, 0.25)[:, None]
    shares = np.abs(slopes) / np.abs(slopes).max() if slopes.any() else np.ones(len(slopes))
    options, last = np.round(tops * shares).astype(float), np.zeros(0)
    while True:
        options = np.clip(options, least, _MOST_POINTS)
        best = options[objectives(options).argmin()]
        if np.array_equal(best, last):
            return best * signs / np.gcd.reduce(best.astype(int))
        options, last = best + steps, best


def _intercept(likelihood: Likelihood, scores: Floats) -> float:
    """It makes the mean probability that of the second class, or the mean log hazard ratio 0."""
    if not isinstance(likelihood, Binomial):
        return round(-float(np.average(scores, weights=likelihood.weights)), 2)
    share = likelihood.indicators[1] @ likelihood.weights / likelihood.n
    low, high = -40 - scores.max(), 40 - scores.min()
    intercept = brentq(
        lambda shift: expit(scores + shift) @ likelihood.weights / likelihood.n - share, low, high
    )
    return round(float(intercept), 2)


def _linear_predictor(points: Floats, slope: float, intercept: float) -> Tree:
    """It is not multiplied out, so that the points can be read from it."""
    total = total_of(Summand(size, ((Variable(f"z{n}"),),)) for n, size in enumerate(points, 1))
    product = call("mul", constant(slope), total)
    return call("sub" if intercept < 0 else "add", product, constant(abs(intercept)))
