"""Whether a numeric target is better modelled on a log scale, or as counts, than as it is."""

import numpy as np
from scipy.special import gammaln, log_ndtr

from symbed.formula.operators import Floats
from symbed.glm.poisson import Poisson
from symbed.methods.prediction import settings
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.state import State
from symbed.methods.prediction.task import Scale


def rival_scales(search: Search, state: State) -> list[Scale]:
    """Those to try, in turn, if errors grow with the prediction."""
    task, scores = search.task, state.solution.scores
    can_say_so = {"log", "exp"} <= task.request.operators
    if not (search.likelihood.is_least_squares and state.pieces and can_say_so):
        return []
    sizes, values = np.sqrt(search.likelihood.errors(scores)), task.target.values
    if (sizes - sizes.mean()) @ (scores[0] - scores.mean()) <= 0:
        return []
    scales: list[Scale] = ["log"] if values.min() > 0 else []
    # Whole numbers that stay far from 0 are more often prices than counts.
    if task.request.may_count and 0 <= values.min() <= 1 < values.max() and not (values % 1).any():
        scales.append("counts")
    return scales


def is_likelier(rival: Search, found: State, search: Search, state: State) -> bool:
    """As a model of the target itself, and not clearly worse in the target's own units."""
    task, linear = search.task, search.likelihood
    actual, weights = task.target.values[task.rows.chosen], task.rows.weights
    if isinstance(counts := rival.likelihood, Poisson):
        guesses = counts.means(found.solution.scores)[0]
        lead, error = _mean_and_error(
            _as_normal(search, state, actual) - _as_counts(actual, guesses, counts.dispersion),
            weights,
        )
        prices = (found.total - found.solution.loss) - (state.total - state.solution.loss)
        lead = linear.n * (lead - 2 * error) - prices
    else:
        units = np.log(rival.likelihood.unit) - np.log(linear.unit)
        lead = state.total - found.total - np.log(actual) @ weights - linear.n * units
        guesses = np.exp(found.solution.scores[0] * rival.likelihood.unit)
        guesses *= (actual @ weights) / (guesses @ weights)
    errors = linear.errors(state.solution.scores)
    loss, error = _mean_and_error(((guesses - actual) / linear.unit) ** 2 - errors, weights)
    # A few small targets can make the logarithm likelier, so it also pays for what it loses.
    ratio = loss / (errors @ weights / linear.n + 1e-300)
    lead -= linear.n / 2 * np.log1p(max(ratio, 0))
    return bool(lead > settings.EVIDENCE and loss < 2 * error)


def _mean_and_error(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.sqrt((values - mean) ** 2 @ weights) / weights.sum())


def _as_normal(search: Search, state: State, actual: Floats) -> Floats:
    """Each row's loss in nats, for a normal error that is rounded to a whole number."""
    likelihood = search.likelihood
    spread = likelihood.unit * likelihood.variance(state.solution) ** 0.5
    errors = np.abs(actual - likelihood.means(state.solution.scores)[0])
    inner, outer = (log_ndtr((side - errors) / spread) for side in (0.5, -0.5))
    return np.asarray(-inner - np.log(-np.expm1(np.minimum(outer - inner, -1e-300))))


def _as_counts(actual: Floats, means: Floats, dispersion: float) -> Floats:
    """Each row's loss in nats, by the negative binomial whose variance is that times its mean."""
    excess = max(dispersion - 1, 1e-4)
    sizes = means / excess + 1e-300
    ways = gammaln(actual + sizes) - gammaln(sizes) - gammaln(actual + 1)
    return np.asarray(sizes * np.log1p(excess) + actual * np.log1p(1 / excess) - ways)
