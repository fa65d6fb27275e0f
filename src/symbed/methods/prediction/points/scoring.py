"""From conditions with free weights to whole points, and one line from their total to log odds."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.glm.binomial import Binomial
from symbed.glm.likelihood import Likelihood
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.term import Fit
from symbed.model.model import Model, Points

_MOST_POINTS = 5
# In nats: what each point of the largest weight must gain, as small numbers are easier to add.
_EACH_POINT = 0.2
# A condition that was picked from many uses up about this many degrees of freedom. The log odds are
# shrunk to match, so that the probabilities hold on new rows.
_FREEDOM = 2.5


def scored(problem: Problem, fit: Fit) -> Model:
    likelihood, trees = problem.likelihood, [term.tree for term in fit.terms]
    met = np.reshape(list(map(problem.read, trees)), (len(trees), problem.n_rows))
    if not trees:
        head = likelihood.null_head()
        return Model.of([constant(0)], kind="card", head=head, score=0.0)
    # The intercept makes up for any change in the weights.
    spreads = deviation(met, 1)
    hessian = np.outer(spreads, spreads) * np.linalg.inv(fit.solution.covariance[:-1, :-1])
    least = np.array([term.is_required for term in fit.terms], int)
    points = _whole(fit.solution.coefficients[0, :-1] / spreads, hessian, least)
    order = [at for at in np.argsort(-np.abs(points), kind="stable") if points[at]]
    totals = points @ met
    line = likelihood.fit(totals[None], likelihood.search_ridge)
    evidence = max(2 * (likelihood.null_solution.loss - line.loss), 1e-9)
    shrinkage = max(1 - _FREEDOM * len(order) / evidence, 0.5)
    slope = to_digits(line.coefficients[0, 0] * shrinkage, 2)
    scores = slope * totals + (intercept := _intercept(likelihood, slope * totals))
    total = total_of(Summand(points[at], ((Variable(f"z{n}"),),)) for n, at in enumerate(order, 1))
    head = likelihood.head([_line(slope, total, intercept)], met[order])
    score = 1 - likelihood.relative_error(scores[None])
    kept = [trees[at] for at in order]
    card = Points(tuple(round(points[at]) for at in order), slope, intercept)
    return Model.of(
        kept, kind="card", head=head, points=card, score=float(score), floors=problem.floors(kept)
    )


def _whole(weights: Floats, hessian: Floats, least: np.ndarray) -> Floats:
    """The points whose best multiple loses least, with the weights' signs."""
    signs, pull = np.where(weights < 0, -1.0, 1.0), hessian @ weights
    steps = np.vstack([np.zeros(len(weights)), np.eye(len(weights)), -np.eye(len(weights))])

    def costs(sizes: Floats) -> Floats:
        points = sizes * signs
        curvatures = np.einsum("ij,ij->i", points @ hessian, points)
        gains = np.maximum(points @ pull, 0) ** 2 / (2 * curvatures + 1e-300)
        return np.where(curvatures > 0, _EACH_POINT * sizes.max(axis=1) - gains, np.inf)

    tops = np.arange(1, _MOST_POINTS + 2, 0.25)[:, None]
    shares = np.abs(weights) / (np.abs(weights).max() or 1) + ~weights.any()
    options, best = np.round(tops * shares).astype(float), np.zeros(0)
    while True:
        options = np.clip(options, least, _MOST_POINTS)
        if np.array_equal(best, best := options[costs(options).argmin()]):
            return best * signs / np.gcd.reduce(best.astype(int))
        options = best + steps


def _intercept(likelihood: Likelihood, scores: Floats) -> float:
    """With it, the probabilities add up to the size of the second class, or scores to 0."""
    if not isinstance(likelihood, Binomial):
        return round(-float(np.average(scores, weights=likelihood.weights)), 2)
    share = likelihood.indicators[1] @ likelihood.weights / likelihood.n
    low, high = -40 - scores.max(), 40 - scores.min()
    intercept = brentq(
        lambda shift: expit(scores + shift) @ likelihood.weights / likelihood.n - share, low, high
    )
    return round(float(intercept), 2)


def _line(slope: float, total: Tree, intercept: float) -> Tree:
    """Not multiplied out, so that the points can be read from it."""
    return call(
        "sub" if intercept < 0 else "add",
        call("mul", constant(slope), total),
        constant(abs(intercept)),
    )
