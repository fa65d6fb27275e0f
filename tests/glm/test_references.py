"""With the terms fixed, each family agrees with statsmodels."""

import numpy as np
import outcomes
import pytest
import statsmodels.api as sm
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.miscmodels.ordinal_model import OrderedModel

from symbed.formula.table import Table
from symbed.formula.tree import Variable
from symbed.glm.equations import sum_of
from symbed.glm.families import likelihood_of
from symbed.glm.survival import concordance, kaplan_meier
from symbed.tables.events import survival_target
from symbed.tables.outcomes import (
    count_target,
    ordered_target,
    proportion_target,
    several_targets,
    tweedie_target,
)

N = 600


def terms(X):
    return np.array([X.age / 10, X.treated, X.ward == "c", X.noise0], float)


def exact(target, X):
    likelihood = likelihood_of(target, np.arange(len(target.values)))
    solution = likelihood.fit(features := terms(X)[:, target.kept])
    solution = likelihood.fit(features, start=solution.coefficients)
    return likelihood, solution, solution.covariance.diagonal() ** 0.5


def test_counts_are_poisson_regression():
    X, y = outcomes.counts()
    _, solution, errors = exact(count_target(Table(X), y, None, "years"), X)
    design = sm.add_constant(terms(X).T, prepend=False)
    reference = sm.GLM(y, design, sm.families.Poisson(), exposure=X.years).fit()
    assert solution.coefficients[0] == pytest.approx(reference.params, abs=1e-5)
    assert errors == pytest.approx(reference.bse, rel=1e-4)


def quasi_reference(kind):
    """The table, the target, and statsmodels' model of it."""
    X, y = outcomes.proportions() if kind == "proportions" else outcomes.claims()
    design = sm.add_constant(terms(X).T, prepend=False)
    if kind == "proportions":
        return X, proportion_target(Table(X), y, None), sm.GLM(y, design, sm.families.Binomial())
    family = sm.families.Tweedie(var_power=1.5)
    if kind == "amounts":
        return X, tweedie_target(Table(X), y, None), sm.GLM(y, design, family)
    reference = sm.GLM(y / X.years, design, family, var_weights=X.years)
    return X, tweedie_target(Table(X), y, None, "years"), reference


@pytest.mark.parametrize("kind", ["proportions", "amounts", "rates"])
def test_quasi_likelihoods_are_generalised_linear_models(kind):
    X, target, model = quasi_reference(kind)
    reference = model.fit(scale="X2", tol=1e-12)
    likelihood, solution, errors = exact(target, X)
    assert solution.coefficients[0] == pytest.approx(reference.params, abs=1e-3)
    pearson = likelihood.pearson_dispersion(solution.scores, 5) / likelihood.dispersion
    assert errors * pearson**0.5 == pytest.approx(reference.bse, rel=2e-3)
    unexplained = reference.deviance / reference.null_deviance
    assert likelihood.relative_error(solution.scores) == pytest.approx(unexplained, rel=1e-5)


@pytest.mark.parametrize("kind", ["proportions", "amounts", "rates"])
def test_a_fitted_dispersion_gives_the_usual_standard_errors(kind):
    X, target, model = quasi_reference(kind)
    likelihood = likelihood_of(target, np.arange(N)).with_fitted_dispersion(terms(X), 0.0)
    errors = likelihood.fit(terms(X)).covariance.diagonal() ** 0.5
    assert errors == pytest.approx(model.fit(scale="X2").bse, rel=0.1)
    assert likelihood.with_fitted_dispersion(terms(X), 0.0) is likelihood


def test_tied_times_are_efrons_cox_model():
    X, y = outcomes.survival()
    likelihood, solution, errors = exact(survival_target(y, N, None), X)
    reference = sm.PHReg(y.time, terms(X).T, y.event, ties="efron").fit()
    assert y.time.nunique() < 50
    assert solution.coefficients[0, :-1] == pytest.approx(reference.params, abs=1e-5)
    assert errors[:-1] == pytest.approx(reference.bse, rel=1e-4)
    assert likelihood.row_losses(solution.scores).sum() == pytest.approx(-reference.llf)


def test_ordered_classes_are_proportional_odds():
    X, y = outcomes.grades()
    likelihood, solution, errors = exact(target := ordered_target(y, N, None, outcomes.ORDER), X)
    model = OrderedModel(target.values, terms(X).T, distr="logit")
    reference = model.fit(method="newton", disp=False)
    assert solution.coefficients[0, :-1] == pytest.approx(reference.params[:4], abs=1e-4)
    assert errors[:-1] == pytest.approx(reference.bse[:4], rel=1e-4)
    glm = likelihood.glm(map(sum_of, solution.coefficients), terms(X))
    cuts = model.transform_threshold_params(reference.params)[1:-1]
    assert glm.cuts == pytest.approx(cuts, abs=0.006)
    assert glm.probabilities(terms(X).T) == pytest.approx(reference.predict(), abs=0.003)


def test_each_of_several_targets_is_least_squares_on_its_own_rows():
    X, Y = outcomes.several()
    likelihood, solution, _ = exact(target := several_targets(Y, N, None), X)
    for index, name in enumerate(Y):
        reference = sm.OLS(Y[name], sm.add_constant(terms(X).T), missing="drop").fit()
        slopes = solution.coefficients[index, :-1] * likelihood.centre_and_unit(index)[1]
        assert slopes == pytest.approx(reference.params[1:], abs=1e-5)
    assert target.names == tuple(Y)


def test_without_ties_or_effects_the_baseline_is_nelson_and_aalens():
    y = np.array([(1, 1.0), (0, 2), (1, 3), (1, 4)], [("status", bool), ("days", float)])
    glm = likelihood_of(survival_target(y, 4, None), np.arange(4)).glm(
        [(Variable("z1"),)], np.zeros((1, 4))
    )
    assert glm.baseline.cumulative_hazard([0.5, 1, 2.5, 3, 9]) == pytest.approx(
        [0, 0.25, 0.25, 0.75, 1.75]
    )


@pytest.mark.parametrize("seed", range(5))
def test_concordance_counts_every_pair(seed):
    rng = np.random.default_rng(seed)
    times, risks = rng.integers(0, 9, (2, 80)).astype(float)
    events, weights = rng.random(80) < 0.6, rng.uniform(0.2, 3, 80)
    is_first = (times[:, None] < times) | ((times[:, None] == times) & ~events)
    pairs = is_first * events[:, None] * np.outer(weights, weights)
    right = (np.sign(risks[:, None] - risks) + 1) / 2
    expected = (pairs * right).sum() / pairs.sum()
    assert concordance(times, events, risks, weights) == pytest.approx(expected)


def test_kaplan_meier():
    y = outcomes.survival()[1]
    reference = SurvfuncRight(y.time, y.event)
    curve = kaplan_meier(y.time.to_numpy(), y.event.to_numpy(), np.ones(N), reference.surv_times)
    assert curve == pytest.approx(reference.surv_prob)
