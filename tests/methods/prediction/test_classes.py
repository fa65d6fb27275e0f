"""With many classes and many columns, a class's score is made of its own markers."""

import logging

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.datasets import load_digits

from symbed import FormulaClassifier
from symbed.glm.multinomial import Multinomial


def cells(n_classes=4, n=240, n_columns=100, seed=0, shift=1.2):
    """Class k is high in the six columns from 6k."""
    rng = np.random.default_rng(seed)
    y, values = np.arange(n) % n_classes, rng.normal(size=(n, n_columns))
    values += shift * (np.arange(n_columns) // 6 == y[:, None])
    return pd.DataFrame(values).add_prefix("g"), y, rng


def fit(X, y, **options):
    return FormulaClassifier(random_state=0, **options).fit(X, y)


def rises(model, X):
    """Classes by columns: how each score moves from a column's lowest value to its highest."""
    ends = [X.median().to_frame().T.assign(**{n: v}) for n in X for v in (X[n].min(), X[n].max())]
    parts = model.explain(pd.concat(ends, ignore_index=True))
    scores = parts.groupby(["output", "row"], sort=False)["contribution"].sum().unstack().to_numpy()
    return (scores[:, 1::2] - scores[:, ::2]).round(9)


def contrasts(X, y):
    return (X.groupby(np.asarray(y)).mean() - X.mean()).to_numpy()


def test_each_class_gets_a_mean_of_its_planted_markers():
    is_planted, n_false = np.arange(100) // 6 == np.arange(4)[:, None], 0
    for seed in range(4):
        X, y, _ = cells(seed=seed)
        model = fit(X, y)
        changes = rises(model, X)
        assert len(model.formulas_) == 4 and (changes[is_planted] > 0).mean() > 0.9
        n_false += (changes[~is_planted] > 0).sum()
    # Markers are picked at a false discovery rate of 5%, and 96 were planted.
    assert n_false <= 4


def test_ten_digits_get_a_mean_each_and_no_score_goes_against_its_class():
    X, y = load_digits(return_X_y=True, as_frame=True)
    model = fit(X[::2], y[::2])
    assert len(model.formulas_) <= 12 and model.score(X[1::2], y[1::2]) > 0.93
    changes = rises(model, X[::2])
    assert changes.any(axis=1).all() and (changes * contrasts(X[::2], y[::2]) >= 0).all()


def test_ten_digits_may_share_eight_means(caplog):
    X, y = load_digits(return_X_y=True, as_frame=True)
    with caplog.at_level(logging.INFO, "symbed"):
        model = fit(X[::2], y[::2], max_features=8)
    assert len(model.formulas_) == 8 and model.score(X[1::2], y[1::2]) > 0.9
    assert "max_features=10" in caplog.text


def test_the_free_style_keeps_what_the_markers_gain():
    X, y, _ = cells(n=600, n_columns=30)
    assert fit(X[:300], y[:300], style="free").score(X[300:], y[300:]) > 0.9


def test_no_more_features_are_suggested_when_each_class_has_one(caplog):
    with caplog.at_level(logging.INFO, "symbed"):
        model = fit(*cells()[:2], max_features=4)
    assert len(model.formulas_) == 4 and "max_features" not in caplog.text


@pytest.mark.parametrize(("n_columns", "is_allowed"), [(5, True), (20, False)])
def test_only_among_few_columns_may_one_correct_another(n_columns, is_allowed):
    X, y, rng = cells(3, 600, n_columns, shift=0)
    # Class 2 is high in both, but the best score for it is 2*g0 - g1.
    shared = rng.normal(size=len(X))
    X["g0"] = X["g0"] / 2 + shared + 2 * (y == 2)
    X["g1"] = X["g1"] / 2 + 2 * shared + 0.6 * (y == 2)
    changes = rises(fit(X, y, operators="linear"), X)
    assert changes[2, 0] > changes[0, 0] and (changes[2, 1] < changes[0, 1]) == is_allowed


def test_noise_seldom_joins_one_real_marker():
    def extra_columns(seed):
        X, y, _ = cells(3, 60, 150, seed, shift=0)
        model = fit(X.assign(g0=X["g0"] + 3 * y), y)
        columns = {name for formula in model.formulas_ for name in formula.columns}
        assert "g0" in columns
        return len(columns) - 1

    assert sum(map(extra_columns, range(4))) <= 4


def test_noise_seldom_gets_a_model_though_each_class_has_its_own_coefficient():
    models = (fit(*cells(5, 150, 20, seed, shift=0)[:2]) for seed in range(6))
    assert sum(bool(model.formulas_[0].columns) for model in models) <= 2


def test_a_mean_holds_no_copy_of_a_member():
    X, y, rng = cells(n_columns=30)
    X["g0"] += y == 0
    model = fit(X.assign(twin=X["g0"] + 0.05 * rng.normal(size=len(X))), y)
    assert len({"g0", "twin"} & {name for term in model.formulas_ for name in term.columns}) == 1


def test_a_category_and_a_required_term_stand_beside_the_means():
    X, y, rng = cells(n=400, n_columns=30, shift=0.9)
    X["site"] = np.where(rng.random(len(X)) < 0.2 + 0.6 * (y == 1), "A", "B")
    model = fit(X, y, require=["g29"], max_features=6)
    terms = list(map(str, model.formulas_))
    assert "g29" in terms and sum("site" in term for term in terms) == 1
    assert sum(term.startswith("mean(") for term in terms) == 4
    assert "g29" in map(str, model.choose(max_features=2).formulas_)


def test_one_sharp_column_is_not_drowned_in_means():
    X, y, rng = cells(3, n_columns=30, shift=0.5)
    # All classes have the same mean size, so it is no marker.
    X["size"] = (y + 0.1 * rng.normal(size=len(X))) * (-1) ** (X.index // 3).to_numpy()
    assert fit(X, y).formulas_[0].columns == ("size",)


@pytest.mark.parametrize("seed", range(3))
def test_a_signed_fit_agrees_with_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(4, 200)) + rng.normal(size=200)
    y = (rng.normal(size=(3, 4)) @ features + rng.gumbel(size=(3, 200))).argmax(axis=0)
    indicators, signs = np.eye(3)[y].T, rng.choice([1, -1, 0, np.nan], (3, 4))

    def loss(values):
        scores = values[:12].reshape(3, 4) @ features + values[12:, None]
        return values[:12] @ values[:12] / 2 - (indicators * log_softmax(scores, axis=0)).sum()

    bounds = [(0 if sign >= 0 else None, 0 if sign <= 0 else None) for sign in signs.ravel()]
    best = minimize(loss, np.zeros(15), bounds=bounds + [(None, None)] * 3)
    likelihood = Multinomial(indicators, np.ones(200), classes=(0, 1, 2))
    solution = likelihood.fit_signed(features, np.ones(4), signs)
    assert solution.loss == pytest.approx(best.fun, abs=0.02)
    np.testing.assert_allclose(solution.coefficients[:, :-1].ravel(), best.x[:12], atol=0.02)
