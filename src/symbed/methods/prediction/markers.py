"""With many classes and many columns: a score for each class, from a mean of its markers.

A marker is a column in which a class is clearly high or low. The markers' weights are those of a
multinomial regression with an elastic net, in which each keeps the sign of its class's contrast.
The means are a second start for the stepwise search.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from symbed.formula.operators import Floats, Ints
from symbed.glm.likelihood import standardise
from symbed.methods.prediction.penalty import MEMBER
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.survey import COPY
from symbed.methods.prediction.term import Term
from symbed.terms.markers import contrasts, marker_ridge

# A marker's contrast is more than a small effect, by Cohen's d, at the usual false discovery rate.
_LEAST_EFFECT, _FALSE_DISCOVERIES = 0.25, 0.05
# For each class: the most candidates, which limits the time, and members, which limits the reading.
_CANDIDATES, _MOST_MEMBERS = 150, 32


def class_contrasts(problem: Problem, values: Floats) -> tuple[Floats, Floats]:
    """Classes by quantities, in standard deviations: all contrasts, and only the clear ones.

    A clear one is large, and passes Benjamini and Hochberg's procedure within its class.
    """
    effects = contrasts(standardise(values, problem.weights)[0], problem.memberships)
    sizes = problem.memberships.sum(axis=1, keepdims=True)
    precisions = np.sqrt(np.maximum(sizes * (1 - sizes / sizes.sum()), 0))
    p_values = 2 * ndtr(-np.abs(effects) * precisions)
    ordered, n_tested = np.sort(p_values, axis=1), len(values) + problem.training.n_screened
    bounds = _FALSE_DISCOVERIES * np.arange(1, len(values) + 1) / n_tested
    cutoffs = np.where(ordered <= bounds, ordered, -1).max(axis=1, keepdims=True)
    return effects, effects * ((p_values <= cutoffs) & (np.abs(effects) > _LEAST_EFFECT))


def column_contrasts(problem: Problem) -> tuple[Floats, Floats]:
    """The same for the numeric columns, but 0 where a column and its logarithm disagree."""
    effects, clear = class_contrasts(problem, problem.survey.members.standard)
    agree = effects * class_contrasts(problem, problem.survey.values)[0] > 1e-18
    return effects * agree, clear * agree


def marker_means(problem: Problem, most: int) -> list[Term]:
    """A mean for each of up to `most` classes. The other classes may share them."""
    effects, clear = column_contrasts(problem)
    columns = _candidates(problem, np.abs(clear))
    if not (len(columns) and most):
        return []
    signs = np.sign(effects[:, columns]) * clear.any(axis=1, keepdims=True)
    if most < len(signs):
        profiles = clear * np.sqrt(problem.memberships.sum(axis=1, keepdims=True))
        signs[~np.isin(range(len(signs)), _most_distinct(profiles, most))] = 0
    ridge = marker_ridge(len(problem.survey.names))
    standard = problem.survey.members.standard[columns]
    # The lasso selects, and is four times as strong on a column that is not clearly a marker.
    lassos = ridge**0.5 * np.where(clear[:, columns] != 0, 0.5, 2.0)
    sizes = np.abs(_elastic_net(problem, standard, signs, ridge, lassos))
    is_member = (_ranks(sizes) < _MOST_MEMBERS) & (sizes > 0.05 * sizes.max(axis=1, keepdims=True))
    # As in the relaxed lasso, the members are then fitted without it.
    weights = _elastic_net(problem, standard, signs * is_member, ridge, np.zeros(signs.shape))
    means = [
        _mean(problem, columns[row != 0], row[row != 0], ridge) for row in weights if row.any()
    ]
    return [term for term in dict.fromkeys(means) if problem.allows(term.tree)]


def _ranks(values: Floats) -> Ints:
    """Within each row, from 0 for the largest."""
    return np.argsort(best_first(values), axis=1)


def _candidates(problem: Problem, strengths: Floats) -> Ints:
    """Each class's strongest markers, without the copies of stronger ones."""
    ranks = np.where(strengths > 0, _ranks(strengths), _CANDIDATES).min(axis=0)
    columns = np.argsort(ranks, kind="stable")[: np.count_nonzero(ranks < _CANDIDATES)]
    values, is_kept = problem.survey.ranks[columns].astype(np.float32), np.ones(len(columns), bool)
    for index, is_copy in enumerate(np.abs(values @ values.T) > COPY):
        is_kept[index] = not (is_copy & is_kept)[:index].any()
    return columns[is_kept]


def _most_distinct(profiles: Floats, count: int) -> list[int]:
    """The rows that pivoted Gram-Schmidt picks first, which say most about the others."""
    chosen = []
    for _ in range(count):
        squares = (profiles**2).sum(axis=1)
        chosen.append(int(squares.argmax()))
        pivot = profiles[chosen[-1]]
        profiles = profiles - np.outer(profiles @ pivot, pivot) / (squares.max() + 1e-300)
    return chosen


def _elastic_net(
    problem: Problem, standard: Floats, signs: Floats, ridge: float, lassos: Floats
) -> Floats:
    """The weights, as classes by columns, by L-BFGS-B. Each has its sign in `signs`, or is 0."""
    likelihood, is_free = problem.likelihood, signs != 0
    n_free, singles = int(is_free.sum()), standard.astype(np.float32)

    # The parameters are the sizes of the free weights, and then the intercepts.
    def weights_of(parameters: Floats) -> Floats:
        weights = np.zeros(signs.shape)
        weights[is_free] = parameters[:n_free] * signs[is_free]
        return weights

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        scores = weights_of(parameters).astype(np.float32) @ singles + parameters[n_free:, None]
        residuals, sizes = likelihood.derivatives(scores)[0], parameters[:n_free]
        penalty = sizes @ (lassos[is_free] + ridge / 2 * sizes)
        gradient = lassos[is_free] + ridge * sizes
        gradient -= (residuals.astype(np.float32) @ singles.T * signs)[is_free]
        loss = float(likelihood.row_losses(scores) @ likelihood.weights + penalty)
        return loss, np.append(gradient, -residuals.sum(axis=1))

    start = np.append(np.zeros(n_free), likelihood.null_solution.coefficients[:, -1])
    bounds = [(0, None)] * n_free + [(None, None)] * len(signs)
    options = {"maxiter": 80, "ftol": 1e-4}
    result = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options)
    return weights_of(result.x)


def _mean(problem: Problem, columns: Ints, weights: Floats, ridge: float) -> Term:
    """The marker of largest weight comes first, and the weights are mostly positive."""
    members, order = problem.survey.members, best_first(np.abs(weights))
    columns, weights = columns[order], weights[order] / np.abs(weights).max()
    if len(columns) == 1:
        return problem.term(members.base(columns[0]))
    weights *= np.sign(weights.sum() + weights[0] * 1e-6)
    tree = members.weighted_mean(columns.tolist(), weights.tolist())
    # This ridge on the standardised mean is `ridge` on each member's weight.
    total = ridge * (weights @ weights) / ((weights @ members.standard[columns]).var() + 1e-9)
    # Its members stand out by themselves and are shrunk, so each can overfit only a little.
    return problem.term(tree, MEMBER.times(len(columns) / 4), ridge=total - ridge)
