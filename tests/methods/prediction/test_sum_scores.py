"""The members of a sum score belong together."""

import numpy as np
import pandas as pd
import pytest

from symbed import FormulaClassifier, FormulaRegressor

NAMES = list("abcdefghjklmnopq")
UNITS = 3.0 ** np.arange(len(NAMES))


def noise(n=400):
    return np.random.default_rng(0).normal(size=(n, len(NAMES) + 1))


def widest(model):
    return max(len(formula.columns) for formula in model.formulas_)


def model_of_sum(values, names=NAMES, units=1):
    """A small model of the sum of ten columns. With a required term, no law is looked for."""
    y = values[:, :10].sum(axis=1) / values[:, 0].std() + noise()[:, -1]
    X = pd.DataFrame(values[:, :-1] * units, columns=names)
    return FormulaRegressor(3, operators="linear", require=names[-1:]).fit(X, y)


@pytest.mark.parametrize("units", [UNITS, 1], ids=["as they are", "standardised"])
def test_unlike_columns_make_no_mean(units):
    model = model_of_sum(noise(), units=units)
    assert len(model.formulas_) == 3 and widest(model) == 1


def test_items_on_one_scale_make_a_mean():
    assert widest(model_of_sum(np.digitize(noise(), [-1, -0.3, 0.3, 1]) + 1)) == 10


def test_amounts_of_like_size_make_a_mean():
    assert widest(model_of_sum(50 + 10 * noise())) == 10


def test_numbered_columns_make_a_mean():
    assert widest(model_of_sum(noise(), [f"gene{n}" for n in range(len(NAMES))])) == 10


def test_correlated_columns_make_a_mean_of_those_that_matter():
    values = noise() + np.random.default_rng(1).normal(size=(400, 1))
    assert set(model_of_sum(values, units=UNITS).formulas_[0].columns) == set(NAMES[:10])


def test_columns_that_mark_one_class_make_a_mean():
    values, y = noise()[:, :-1], np.arange(400) % 2
    values[:, :10] += 0.6 * y[:, None]
    X = pd.DataFrame(values * UNITS, columns=NAMES)
    assert set(FormulaClassifier(1).fit(X, y).formulas_[0].columns) == set(NAMES[:10])
