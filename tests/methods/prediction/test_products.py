"""Interactions, curves and special codes: planted terms are recovered, with noise of 0.3."""

import numpy as np
import pandas as pd
import pytest
from rules import share_plain
from sklearn.metrics import r2_score

import symbed
from symbed import FormulaClassifier, FormulaRegressor
from symbed.methods.prediction.codes import codes_in
from symbed.methods.prediction.cycles import period_of


def table(n=1000, seed=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 10, (n, 3)), columns=["a", "b", "dose"])
    months = np.where(rng.random(n) < 0.3, rng.choice([-7, -8, -9], n), rng.integers(0, 80, n))
    return X.assign(
        group=rng.choice(["A", "B"], n),
        site=rng.choice(list("pqrs"), n),
        hour=rng.integers(0, 24, n),
        day=rng.integers(1, 366, n),
        months=months,
        z=rng.normal(size=n),
    )


def noisy(signal, share=0.3, seed=7):
    return signal + share * signal.std() * np.random.default_rng(seed).normal(size=len(signal))


def fitted(X, y, **options):
    """With a required term there is no search for a law, which would be exempt from the rules."""
    return FormulaRegressor(require=["z"], random_state=0, **options).fit(X, y)


def terms(model):
    return set(map(str, model.formulas_)) - {"z"}


def truth(text, X):
    return symbed.parse(text).evaluate(X)


@pytest.mark.parametrize(
    "text",
    [
        "(a - 5)*(b - 5)",
        "(a > 6)*(b <= 4)",
        "max(a - 3, 0)*b",
        "cos(6.283*(day - 200)/365)",
    ],
)
def test_a_planted_term_is_recovered_as_it_was_written(text):
    X = table()
    assert text in terms(fitted(X, noisy(truth(text, X))))


@pytest.mark.parametrize("text", ["(a > 6)*(b <= 4)", "max(a - 3, 0)*b"])
def test_the_default_search_mostly_recovers_a_planted_product(text):
    def is_recovered(seed):
        X = table(500, seed)[["a", "b", "group", "z"]]
        model = FormulaRegressor(random_state=0).fit(X, noisy(truth(text, X), seed=seed + 100))
        return text in terms(model)

    assert sum(map(is_recovered, range(6))) >= 4


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ('lookup(site, "p": 2, "q": -1, "r": 0.5, "s": -2)*dose', ")*dose"),
        ('lookup(group, "A": 1, "B": -1)*dose', ")*dose"),
        ('lookup(group, "A": 1, "B": -1)*(dose - 5)', ")*(dose - 5)"),
        ("(a > 5) + (b > 5) - 2*(a > 5)*(b > 5)", "((a > 5) - 0.5)*((b > 5) - 0.5)"),
        ("sigmoid((a - 4)/0.8)", "sigmoid((a - 4)/0.8"),
        ("dose/(1 + dose)", "dose/("),
        ("exp(-(a - 6)^2)", "exp(-"),
        ("sin(6.283*a/1.3) + 0.2*a", ")/1.3"),
        ("exp(-((hour - 8)/1.5)^2) + 1.2*exp(-((hour - 17.5)/2)^2)", "hour"),
        ("sin(hour^2)", "lookup(hour, 0: "),
    ],
)
def test_a_planted_shape_is_found_in_plain_terms(text, part):
    X, new = table(), table(seed=2)
    model = fitted(X, noisy(truth(text, X)))
    assert r2_score(truth(text, new), model.predict(new)) > 0.98
    assert any(part in term for term in terms(model)) and share_plain(model.formulas_) == 1


@pytest.mark.parametrize("text", ["(a - 3)*(b - 6)", "max(a - 3, 0)*(b > 4)", "a*b"])
def test_moving_an_origin_does_not_change_what_is_found(text):
    X, new = table(), table(seed=2)

    def moved(rows):
        return rows.assign(a=rows["a"] + 2000, b=rows["b"] - 300)

    model = fitted(moved(X), noisy(truth(text, X)))
    assert r2_score(truth(text, new), model.predict(moved(new))) > 0.98


@pytest.mark.parametrize("crest", [10, 120, 200])
def test_a_season_joins_up_at_the_years_end(crest):
    X = table()
    y = np.exp(1.5 * np.cos(2 * np.pi * (X["day"] - crest) / 365))
    model = fitted(X, noisy(y))
    last, first = model.predict(X.iloc[[0, 0]].assign(day=[365, 1]))
    assert model.score(X, y) > 0.9 and abs(last - first) < 0.05 * np.ptp(y)


def test_wiggles_are_no_season():
    X = table()
    steps = np.random.default_rng(0).normal(size=(5, 40))
    for heights in steps:
        model = fitted(X, noisy(heights[(4 * X["a"]).astype(int)]))
        assert "a" in model.equation_.columns and "cos(" not in str(model.equation_)


def test_added_effects_seldom_get_a_product_or_a_curve():
    def is_bold(seed):
        X = table(500, seed)
        model = fitted(X, noisy(X["a"] + np.minimum(X["b"], 6) + 3 * (X["group"] == "A"), 1, seed))
        assert {"a", "b", "group"} <= set(model.equation_.columns)
        return any(
            len(f.columns) > 1 or "cos" in str(f) or "exp" in str(f) for f in model.formulas_
        )

    assert sum(map(is_bold, range(10, 20))) <= 1


def test_a_product_keeps_a_direction_that_was_asked_for():
    X = table()
    y = noisy(truth("(b > 5)*a + 0.2*(a - 5)*(dose - 5)", X))
    model = fitted(X, y, monotone={"a": 1})
    assert any({"a", "b"} <= set(formula.columns) for formula in model.formulas_)
    assert (model.predict(X.assign(a=X["a"] + 1)) >= model.predict(X)).all()


def test_a_saturation_is_proved_monotone():
    X = table()
    model = fitted(X, noisy(truth("9*dose/(1 + dose)", X), 0.1), monotone={"dose": 1})
    assert any(term.startswith("dose/(") for term in terms(model))


CODED = "2*(months == -7) - 1.5*(months == -8) + 2.5*(months == -9) - 0.03*max(months, 0)"
CODES = {"(months == -7)", "(months == -8)", "(months == -9)"}


def test_each_special_code_gets_a_term():
    X = table()
    assert CODES | {"max(months, 0)"} <= terms(fitted(X, noisy(truth(CODED, X))))


def test_each_special_code_gets_a_line_on_a_card():
    X = table(4000)
    y = truth(CODED, X) + np.random.default_rng(0).logistic(size=len(X)) > -0.5
    assert terms(FormulaClassifier(style="points", random_state=0).fit(X, y)) >= CODES


@pytest.mark.parametrize(
    ("regular", "others", "codes"),
    [
        (range(80), [-9, -8, -7], [-9, -8, -7]),
        (range(18, 85), [98, 99], [98, 99]),
        (range(-20, 35), [-999, 999], [-999, 999]),
        (range(30), [-1] * 5, [-1]),
        (range(-3, 30), [], []),
        (range(100), [], []),
        (range(30), [500], []),
    ],
)
def test_codes_are_usual_ones_that_stand_apart(regular, others, codes):
    assert codes_in(np.repeat([*regular, *others], 5).astype(float)) == codes


@pytest.mark.parametrize(
    ("values", "period"),
    [
        (range(24), 24),
        (range(1, 13), 12),
        (range(1, 367), 365),
        (range(0, 360, 10), 360),
        (range(1, 11), None),
        ([1, 3, 7, 14, 28, 28, 28, 28, 56, 90, 91, 100, 180, 365], None),
    ],
)
def test_a_cyclic_column_goes_once_round_its_period(values, period):
    assert period_of(np.array(values, float)) == period


def test_a_table_of_hours_is_saved_explained_and_reported(tmp_path):
    X = table()
    X.loc[:9, "hour"] = np.nan
    y = noisy(np.sin(X["hour"].fillna(0) ** 2))
    model = fitted(X, y)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(symbed.load(tmp_path / "model.json").predict(X), model.predict(X))
    (hours,) = (term for term in terms(model) if term.startswith("lookup(hour"))
    assert str(symbed.parse(hours)) == hours
    symbed.report(model, X, y, path=tmp_path / "report.html", folds=0, resamples=0)
    assert "lookup(hour" in (tmp_path / "report.html").read_text()


def test_a_product_does_not_reverse_a_column_for_a_slight_gain():
    X = table(3000)
    y = noisy(truth("(a > 7)*(9 - b)", X), 1)
    model = fitted(X, y)
    assert any({"a", "b"} == set(formula.columns) for formula in model.formulas_)
    assert (model.predict(X.assign(a=9)) >= model.predict(X.assign(a=1))).all()


def test_two_peaks_in_the_time_of_day_are_one_line_that_joins_up():
    X = table().assign(hour=np.random.default_rng(0).uniform(0, 24, 1000))
    y = truth("exp(-((hour - 8)/1.5)^2) + exp(-((hour - 18)/2)^2)", X)
    model = fitted(X, noisy(y))
    assert any(term.startswith("interp(hour, 0: 0,") and "24: 0)" in term for term in terms(model))
    assert r2_score(y, model.predict(X)) > 0.98


def test_a_column_from_0_to_24_is_not_cyclic_if_its_ends_differ():
    X = table().assign(tenure=np.random.default_rng(0).uniform(0, 24, 1000))
    assert "(tenure - 16)^2" in terms(fitted(X, noisy((X["tenure"] - 16) ** 2, 0.1)))


def test_slopes_and_codes_are_told_one_by_one(tmp_path):
    X = table()
    y = noisy(
        truth('lookup(site, "p": 1, "q": -1, "r": 0.4)*(dose - 5) + 4*(months == -7)', X), 0.1
    )
    symbed.report(fitted(X, y), X, y, path=tmp_path / "report.html", folds=0, resamples=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "more y where site is p, but " in page and "Where months is -7: " in page


def test_a_curve_is_not_patched_with_a_bend():
    X = table()
    y = noisy(truth("dose/(2 + dose) - 0.1*clip(dose, 1, 2)", X), 0.05)
    (term,) = terms(fitted(X, y))
    assert "dose" in term and not ("dose/(" in term and "(dose," in term)
