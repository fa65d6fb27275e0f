from typing import get_args

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from symbed.glm.equations import sum_of
from symbed.glm.families import FAMILIES
from symbed.glm.gaussian import Gaussian
from symbed.glm.logistic import Binomial
from symbed.glm.multinomial import Multinomial
from symbed.glm.poisson import Poisson
from symbed.model.glm import Family
from symbed.tables.target import class_target, numeric_target

N = 300
ROWS = np.arange(N)
rng = np.random.default_rng(0)
FEATURES, WEIGHTS = rng.normal(size=(3, N)), rng.uniform(0.2, 3, N)
DESIGN = np.vstack([FEATURES, np.ones(N)])
SIGNAL = np.array([[0, 0, 0], [1, -0.5, 0], [0.3, 0.8, -1]]) @ FEATURES
NOISY = SIGNAL + rng.gumbel(size=(3, N))
# The families with an intercept. `test_references` has the others.
TARGETS = {
    "gaussian": numeric_target(7 + 3 * NOISY[1], N),
    "binomial": class_target(np.array(["no", "yes"])[NOISY[:2].argmax(axis=0)], N),
    "multinomial": class_target(NOISY.argmax(axis=0), N),
}
each_family = pytest.mark.parametrize("family", TARGETS)
each_weighting = pytest.mark.parametrize("weights", [np.ones(N), WEIGHTS], ids=["even", "uneven"])


def likelihood_for(family, weights=WEIGHTS):
    return FAMILIES[family].of(TARGETS[family], ROWS, weights)


def unpenalised_fit(likelihood, features=FEATURES):
    """Without a ridge, many scores need one of them held at 0."""
    is_used = np.ones((likelihood.n_scores, len(features)), bool)
    is_used[0] = not likelihood.has_many_scores
    return likelihood.fit(features, 0.0, is_used)


def in_units(likelihood, solution):
    coefficients = solution.coefficients * likelihood.unit
    coefficients[:, -1] += likelihood.centre
    return coefficients


def test_the_table_has_every_family_that_a_glm_can_name():
    assert set(FAMILIES) == set(get_args(Family))


@each_weighting
@pytest.mark.parametrize("ridge", [0.0, 25.0])
def test_gaussian_is_ridge_regression(weights, ridge):
    y, likelihood = TARGETS["gaussian"].values, likelihood_for("gaussian", weights)
    solution = likelihood.fit(FEATURES, ridge)
    reference = Ridge(ridge).fit(FEATURES.T, y, weights)
    assert in_units(likelihood, solution)[0] == pytest.approx(
        [*reference.coef_, reference.intercept_]
    )
    assert likelihood.means(solution.scores)[0] == pytest.approx(reference.predict(FEATURES.T))
    squares = (y - reference.predict(FEATURES.T)) ** 2 @ weights + ridge * (
        reference.coef_**2
    ).sum()
    unexplained = squares / ((y - np.average(y, weights=weights)) ** 2 @ weights)
    assert solution.loss == pytest.approx(weights.sum() / 2 * np.log(unexplained))


@each_weighting
@pytest.mark.parametrize("ridge", [0.01, 25.0])
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_classes_are_logistic_regression(family, weights, ridge):
    y, likelihood = TARGETS[family].values, likelihood_for(family, weights)
    solution = likelihood.fit(FEATURES, ridge)
    reference = LogisticRegression(C=1 / ridge, tol=1e-10, max_iter=2000).fit(
        FEATURES.T, y, weights
    )
    probabilities = reference.predict_proba(FEATURES.T)
    intercepts = reference.intercept_ - reference.intercept_[0] * (family == "multinomial")
    assert solution.coefficients == pytest.approx(np.c_[reference.coef_, intercepts], abs=1e-3)
    assert likelihood.means(solution.scores)[-1] == pytest.approx(probabilities[:, -1], abs=1e-3)
    loss = log_loss(y, probabilities, sample_weight=weights, normalize=False)
    assert solution.loss == pytest.approx(loss + ridge * (reference.coef_**2).sum() / 2, abs=1e-3)


@each_family
def test_a_weight_of_two_is_a_repeated_row(family):
    counts = 1 + ROWS % 3
    rows = np.repeat(ROWS, counts)
    repeated = FAMILIES[family].of(TARGETS[family], rows, np.ones(len(rows)))
    ours, theirs = (
        unpenalised_fit(likelihood_for(family, 1.0 * counts)),
        unpenalised_fit(repeated, FEATURES[:, rows]),
    )
    assert ours.coefficients == pytest.approx(theirs.coefficients)
    assert ours.covariance == pytest.approx(theirs.covariance)


def test_an_offset_in_a_feature_comes_off_its_coefficient():
    counts, shifts = (
        np.random.default_rng(2).poisson(np.exp(SIGNAL[1])),
        np.array([0.7, 0, 0, -0.4]),
    )
    plain, offset = Poisson(counts, WEIGHTS), Poisson(counts, WEIGHTS, (shifts @ DESIGN)[None])
    before, after = plain.fit(FEATURES), offset.fit(FEATURES)
    assert after.coefficients == pytest.approx(before.coefficients - shifts, abs=1e-3)
    assert offset.means(after.scores) == pytest.approx(plain.means(before.scores), rel=1e-3)
    assert offset.relative_error(offset.null_solution.scores) == pytest.approx(1)


def test_on_a_log_scale_an_exponential_is_a_line():
    y = np.exp(2 + FEATURES[0])
    likelihood = Gaussian(y, np.ones(N), is_log=True)
    solution = likelihood.fit(FEATURES)
    assert in_units(likelihood, solution)[0] == pytest.approx([1, 0, 0, 2], abs=1e-9)
    assert likelihood.means(solution.scores)[0] == pytest.approx(y)


@each_family
def test_derivatives_match_finite_differences(family):
    likelihood, step = likelihood_for(family), 1e-4
    scores = np.random.default_rng(1).normal(size=(likelihood.n_scores, N))
    residuals, curvatures = likelihood.derivatives(scores)
    # A squared error is twice its nats, at a variance of 1.
    weights = WEIGHTS / (1 + likelihood.is_least_squares)
    for output, move in enumerate(step * np.eye(likelihood.n_scores)):
        low, middle, high = (
            likelihood.row_losses(scores + side * move[:, None]) * weights for side in (-1, 0, 1)
        )
        assert residuals[output] == pytest.approx((low - high) / (2 * step), abs=1e-6)
        assert curvatures[output] == pytest.approx((low - 2 * middle + high) / step**2, abs=1e-5)


def test_gaussian_covariance_is_the_variance_over_the_gram_matrix():
    y, likelihood = TARGETS["gaussian"].values, likelihood_for("gaussian", np.ones(N))
    variance = np.linalg.lstsq(DESIGN.T, y)[1][0] / N
    covariance = likelihood.fit(FEATURES).covariance * likelihood.unit**2
    assert covariance == pytest.approx(variance * np.linalg.inv(DESIGN @ DESIGN.T))


def test_binomial_variance_of_a_log_odds_ratio_is_woolfs():
    counts = np.array([30.0, 10, 15, 45])
    is_exposed, is_ill = np.array([0.0, 0, 1, 1]), np.array([0.0, 1, 0, 1])
    likelihood = Binomial(np.array([1 - is_ill, is_ill]), counts, classes=(0, 1))
    solution = likelihood.fit(is_exposed[None])
    assert solution.coefficients[0, 0] == pytest.approx(np.log(9), abs=1e-3)
    assert solution.covariance[0, 0] == pytest.approx((1 / counts).sum(), rel=0.01)


def test_multinomial_covariance_of_log_ratios_of_counts():
    likelihood = Multinomial(np.eye(3), np.array([20.0, 50, 80]), classes=(0, 1, 2))
    expected = 1 / 20 + np.diag([1 / 50, 1 / 80])
    assert likelihood.null_solution.covariance == pytest.approx(expected)


def test_multinomial_covariance_is_the_inverse_of_the_information():
    solution = unpenalised_fit(likelihood_for("multinomial"))
    information = sum(
        weight
        * np.kron(
            np.diag(probabilities) - np.outer(probabilities, probabilities), np.outer(row, row)
        )
        for weight, probabilities, row in zip(
            WEIGHTS, softmax(solution.scores, axis=0)[1:].T, DESIGN.T, strict=True
        )
    )
    assert solution.covariance == pytest.approx(np.linalg.inv(information), abs=1e-4)


@each_family
def test_the_null_model_gives_the_weighted_mean(family):
    target, likelihood = TARGETS[family], likelihood_for(family)
    means, glm = target.matrix(ROWS) @ WEIGHTS / WEIGHTS.sum(), likelihood.null_glm()
    outputs = (glm.probabilities if glm.classes else glm.scores)(np.zeros((1, 1)))
    assert outputs[0] == pytest.approx(means)
    assert likelihood.relative_error(likelihood.null_solution.scores) == pytest.approx(1)


@each_family
def test_a_glm_predicts_what_was_unpenalised_fit(family):
    target, likelihood = TARGETS[family], likelihood_for(family)
    solution = unpenalised_fit(likelihood)
    glm = likelihood.glm(map(sum_of, in_units(likelihood, solution)), FEATURES)
    assert (glm.family, glm.classes) == (family, target.classes)
    outputs = (glm.probabilities if glm.classes else glm.scores)(FEATURES.T)
    assert outputs.T[-likelihood.n_scores :] == pytest.approx(likelihood.means(solution.scores))
    losses = likelihood.glm_errors(glm.scores(FEATURES.T), target)
    ratios = losses / likelihood.row_losses(solution.scores)
    assert ratios == pytest.approx(ratios[0])
