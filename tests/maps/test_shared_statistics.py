"""The fast formulas that the maps share equal their textbook twins."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import scale

from symbed.maps import decoding
from symbed.maps.components import standardise
from symbed.maps.noise import largest_rest_correlations


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return scale(rng.normal(size=(80, 2)) @ rng.normal(size=(2, 7)) + rng.normal(size=(80, 7)))


@pytest.mark.parametrize("unit", [1, 1e-200, 1e150])
def test_standardising_works_at_any_magnitude_and_zeroes_a_constant(rows, unit):
    standard = standardise(unit * np.column_stack([rows + 5, np.full(len(rows), 0.1)]))
    np.testing.assert_allclose(standard[:, :-1], rows)
    assert not standard[:, -1].any()


def test_a_rest_correlation_leaves_the_column_out_of_the_component(rows):
    pca = PCA(2).fit(rows)
    expected = []
    for index, column in enumerate(rows.T):
        rests = np.delete(pca.components_, index, axis=1) @ np.delete(rows, index, axis=1).T
        expected.append(max(abs(np.corrcoef(column, rest)[0, 1]) for rest in rests))
    np.testing.assert_allclose(largest_rest_correlations(rows, pca.transform(rows)), expected)


def test_the_leave_one_out_ridge_equals_scikit_learns(rows):
    features, targets = rows[:, :4], rows[:, 4:]
    reference = RidgeCV(decoding._RIDGES * len(rows)).fit(features, targets)
    weights, press = decoding._leave_one_out_ridge(features, targets)
    np.testing.assert_allclose(weights, reference.coef_.T)
    assert press == pytest.approx(-reference.best_score_ * targets.size)
