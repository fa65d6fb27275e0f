"""With many classes and many columns: a score for each class, from a mean of its own markers.

The weights are those of a multinomial regression with an elastic net, in which each keeps the sign
of its class's contrast. The means are a second start for the stepwise search.
"""

import numpy as np
from scipy.optimize import minimize

from symbed.formula.operators import Floats, Ints
from symbed.glm.likelihood import standardised
from symbed.methods.prediction.description import MEMBER
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.survey import COPY
from symbed.methods.prediction.term import Term
from symbed.terms.markers import clear_contrasts, contrasts, marker_ridge

# For each class, the most markers to pick from; and the most members of a mean.
_CANDIDATES, _MOST_MEMBERS = 150, 32
# Times the root of the ridge.
_LASSO = 0.5


def class_contrasts(problem: Problem, values: Floats) -> tuple[Floats, Floats]:
    """Classes by quantities, in standard deviations: all of them, and only the clear ones."""
    memberships = problem.target.matrix(problem.rows) * problem.weights
    gaps = contrasts(standardised(values, problem.weights)[0], memberships)
    n_tested = len(values) + problem.training.n_screened
    return gaps, clear_contrasts(gaps, memberships.sum(axis=1), n_tested)


def member_contrasts(problem: Problem) -> tuple[Floats, Floats]:
    """The same for the numeric columns, but 0 if a column and its logarithm disagree."""
    gaps, clear = class_contrasts(problem, problem.survey.members.standard)
    agree = gaps * class_contrasts(problem, problem.survey.values)[0] > 1e-18
    return gaps * agree, clear * agree


def marker_means(problem: Problem, most: int) -> list[Term]:
    """For up to `most` classes. The others may share them."""
    gaps, strengths = member_contrasts(problem)
    places = _candidates(problem, np.abs(strengths))
    if not (len(places) and most):
        return []
    sizes = problem.target.matrix(problem.rows) @ problem.weights
    signs = np.sign(gaps[:, places]) * strengths.any(axis=1, keepdims=True)
    signs[_most_alike(strengths * np.sqrt(sizes)[:, None], len(signs) - most)] = 0
    ridge = marker_ridge(len(problem.survey.names))
    standard = problem.survey.members.standard[places]
    # A column that is not clearly a marker must help more.
    lassos = _LASSO * ridge**0.5 * np.where(strengths[:, places] != 0, 1.0, 4.0)
    weights = _elastic_net(problem, standard, signs, ridge, lassos)
    ranks = np.argsort(np.argsort(-np.abs(weights), axis=1, kind="stable"), axis=1)
    is_member = (ranks < _MOST_MEMBERS) & (
        np.abs(weights) > 0.05 * np.abs(weights).max(axis=1)[:, None]
    )
    weights = _elastic_net(problem, standard, signs * is_member, ridge, 0 * lassos)
    means = (_mean(problem, places[row != 0], row[row != 0], ridge) for row in weights if row.any())
    return [term for term in dict.fromkeys(means) if problem.allows(term.tree)]


def _candidates(problem: Problem, strengths: Floats) -> Ints:
    """Each class's strongest markers, without the copies of stronger ones."""
    ranks = np.argsort(np.argsort(-strengths, axis=1, kind="stable"), axis=1)
    ranks = np.where(strengths > 0, ranks, _CANDIDATES).min(axis=0)
    places = np.argsort(ranks, kind="stable")[: np.count_nonzero(ranks < _CANDIDATES)]
    columns, is_kept = problem.survey.ranks[places].astype(np.float32), np.ones(len(places), bool)
    for place, copies in enumerate(np.abs(columns @ columns.T) > COPY):
        is_kept[place] = not (copies & is_kept)[:place].any()
    return places[is_kept]


def _most_alike(profiles: Floats, count: int) -> list[int]:
    """The classes whose profiles the others' say most about, by a pivoted QR decomposition."""
    rest, order = profiles, list[int]()
    for _ in range(len(profiles) - count if count > 0 else 0):
        norms = (rest**2).sum(axis=1)
        order.append(best := int(norms.argmax()))
        rest = rest - np.outer(rest @ rest[best], rest[best]) / (norms[best] + 1e-300)
    return [place for place in range(len(profiles)) if count > 0 and place not in order]


def _elastic_net(
    problem: Problem, standard: Floats, signs: Floats, ridge: float, lassos: Floats
) -> Floats:
    """Classes by columns. A weight has its sign in `signs`, or is 0."""
    likelihood, is_free = problem.likelihood, signs != 0
    n_free, singles = int(is_free.sum()), standard.astype(np.float32)

    def weights_of(sizes: Floats) -> Floats:
        weights = np.zeros(signs.shape)
        weights[is_free] = sizes[:n_free] * signs[is_free]
        return weights

    def loss_and_gradient(sizes: Floats) -> tuple[float, Floats]:
        scores = weights_of(sizes).astype(np.float32) @ singles + sizes[n_free:, None]
        slopes, magnitudes = likelihood.derivatives(scores)[0], sizes[:n_free]
        penalty = magnitudes @ (lassos[is_free] + ridge / 2 * magnitudes)
        of_weights = lassos[is_free] + ridge * magnitudes
        of_weights -= (slopes.astype(np.float32) @ singles.T * signs)[is_free]
        loss = float(likelihood.errors(scores) @ likelihood.weights + penalty)
        return loss, np.append(of_weights, -slopes.sum(axis=1))

    start = np.append(np.zeros(n_free), likelihood.null_solution.coefficients[:, -1])
    bounds = [(0, None)] * n_free + [(None, None)] * len(signs)
    options = {"maxiter": 80, "ftol": 1e-4}
    return weights_of(
        minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x
    )


def _mean(problem: Problem, places: Ints, weights: Floats, ridge: float) -> Term:
    """The weightiest marker comes first, and most point upwards."""
    members, order = problem.survey.members, np.argsort(-np.abs(weights), kind="stable")
    places, weights = places[order], weights[order] / np.abs(weights).max()
    if len(places) == 1:
        return problem.term(members.base(places[0]))
    weights *= np.sign(weights.sum() + weights[0] * 1e-6)
    tree = members.weighted_mean(places.tolist(), weights.tolist())
    # This ridge on the standardised mean is `ridge` on each member's weight.
    in_all = ridge * (weights @ weights) / ((weights @ members.standard[places]).var() + 1e-9)
    # Its members stand out by themselves, and are shrunk, so luck gains little by each.
    return problem.term(tree, MEMBER.times(len(places) / 4), ridge=in_all - ridge)
