"""Whether a numeric target is better modelled on a log scale, or as counts, than as it is."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln, log_ndtr

from symbed.formula.operators import Floats
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Likelihood
from symbed.glm.poisson import Poisson
from symbed.methods.prediction.penalty import EVIDENCE
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Fit


def likelihood_for(problem: Problem, link: str) -> Likelihood:
    """`link` is "usual" or, for a target of numbers, "log" or "counts"."""
    if link == "counts":
        return Poisson.of(problem.target, problem.rows, problem.weights)
    if problem.family.is_least_squares:
        # Under this share of the variance, residuals are those of rounded knots and coefficients.
        return Gaussian(problem.target.values, problem.weights, floor=1e-10, is_log=link == "log")
    return problem.likelihood


def other_links(search: Stepwise, fit: Fit) -> Iterator[str]:
    """The links to try, in turn, if the residuals grow with the prediction."""
    request, values = search.problem.request, search.problem.target.values
    may_choose = request.target_scale == "auto" and {"log", "exp"} <= request.operators
    if not (search.likelihood.is_least_squares and fit.terms and may_choose):
        return
    scores = fit.solution.scores
    sizes = np.sqrt(search.likelihood.row_losses(scores))
    if (sizes - sizes.mean()) @ (scores[0] - scores.mean()) <= 0:
        return
    if values.min() > 0:
        yield "log"
    # Whole numbers that stay far from 0 are more often amounts of money than counts.
    if request.may_count and 0 <= values.min() <= 1 < values.max() and not (values % 1).any():
        yield "counts"


def is_likelier(rival: Stepwise, rival_fit: Fit, search: Stepwise, fit: Fit) -> bool:
    """Whether the rival has the higher penalised likelihood, and no clearly larger squared error.

    A log scale is compared as in Box and Cox's method, and counts much as in Vuong's test.
    """
    problem, linear, other = search.problem, search.likelihood, rival.likelihood
    actual, weights = problem.target.values, problem.weights
    if isinstance(other, Poisson):
        predicted = other.means(rival_fit.solution.scores)[0]
        leads = _normal_losses(linear, fit, actual)
        leads -= _negative_binomial_losses(actual, predicted, other.dispersion)
        mean, standard_error = problem.mean_and_error(leads)
        lead = linear.n * (mean - 2 * standard_error)
        lead += fit.penalties.sum() - rival_fit.penalties.sum()
    else:
        jacobian = np.log(actual) @ weights + linear.n * np.log(other.unit / linear.unit)
        lead = fit.objective - rival_fit.objective - jacobian
        predicted = np.exp(rival_fit.solution.scores[0] * other.unit)
        predicted *= (actual @ weights) / (predicted @ weights)
    squares = linear.row_losses(fit.solution.scores)
    rival_squares = ((predicted - actual) / linear.unit) ** 2
    excess, standard_error = problem.mean_and_error(rival_squares - squares)
    # A few small targets can make the logarithm likelier, so it also pays for its excess error.
    lead -= linear.n / 2 * np.log1p(max(excess / (squares @ weights / linear.n + 1e-300), 0))
    return bool(lead > EVIDENCE and excess < 2 * standard_error)


def _normal_losses(likelihood: Likelihood, fit: Fit, actual: Floats) -> Floats:
    """Each row's loss in nats, for a normal outcome that is rounded to a whole number."""
    spread = likelihood.unit * likelihood.variance(fit.solution) ** 0.5
    distances = np.abs(actual - likelihood.means(fit.solution.scores)[0])
    inner, outer = (log_ndtr((side - distances) / spread) for side in (0.5, -0.5))
    return np.asarray(-inner - np.log(-np.expm1(np.minimum(outer - inner, -1e-300))))


def _negative_binomial_losses(actual: Floats, means: Floats, dispersion: float) -> Floats:
    """Each row's loss in nats, for counts whose variance is `dispersion` times their mean."""
    excess = max(dispersion - 1, 1e-4)
    sizes = means / excess + 1e-300
    log_ways = gammaln(actual + sizes) - gammaln(sizes) - gammaln(actual + 1)
    return np.asarray(sizes * np.log1p(excess) + actual * np.log1p(1 / excess) - log_ways)
