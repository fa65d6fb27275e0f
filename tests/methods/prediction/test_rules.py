"""Each rule of the plain search, on a table that rewards breaking it."""

import numpy as np
import pandas as pd
import pytest

from symbed import FormulaClassifier, FormulaRegressor

HINGES = ["min", "max"]


def table(n=600, seed=0):
    """Unrelated columns from 1 to 10, and two draws of noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 10, (n, 2)), columns=["a", "b"])
    return X, *rng.normal(size=(2, n))


def fitted(X, y, require=("b",), **options):
    """With a required term there is no search for a law, which would be exempt from the rules."""
    options |= {"require": list(require), "target_scale": "linear", "random_state": 0}
    return FormulaRegressor(**options).fit(X, y + X["b"] / 3)


def terms(model):
    return set(map(str, model.formulas_))


def turns(model, X):
    """The values of `a` at which the prediction changes direction."""
    sweep = np.linspace(1, 10, 901)
    rises = np.diff(model.predict(X.iloc[[0] * len(sweep)].assign(a=sweep)))
    moving = np.flatnonzero(np.abs(rises) > 1e-9)
    return sweep[moving[1:][np.diff(np.sign(rises[moving])) != 0]]


def test_a_weak_coefficient_is_shrunk_and_a_strong_one_is_not():
    X, noise, _ = table()
    X = (X - X.mean()) / X.std()
    # With this noise, least squares gives the planted weights exactly.
    design = X.assign(intercept=1).to_numpy()
    noise -= design @ np.linalg.lstsq(design, noise, rcond=None)[0]
    model = fitted(X, 0.16 * X["a"] + 2 / 3 * X["b"] + noise / noise.std())
    weights = model.terms_.set_index("term")["weight"]
    z = 0.16 * np.sqrt(len(X))
    assert weights["a"] == pytest.approx(0.16 * z**2 / (z**2 + 4), abs=0.008)
    assert weights["b"] == pytest.approx(1, abs=0.015)


def test_one_outlier_seldom_buys_an_index():
    def has_index(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.lognormal(0, 0.4, (200, 3)), columns=["a", "b", "c"])
        # Only the outlier's row is high in both columns.
        X.loc[:5, "a"] = X.loc[5:10, "c"] = 3.0
        model = fitted(X, rng.normal(size=len(X)) + 12 * (X.index == 5))
        return any(len(formula.columns) > 1 for formula in model.formulas_)

    assert sum(map(has_index, range(10))) <= 2


def test_a_category_does_not_stand_beside_its_near_copy():
    X, noise, _ = table()
    first, second = X["a"] > 5.5, X["a"] > 5.65
    X = X.assign(a=np.where(first, "yes", "no"), c=np.where(second, "yes", "no"))
    model = fitted(X, 3 * first + 3 * second + noise)
    assert len({"a", "c"} & set(model.equation_.columns)) == 1


def test_the_users_own_terms_may_be_copies():
    X, noise, jitter = table()
    X["c"] = X["a"] + 0.3 * jitter
    assert terms(fitted(X, X["a"] + X["c"] + noise, require="abc")) == {"a", "b", "c"}


def test_effects_do_not_cancel_each_other():
    X, noise, jitter = table()
    X["c"] = X["a"] + 1.3 * jitter
    model = fitted(X, X["a"] - X["c"] + noise)
    parts = model.explain(X).pivot(index="row", columns="term", values="contribution")
    assert set(model.equation_.columns) == {"a", "b", "c"}
    assert parts.var().sum() < 4 * parts.sum(axis=1).var()


def test_a_broken_line_has_at_most_five_points():
    X, noise, _ = table()
    y = np.interp(X["a"], np.arange(1, 11), [0, 3, 3, 7, 7, 8, 12, 12, 15, 15]) + noise / 5
    (shape,) = terms(fitted(X, y, operators=HINGES)) - {"b"}
    assert shape.startswith("interp(a") and shape.count(":") == 5


def test_a_wave_that_was_asked_for_turns_as_often_as_it_likes():
    X, noise, _ = table()
    model = fitted(X, np.sin(2 * X["a"]) + noise / 2, operators=["sin"])
    np.testing.assert_allclose(turns(model, X), np.pi / 4 * np.arange(3, 12, 2), atol=0.1)


def test_a_turn_has_many_rows_on_both_sides():
    X, noise, _ = table()
    model = fitted(X, X["a"] - 12 * X["a"].clip(lower=9.5) + noise / 2, operators=HINGES)
    assert "a" in model.equation_.columns and (turns(model, X) < X["a"].quantile(0.93)).all()


def test_a_column_has_one_effect_of_its_own():
    X, noise, _ = table()
    y = (X["a"] - 5) ** 2 / 3 + 3 * (X["a"] > 3) + noise
    assert len(terms(fitted(X, y, operators=[*HINGES, "^", ">"])) - {"b"}) == 1


def bowl(depth, seed):
    X, noise, _ = table(3000, seed)
    return X, depth * (X["a"] - 5.5) ** 2 + noise


def test_a_turn_needs_a_clear_gain():
    def n_turning(depth):
        tables = (bowl(depth, seed) for seed in range(6))
        return sum(len(turns(fitted(X, y), X)) > 0 for X, y in tables)

    # The shallow bowl is seven standard errors deep, but under 2% of the variance.
    assert n_turning(0.021) <= 1 and n_turning(0.06) == 6


def test_a_bowl_needs_a_clear_gain_with_many_classes_too():
    def n_bowls(depth):
        count = 0
        for X, y in (bowl(depth, seed) for seed in range(6)):
            classes = np.digitize(y + X["b"] / 3, [1.5, 2.5])
            model = FormulaClassifier(2, random_state=0).fit(X, classes)
            count += any(term.endswith(")^2") for term in terms(model))
        return count

    assert n_bowls(0.021) <= 1 and n_bowls(0.06) == 6


def pulled_both_ways():
    X, noise, _ = table()
    return X, X["a"] + 4 * X["b"] / X["a"] + 2 * noise


def test_the_users_starting_terms_may_pull_both_ways():
    assert {"a", "b/a"} <= terms(fitted(*pulled_both_ways(), init=["a", "b/a"]))


def test_an_effect_may_pull_against_a_required_term():
    assert {"a", "b/a"} <= terms(fitted(*pulled_both_ways(), require=["b/a"]))


def test_a_column_is_left_out_if_it_would_turn_a_monotone_term_around():
    X, noise, jitter = table()
    X["c"] = X["a"] + 2 * jitter
    y = X["c"] - X["a"] / 2 + noise
    free, bound = (fitted(X, y, require="ab", monotone=signs) for signs in (None, {"a": 1}))
    assert free.terms_.set_index("term")["weight"]["a"] < 0
    assert bound.terms_.set_index("term")["weight"]["a"] > 0
