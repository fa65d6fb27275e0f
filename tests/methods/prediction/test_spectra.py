"""Spectra, and tables of few rows."""

import numpy as np
import pandas as pd
import pytest

from symbed import FormulaRegressor
from symbed.formula.parser import parse_tree
from symbed.formula.table import Table
from symbed.methods.prediction import noise
from symbed.methods.prediction.proposers.listed import curvatures
from symbed.tables.training import prepare

POSITIONS = np.arange(40)


def band(centre, width):
    return np.exp(-(((POSITIONS - centre) / width) ** 2) / 2)


def spectra(n, seed):
    """A band that the target measures, another that overlaps it, a tilted baseline, and noise."""
    rng = np.random.default_rng(seed)
    amounts = rng.normal(size=(n, 4))
    shapes = [band(18, 4), band(27, 5), np.full(len(POSITIONS), 3.0), POSITIONS / 8]
    readings = amounts @ shapes + 0.05 * rng.normal(size=(n, len(POSITIONS)))
    return pd.DataFrame(readings).add_prefix("x"), amounts[:, 0] + 0.1 * rng.normal(size=n)


def test_a_curvature_has_the_values_of_its_formula():
    training = prepare(Table(spectra(20, 0)[0]))
    trees, values = zip(*curvatures(training, [POSITIONS]), strict=True)
    np.testing.assert_allclose(values, list(map(training.reader(), trees)), atol=1e-12)


@pytest.mark.parametrize(
    "text", ["x3", "mean(x4..x11)", "slope(x4..x7)", "x20*slope(x4..x11) - slope(x11..x18)"]
)
def test_a_ridge_is_what_noisy_readings_would_add(text):
    X, y = spectra(3000, 0)
    training, tree = prepare(Table(X)), parse_tree(text, list(X))
    estimate = noise.Noise(training, [POSITIONS], training.values, np.array([y]), training.reader())
    size = estimate.sizes["x0"] / np.sqrt(len(X))
    noisy = prepare(Table(X + size * np.random.default_rng(1).normal(size=X.shape)))
    values = training.reader()(tree)
    added = ((noisy.reader()(tree) - values) ** 2).sum() / values.var()
    assert estimate.ridge(tree) == pytest.approx(added, rel=0.15)


def test_a_band_on_a_tilted_baseline_is_read_by_its_curvature():
    X, y = spectra(1040, 0)
    model = FormulaRegressor(max_features=1).fit(X[:40], y[:40])
    assert ") - slope(" in str(model.formulas_[0]) and model.score(X[40:], y[40:]) > 0.9


def test_on_twenty_rows_a_sequence_is_not_read_by_its_wiggles():
    def score(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(520, 60)).cumsum(axis=1)
        y = X[:, 20:40].mean(axis=1)
        y += 0.5 * y.std() * rng.normal(size=len(y))
        return FormulaRegressor().fit(X[:20], y[:20]).score(X[20:], y[20:])

    # The truth has 0.8.
    assert np.mean([score(seed) for seed in range(8)]) > 0.62


def test_a_curve_seldom_predicts_noise():
    def has_model(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(40, 60)).cumsum(axis=1) + 20 * rng.normal(size=(40, 1))
        return bool(FormulaRegressor().fit(X, rng.normal(size=len(X))).equation_.columns)

    assert sum(map(has_model, range(10))) <= 1


def test_twenty_rows_buy_few_false_columns():
    def n_false(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20, 12))
        model = FormulaRegressor(require=["x0"]).fit(X, 2 * X[:, 0] + rng.normal(size=len(X)))
        return len(model.equation_.columns) - 1

    # At the penalties of a large table, there are 27.
    assert sum(map(n_false, range(20))) <= 14


def test_your_own_windows_may_cancel():
    X, y = spectra(60, 0)
    required = ["mean(x14..x21)", "mean(x15..x22)"]
    assert set(required) <= set(map(str, FormulaRegressor(require=required).fit(X, y).formulas_))


def test_powers_of_single_wavelengths_are_no_law_unless_they_are_exact():
    X = 15 + spectra(60, 0)[0]
    y = 3 * X["x18"] / X["x30"]
    noisy = y + 0.02 * y.std() * np.random.default_rng(1).normal(size=len(y))
    assert FormulaRegressor(random_state=0).fit(X, y)._fitted.model.kind == "law"
    assert FormulaRegressor(random_state=0).fit(X, noisy)._fitted.model.kind == "effects"
