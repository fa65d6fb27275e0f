"""Whether a numeric target is better modelled on a log scale, or as counts, than as it is."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln, log_ndtr

from symbed.formula.operators import Floats
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Likelihood
from symbed.glm.poisson import Poisson
from symbed.methods.prediction.description import EVIDENCE
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Fit


def likelihood_for(problem: Problem, link: str) -> Likelihood:
    """`link` is "usual" or, for a target of numbers, "log" or "counts"."""
    if link == "counts":
        return Poisson.of(problem.target, problem.rows, problem.weights)
    if problem.family.is_least_squares:
        # Under this share of the variance, errors are those of rounded knots and weights.
        return Gaussian(problem.target.values, problem.weights, floor=1e-10, is_log=link == "log")
    return problem.likelihood


def other_links(search: Stepwise, fit: Fit) -> Iterator[str]:
    """Those to try, in turn, if errors grow with the prediction."""
    request, values = search.problem.request, search.problem.target.values
    may_choose = request.target_scale == "auto" and {"log", "exp"} <= request.operators
    if not (search.likelihood.is_least_squares and fit.terms and may_choose):
        return
    scores = fit.solution.scores
    sizes = np.sqrt(search.likelihood.errors(scores))
    if (sizes - sizes.mean()) @ (scores[0] - scores.mean()) <= 0:
        return
    if values.min() > 0:
        yield "log"
    # Whole numbers that stay far from 0 are more often amounts of money than counts.
    if request.may_count and 0 <= values.min() <= 1 < values.max() and not (values % 1).any():
        yield "counts"


def is_likelier(rival: Stepwise, rival_fit: Fit, search: Stepwise, fit: Fit) -> bool:
    """As a model of the target itself, and not clearly worse in the target's own units."""
    linear, actual, weights = (
        search.likelihood,
        search.problem.target.values,
        search.problem.weights,
    )
    if isinstance(counts := rival.likelihood, Poisson):
        predicted = counts.means(rival_fit.solution.scores)[0]
        leads = _as_normal(linear, fit, actual) - _as_counts(actual, predicted, counts.dispersion)
        lead, error = _mean_and_error(leads, weights)
        lead = linear.n * (lead - 2 * error) - rival_fit.lengths.sum() + fit.lengths.sum()
    else:
        jacobian = np.log(actual) @ weights + linear.n * np.log(rival.likelihood.unit / linear.unit)
        lead = fit.objective - rival_fit.objective - jacobian
        predicted = np.exp(rival_fit.solution.scores[0] * rival.likelihood.unit)
        predicted *= (actual @ weights) / (predicted @ weights)
    errors = linear.errors(fit.solution.scores)
    excess, error = _mean_and_error(((predicted - actual) / linear.unit) ** 2 - errors, weights)
    # A few small targets can make the logarithm likelier, so it also pays for what it loses.
    ratio = excess / (errors @ weights / linear.n + 1e-300)
    lead -= linear.n / 2 * np.log1p(max(ratio, 0))
    return bool(lead > EVIDENCE and excess < 2 * error)


def _mean_and_error(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.sqrt((values - mean) ** 2 @ weights) / weights.sum())


def _as_normal(likelihood: Likelihood, fit: Fit, actual: Floats) -> Floats:
    """Each row's loss in nats, for a normal error that is rounded to a whole number."""
    spread = likelihood.unit * likelihood.variance(fit.solution) ** 0.5
    errors = np.abs(actual - likelihood.means(fit.solution.scores)[0])
    inner, outer = (log_ndtr((side - errors) / spread) for side in (0.5, -0.5))
    return np.asarray(-inner - np.log(-np.expm1(np.minimum(outer - inner, -1e-300))))


def _as_counts(actual: Floats, means: Floats, dispersion: float) -> Floats:
    """Each row's loss in nats, by the negative binomial whose variance is that times its mean."""
    excess = max(dispersion - 1, 1e-4)
    sizes = means / excess + 1e-300
    ways = gammaln(actual + sizes) - gammaln(sizes) - gammaln(actual + 1)
    return np.asarray(sizes * np.log1p(excess) + actual * np.log1p(1 / excess) - ways)
