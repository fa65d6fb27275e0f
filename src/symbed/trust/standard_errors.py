"""The maximum-likelihood fit on given terms, with the standard errors that suit its rows.

Independent rows of equal weight get the model's usual ones. Groups, sampling weights and
overdispersion get Huber and White's sandwich. Under separation, an estimate gets a normal prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from symbed.formula.operators import Bools, Floats, Ints
from symbed.glm.cox import Cox
from symbed.glm.likelihood import Likelihood, Solution, standardise
from symbed.glm.poisson import Poisson
from symbed.glm.quasi import QuasiLikelihood

# The prior's standard deviation, for a binary term or two standard deviations of any other. The
# scale is that of Gelman, Jakulin, Pittau and Su (2008).
_PRIOR = 2.5
# Under separation, each further Newton step steps a log ratio by about 1, and otherwise by nothing.
_DIVERGING = 0.1
# A sandwich cannot see the error of a group that has this share of a term's information.
_DOMINANT = 0.25


class Estimates(NamedTuple):
    values: Floats
    standard_errors: Floats
    are_penalised: Bools
    # Of the t or normal distribution: how many standard errors make half of a 95% interval.
    quantile: float


def estimates_of(likelihood: Likelihood, features: Floats, groups: Ints | None) -> Estimates:
    """`features` are terms by rows, and the estimates are of their slopes."""
    standard, _, deviations = standardise(features, likelihood.weights)
    if isinstance(likelihood, QuasiLikelihood):
        likelihood = likelihood.with_fitted_dispersion(standard, 0.0)
    solution, are_penalised = _fit_despite_separation(likelihood, standard)
    freedom = max(likelihood.n - len(features) - 1, 1)
    dispersion = _dispersion(likelihood, solution, freedom)
    is_overdispersed = dispersion != 1 and not likelihood.fits_variance
    variances = model_variances = dispersion * solution.covariance.diagonal()[:-1]
    if groups is not None or np.ptp(likelihood.weights) >= 1e-9 or is_overdispersed:
        rows = np.arange(standard.shape[1])
        clusters = rows if groups is None else np.unique(groups, return_inverse=True)[1]
        variances = _sandwich(likelihood, solution, standard, dispersion, clusters)
        freedom = min(freedom, max(clusters.max(), 1))
        # A separated term has almost no residuals, so the sandwich would give it no error.
        variances = np.where(are_penalised, np.maximum(variances, model_variances), variances)
    units = np.where(deviations < np.inf, likelihood.unit / deviations, np.nan)
    quantile = stdtrit(freedom, 0.975) if likelihood.fits_variance else ndtri(0.975)
    values = solution.coefficients[0, :-1] * units
    return Estimates(values, np.sqrt(variances) * units, are_penalised, float(quantile))


def _fit_despite_separation(likelihood: Likelihood, standard: Floats) -> tuple[Solution, Bools]:
    """The fit, and which terms needed the prior because their estimates would grow without end."""
    are_penalised, ranges = np.zeros(len(standard), bool), np.ptp(standard, axis=1)
    if likelihood.fits_variance:
        return likelihood.fit(standard), are_penalised
    is_binary = np.array([len(np.unique(values)) == 2 for values in standard])
    precisions = (np.where(is_binary, ranges, 2) / _PRIOR) ** 2
    while True:
        first = likelihood.fit(standard, precisions * are_penalised)
        # Newton's method stops a step early, with the Hessian of the step before.
        second = likelihood.fit(standard, precisions * are_penalised, start=first.coefficients)
        steps = np.abs(second.coefficients - first.coefficients)[0, :-1] * ranges
        if not (diverges := (steps > _DIVERGING) & ~are_penalised).any():
            return second, are_penalised
        are_penalised = are_penalised | diverges


def _dispersion(likelihood: Likelihood, solution: Solution, freedom: float) -> float:
    """The factor by which the rows vary more than the solution's covariance takes them to."""
    if likelihood.fits_variance:
        return likelihood.n / freedom
    if isinstance(likelihood, Poisson):
        means = likelihood.means(solution.scores)[0]
        pearson = float((likelihood.counts - means) ** 2 / means @ likelihood.weights)
        # Counts are taken as overdispersed only if Pearson's test rejects Poisson at 1%.
        return pearson / freedom if chdtrc(freedom, pearson) < 0.01 else 1.0
    if isinstance(likelihood, QuasiLikelihood):
        return likelihood.pearson_dispersion(solution.scores, solution.coefficients.size)
    return 1.0


def _sandwich(
    likelihood: Likelihood, solution: Solution, standard: Floats, dispersion: float, clusters: Ints
) -> Floats:
    """Each slope's variance, with the small-sample factor of Stata and statsmodels."""
    # With the features centred, the slopes' block of the covariance stands by itself.
    bread, variance = solution.covariance[:-1, :-1], likelihood.variance(solution)
    influences = bread @ likelihood.score_residuals(solution.scores, standard) / variance
    variances = np.array([(np.bincount(clusters, row) ** 2).sum() for row in influences])
    (n_terms, n_rows), n_clusters = standard.shape, clusters.max() + 1
    if not isinstance(likelihood, Cox):
        for_clusters = n_clusters / max(n_clusters - 1, 1)
        variances *= for_clusters * (n_rows - 1) / max(n_rows - n_terms - 1, 1)

    # A level of one row or group would seem to have no error at all. So where one cluster
    # dominates a term, its variance is at least what the model expects.
    curvatures = likelihood.derivatives(solution.scores)[1][0] / variance
    centred = standard - (standard @ curvatures / curvatures.sum())[:, None]
    by_row = (bread @ centred) ** 2 * curvatures * likelihood.weights * dispersion
    expected = np.array([np.bincount(clusters, row) for row in by_row])
    is_dominated = expected.max(axis=1) > _DOMINANT * expected.sum(axis=1)
    return np.where(is_dominated, np.maximum(variances, expected.sum(axis=1)), variances)
