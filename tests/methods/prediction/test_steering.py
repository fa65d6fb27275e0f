import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone

import symbed
from symbed import FormulaClassifier, FormulaEmbedding, FormulaRegressor
from symbed.explain.card import card_of


def loans(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(4, 0.5, n),
            "amount": rng.uniform(1, 9, n),
            "price": rng.uniform(2, 12, n),
            "change": rng.normal(size=n),
            "job": rng.choice(["fixed", "none", "part"], n),
        }
    )
    risk = 2 * (X["amount"] / X["price"] > 0.8) + 1.5 * (X["job"] == "none") - (X["income"] > 50)
    return X, np.where(rng.random(n) < expit(risk - 1), "bad", "good"), rng


def front_of(model):
    fitted = model._fitted
    assert fitted.front
    return [clone(model)._adopt(replace(fitted, model=smaller)) for smaller in fitted.front]


def output(model, rows):
    return model.predict_proba(rows)[:, 1] if hasattr(model, "classes_") else model.predict(rows)


def assert_monotone(model, X, rng):
    """On every model of the front, in rows near the data and far from it."""
    rows = X.sample(300, replace=True, random_state=0).reset_index(drop=True)
    numeric = rows.select_dtypes("number").columns
    rows[numeric] *= rng.choice([1, 1, 0, -1, 1e-3, 50, -1e4], (len(rows), len(numeric)))
    for smaller in front_of(model):
        for name, sign in model.monotone.items():
            higher = rows.assign(**{name: rows[name] + 10 ** rng.uniform(-2, 4, len(rows))})
            rises = output(smaller, higher) - output(smaller, rows)
            assert (sign * rises >= 0).all(), (name, smaller.equation_)


@pytest.mark.parametrize("seed", range(6))
def test_monotone_holds_whatever_the_data_say(seed):
    X, _, rng = loans(300, seed)
    a, b, c = X["amount"], X["price"], X["change"]
    y = rng.normal(size=5) @ np.array([(a - 5) ** 2 / 4, np.sin(b), a * c / 2, a / b, np.abs(c)])
    y += 0.3 * rng.normal(size=len(X))
    signs = dict(zip(["amount", "price", "change"], rng.choice([-1, 1], 3).tolist(), strict=True))
    model, target = [
        (FormulaRegressor(), y),
        (FormulaClassifier(), y > np.median(y)),
        (FormulaClassifier(style="points"), y > np.median(y)),
        (FormulaRegressor(target_scale="log"), np.exp(y / y.std())),
    ][seed % 4]
    model.set_params(monotone=signs).fit(X, target)
    assert model.equation_.columns
    assert_monotone(model, X, rng)


def test_a_law_is_kept_only_if_it_is_monotone():
    X, _, rng = loans(200)
    y = X["amount"] * X["income"] / X["price"] * (1 + 0.01 * rng.normal(size=200))
    for sign, is_law in ((-1, True), (1, False)):
        model = FormulaRegressor(monotone={"amount": 1, "price": sign}).fit(X, y)
        assert bool(model._fitted.model.scatter) == is_law
        assert_monotone(model, X, rng)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"job": 1}}, "'job' is a category"),
        ({"monotone": {"incom": 1}}, "no numeric column 'incom'"),
        ({"monotone": {"income": 2}}, "1 or -1"),
        ({"require": ["(amount - 5)^2"], "monotone": {"amount": 1}}, "conflicts with monotone"),
        ({"require": ["amount/price"], "monotone": {"amount": 1}}, "the wrong way with 'amount'"),
        ({"require": ["income", "price"], "max_features": 1}, "max_features is 1"),
        ({"require": ["amount/price"], "max_nodes": 2}, "max_nodes is 2"),
        ({"require": ["(income > -1)"]}, "the same in every row"),
        ({"require": ["income"], "style": "points"}, "takes conditions"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(options, message):
    with pytest.raises(symbed.SymbedError, match=message):
        FormulaClassifier(**options).fit(*loans()[:2])


def test_points_and_directions_need_the_right_target():
    X, _, _ = loans(60)
    for model, y, message in (
        (FormulaClassifier(monotone={"income": 1}), X["job"], "not 3 classes"),
        (FormulaClassifier(style="points"), X["job"], "two classes"),
        (FormulaRegressor(style="points"), X["price"], "two classes"),
        (FormulaEmbedding(style="points"), None, "two classes"),
    ):
        with pytest.raises(symbed.SymbedError, match=message):
            model.fit(X.drop(columns="job"), y)


def test_required_terms_are_on_the_whole_front_with_their_constants_fitted():
    X, _, rng = loans()
    y = 9 * X["income"] / (40 + X["income"]) + X["change"] + 0.1 * rng.normal(size=len(X))
    model = FormulaRegressor(require=["income/(? + income)", "cos(log(price))"]).fit(X, y)
    assert len(model.front_) > 1
    for smaller in front_of(model):
        assert "cos(log(price))" in set(smaller.terms_["term"])
        (half,) = smaller.terms_["term"].str.extract(r"income/\(([\d.]+) \+ income\)")[0].dropna()
        assert 20 < float(half) < 80


def test_a_required_term_stays_with_many_classes_and_in_a_map(wine):
    classes = np.repeat([0, 1, 2], [59, 71, 48])
    for model in (FormulaClassifier(), FormulaEmbedding(max_iter=200)):
        model.set_params(require=["ash/hue"]).fit(wine, classes)
        assert all("ash/hue" in set(smaller.terms_["term"]) for smaller in front_of(model))
    with pytest.raises(symbed.SymbedError, match="do not fit in 1 formula of 5"):
        FormulaEmbedding(1, 5, require=["ash/hue", "proline"]).fit(wine)


@pytest.mark.parametrize("style", ["plain", "free"])
def test_a_search_ends_no_worse_than_its_start(style):
    X, _, rng = loans(200)
    start = np.cos(X["amount"] * X["change"])
    y = start + 0.5 * rng.normal(size=200)
    model = FormulaRegressor(init=["cos(amount*change)"], style=style, max_iter=50).fit(X, y)
    assert model.score(X, y) > np.corrcoef(start, y)[0, 1] ** 2 - 0.005


@pytest.mark.parametrize(
    "model",
    [
        FormulaRegressor(max_iter=4),
        FormulaRegressor(max_iter=300, style="free"),
        FormulaEmbedding(max_iter=2),
    ],
)
def test_a_second_fit_goes_on_from_the_first(wine, model):
    X, y = wine.drop(columns="proline"), wine["proline"]
    first = clone(model).set_params(warm_start=True, random_state=0).fit(X, y)
    score, steps, history = first._fitted.model.score, first.n_iter_, first.history_
    fit = first.score(X, y)
    second = first.set_params(max_iter=200, random_state=1).fit(X, y)
    if hasattr(model, "predict"):
        assert second.score(X, y) >= fit
    else:
        assert second._fitted.model.score >= score
    assert second.n_iter_ > steps and second.history_[: len(history)] == history
    with pytest.raises(ValueError, match="feature names"):
        second.fit(X.drop(columns="ash"), y)
    assert second.formulas_


def test_a_card_has_whole_points_and_gives_the_probabilities(tmp_path):
    X, y, _ = loans(2000)
    FormulaClassifier(3, style="points").fit(X, y).save(tmp_path / "card.json")
    model = symbed.load(tmp_path / "card.json")
    card, points = card_of(model._fitted), model.terms_["points"].to_numpy()
    assert {text for text, _ in card.lines} == {
        "amount/price > 0.8",
        'job == "none"',
        "income > 50",
    }
    assert np.abs(points).max() <= 5 and np.isin(model.transform(X), (0, 1)).all()
    probabilities = [card.probabilities[total] for total in model.transform(X) @ points]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], probabilities)
    assert card.label == '"good"'
    assert np.mean(probabilities) == pytest.approx(np.mean(y == "good"), abs=0.005)


def test_noise_seldom_gets_a_card():
    X, _, rng = loans(300)
    models = (FormulaClassifier(style="points").fit(X, rng.random(300) < 0.3) for _ in range(10))
    assert sum(bool(model.equation_.columns) for model in models) <= 2


def test_the_command_line_prints_a_card_and_gives_reasons(cli):
    X, y, _ = loans()
    X.assign(status=y).to_csv("loans.csv", index=False)
    options = "--style", "points", "--rises", "INCOME", "--falls", "amount", "--no-report"
    status, screen, _ = cli("fit", "loans.csv", "--target", "status", *options)
    assert (
        status == 0
        and "Points" in screen
        and 'probability of "good" never falls as income' in screen
    )
    rows = pd.read_csv(io.StringIO(cli("transform", "symbed-out", "loans.csv", "--reasons", 2)[1]))
    parts = symbed.load("symbed-out/model.json").explain(X).query("term != 'baseline'")
    largest = parts.loc[parts["contribution"].abs().groupby(parts["row"]).idxmax()]
    assert list(rows["reason_1"]) == list(largest["term"]) and "reason_3" not in rows
    np.testing.assert_allclose(rows["amount_1"], largest["contribution"])
    assert (rows["amount_1"].abs() >= rows["amount_2"].abs()).all()
    for name in ("why.xlsx", "why.parquet"):
        assert cli("transform", "symbed-out", "loans.csv", "--reasons", 1, "-o", name)[0] == 0
    assert list(pd.read_parquet("why.parquet")["reason_1"]) == list(rows["reason_1"])
    both = cli("fit", "loans.csv", "--target", "status", "--rises", "price", "--falls", "price")
    assert both[0] == 2 and "both" in both[2]
