"""Survival, counts, ordered classes and several targets go through all that other models do."""

import json

import numpy as np
import outcomes
import pandas as pd
import pytest
from outcomes import KINDS, ORDER, example, fitted
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import symbed
from symbed import FormulaClassifier, FormulaRegressor, FormulaSurvival, SymbedError

each_kind = pytest.mark.parametrize("kind", KINDS)


def used(model):
    return {name for columns in model.terms_["columns"] for name in columns}


def linear_predictors(model, X):
    parts = model.explain(X).groupby(["row", "output"], sort=False)["contribution"].sum()
    return parts.to_numpy().reshape(len(X), -1)


@each_kind
def test_the_planted_columns_are_found(kind):
    examples = (example(kind, seed=seed) for seed in range(1, 5))
    selections = [used(fitted(kind)[0]), *(used(model.fit(X, y)) for model, X, y in examples)]
    assert sum({"age", "treated", "ward"} <= columns for columns in selections) >= 4
    assert np.median(list(map(len, selections))) <= 4


@each_kind
def test_a_model_and_its_front_are_loaded_from_a_file(kind, tmp_path):
    model, X, _ = fitted(kind)
    model.save(tmp_path / "model.json")
    loaded = symbed.load(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params()
    for size in (1, 8):
        ours, theirs = model.choose(max_features=size), loaded.choose(max_features=size)
        assert np.array_equal(ours.predict(X), theirs.predict(X)) and 0 < len(used(ours)) <= size
        assert ours.export("text") == theirs.export("text")


@each_kind
def test_required_terms_stay_and_monotone_columns_obey(kind):
    model, X, y = example(kind, require=["(noise1 > 0)"], monotone={"age": -1, "treated": -1})
    model.fit(X, y)
    assert "(noise1 > 0)" in map(str, model.formulas_) and "treated" in used(model)
    for name in ("age", "treated"):
        assert (
            linear_predictors(model, X.assign(**{name: X[name] + 1}))
            <= linear_predictors(model, X) + 1e-9
        ).all()


@each_kind
def test_whole_weights_are_repeated_rows_and_a_weight_of_0_is_no_row(kind):
    model, X, y = example(kind, 200)
    rows = np.arange(200).repeat(weights := np.arange(200) % 3)
    weighted = model.fit(X, y, weights).export("text")
    assert weighted == model.fit(X.iloc[rows], y.iloc[rows]).export("text")


@each_kind
def test_the_report_scores_it_beside_its_baseline(kind, tmp_path):
    model, X, y = fitted(kind)
    result = symbed.report(model, X, y, path=tmp_path / "r.html", folds=2, resamples=2)
    measure, rival, words = {
        "counts": ("Poisson deviance", "Poisson regression", "times the rate of visits"),
        "tweedie": ("Tweedie D²", "Tweedie regression", "cost per years"),
        "proportions": ("RMSE", "Ridge", "times the odds of taken"),
        "ordered": ("Log loss", "Logistic regression", "times the odds of a higher grade"),
        "several": ("R² of blood pressure", "PLS", "more pulse"),
    }.get(kind, ("Concordance", "Ridge Cox", "Kaplan–Meier"))
    leads = result.scores.set_index(["measure", "method"])["lead"]
    assert leads[measure, "Guessing"] > 4 and leads[measure, rival] > -4
    assert words in (tmp_path / "r.html").read_text()
    calibration = result.calibration
    assert calibration.empty == isinstance(model, FormulaRegressor)
    assert (calibration["chance"] - calibration["observed"]).abs().sum() <= 0.1 * len(calibration)


@pytest.mark.parametrize(
    "kind, part, spoilt",
    [
        ("ordered", "cuts", [3, 2, 1]),
        ("counts", "exposure", 1),
        ("proportions", "family", "gaussian"),
        ("proportions", "exposure", 3),
        ("several", "targets", ["a", "b"]),
        ("survival", "baseline", None),
        ("survival", "family", "gaussian"),
    ],
)
def test_a_damaged_glm_is_refused(kind, part, spoilt, tmp_path):
    fitted(kind)[0].save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["model"]["head"][part] = spoilt
    path.write_text(json.dumps(content))
    with pytest.raises(SymbedError, match="damaged"):
        symbed.load(path)


def test_survival_is_near_the_truth():
    model, (X, score, _) = fitted("survival")[0], outcomes.patients(seed=1)
    truth = np.exp(-np.outer(np.exp(score), [0, 6, 12]) / 10)
    assert np.abs(model.predict_survival(X, [0, 6, 12]) - truth).mean() < 0.03
    assert linear_predictors(model, X)[:, 0] == pytest.approx(model.predict(X))


@pytest.mark.parametrize("form", ["structured", "renamed", "coded", "worded"])
def test_any_usual_form_of_times_and_events_gives_the_same_model(form):
    model, X, y = fitted("survival")
    other = {
        "structured": np.rec.fromarrays([y.event, y.time], names="Status,Days"),
        "renamed": pd.DataFrame({"died": 1 * y.event, "months": y.time}),
        "coded": y.assign(event=1 + y.event),
        "worded": y.assign(event=np.where(y.event, "Dead", "Alive")),
    }[form]
    assert example("survival")[0].fit(X, other).equation_ == model.equation_


def test_hazards_that_cross_get_a_note_and_others_seldom_do(caplog):
    for seed in range(12):
        FormulaSurvival(max_features=3, random_state=0).fit(*outcomes.survival(300, seed))
    assert "not proportional" not in caplog.text
    X, _, rng = outcomes.patients(1000)
    times = rng.weibull(np.where(X.treated, 3, 0.7)) * np.where(X.treated, 2, 1)
    FormulaSurvival(random_state=0).fit(X, pd.DataFrame({"time": times, "event": True}))
    assert "not proportional for: treated" in caplog.text


def test_rows_that_leave_before_any_event_do_not_raise_the_penalty_of_an_effect():
    early, lost, selected = outcomes.patients(4900, seed=99)[0], 0, 0
    gone = pd.DataFrame({"time": 0.5, "event": False}, early.index)
    for X, y in (outcomes.survival(80, seed) for seed in range(8)):
        tables = (pd.concat(parts, ignore_index=True) for parts in ([X, early], [y, gone]))
        few, more = (FormulaSurvival(random_state=0).fit(*data) for data in ((X, y), tables))
        lost += len(used(few) - used(more))
        selected += len(used(few))
    assert lost <= 1 and selected >= 8


def test_a_card_is_not_spent_on_what_happens_after_its_horizon():
    X, _, rng = outcomes.patients(2000)
    early = rng.exponential(np.where(X.treated, 2.5, 1.6))
    times = np.where(early < 1, early, 1 + rng.exponential(np.where(X.ward == "c", 0.1, 3)))
    card = FormulaSurvival(1, style="points", horizon=1, random_state=0)
    assert used(card.fit(X, pd.DataFrame({"time": times, "event": True}))) == {"treated"}


def test_three_times_the_exposure_gives_three_times_the_count():
    model, X, y = fitted("counts")
    assert model.predict(X.assign(years=3 * X.years)) == pytest.approx(3 * model.predict(X))
    assert model.equation_.evaluate(X) == pytest.approx(model.predict(X))
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.03)


def test_with_no_effects_a_count_is_the_mean_rate_times_the_exposure(caplog):
    X, _, rng = outcomes.patients()
    model = FormulaRegressor(exposure="years", random_state=0).fit(X, y := rng.poisson(2 * X.years))
    assert model.predict(X) == pytest.approx(X.years * y.sum() / X.years.sum())
    assert "Nothing was found" in caplog.text


def test_overdispersion_buys_no_terms():
    extras = 0
    for seed in range(10):
        X, score, rng = outcomes.patients(500, seed)
        y = rng.poisson(8 * np.exp(score) * rng.gamma(1, 1, 500))
        model = FormulaRegressor(family="poisson", random_state=0).fit(X, y)
        assert "age" in used(model)
        extras += max(0, len(model.formulas_) - 3)
    assert extras <= 10


def test_auto_takes_counts_only_where_they_are_clearly_better():
    X, score, rng = outcomes.patients()
    counts, rounded = rng.poisson(np.exp(score)), np.round(3 * score + rng.normal(size=600))
    model = FormulaRegressor(random_state=0)
    assert "exp(" in str(model.fit(X, counts).equation_)
    assert "exp(" not in str(model.fit(X, rounded - rounded.min()).equation_)
    assert "exp(" not in str(model.set_params(family="gaussian").fit(X, counts).equation_)


def test_ordered_classes_have_one_score_and_suit_scikit_learns_scorers():
    model, X, y = fitted("ordered")
    probabilities = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    above = 1 / (1 + np.exp(model.cuts_["bad"] - model.equation_.evaluate(X)))
    assert (probabilities["bad"] + probabilities["awful"]).to_numpy() == pytest.approx(above)
    assert np.array_equal(probabilities.idxmax(axis=1), model.predict(X))
    held_out = -cross_val_score(model, X, y, scoring="neg_log_loss", cv=2).mean()
    assert held_out == pytest.approx(log_loss(y, probabilities), abs=0.05)


def test_order_true_takes_a_categoricals_own():
    model, X, y = fitted("ordered")
    column = y.astype(pd.CategoricalDtype(ORDER, ordered=True))
    assert FormulaClassifier(order=True, random_state=0).fit(X, column).cuts_.equals(model.cuts_)


def test_twelve_targets_give_their_three_features():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0.5, 4, (400, 60))).add_prefix("c")
    planted = np.column_stack([X.c3 * X.c11, np.log(X.c20), X.c41 / X.c52])
    Y = planted / planted.std(axis=0) @ rng.normal(size=(3, 12)) + rng.normal(0, 0.3, (400, 12))
    model = FormulaRegressor(random_state=0).fit(X, Y)
    assert sorted(str(f).replace("c11*c3", "c3*c11") for f in model.formulas_) == [
        "c3*c11",
        "c41/c52",
        "log(c20)",
    ]
    assert model.predict(X).shape == Y.shape and model.score(X, Y) > 0.85


def test_a_target_uses_only_the_features_that_it_needs():
    model, X, Y = fitted("several")
    assert "ward" in {*model.equation_["pulse"].columns} - {
        *model.equation_["blood pressure"].columns
    }
    assert model.score(X, Y[Y.columns[::-1]]) == model.score(X, Y.to_numpy())


def first_is(column, value):
    return column.astype(object).where(column.index > 0, value).infer_objects()


@pytest.mark.parametrize(
    "kind, spoil, message",
    [
        ("survival", lambda X, y: (X, y.assign(time=first_is(y.time, -1))), "negative: see row 1"),
        ("survival", lambda X, y: (X, y.assign(event=X.index % 3)), "must have two values"),
        ("survival", lambda X, y: (X, y.assign(event=0)), "No row has an event"),
        ("survival", lambda X, y: (X, y.time), "columns time and event"),
        ("counts", lambda X, y: (X.assign(years=0), y), "no events where 'years' is 0"),
        ("counts", lambda X, y: (X.assign(years=-1), y), "cannot be negative"),
        ("counts", lambda X, y: (X, y - 1), "A count cannot be negative"),
        ("counts", lambda X, y: (X.drop(columns="years"), y), "no column 'years'"),
        ("ordered", lambda X, y: (X, first_is(y, "worse")), "order lacks 'worse'"),
        ("several", lambda X, y: (X, y.assign(pulse="fast")), "needs a numeric target"),
    ],
)
def test_a_mistake_is_named(kind, spoil, message):
    model, X, y = example(kind, 60)
    with pytest.raises(SymbedError, match=message):
        model.fit(*spoil(X, y))


@pytest.mark.parametrize(
    "kind, flags, outputs",
    [
        ("survival", "--target time --event event --horizon 6", ["prediction", "survival_6"]),
        ("counts", "--target visits --exposure years", ["prediction"]),
        ("ordered", f"--target grade --order {','.join(ORDER)}", ["score", "prediction"]),
        ("several", "--target pulse --target =cost", ["prediction_pulse", "prediction_cost"]),
    ],
)
@pytest.mark.parametrize("typed", [[], ["--formula", "age"]], ids=["searched", "typed"])
def test_the_command_line(kind, flags, outputs, typed, cli):
    _, X, y = example(kind, 200)
    X.join(y).to_csv("t.csv", index=False)
    status, _, notes = cli("fit", "t.csv", *flags.split(), *typed, "--folds", 2, "--resamples", 0)
    assert status == 0, notes
    assert list(pd.read_csv("symbed-out/features.csv"))[-len(outputs) :] == outputs
    status, text, notes = cli("export", "symbed-out", "--horizon", 2.5)
    assert "survival_2_5 = exp(" in text if kind == "survival" else "has a horizon" in notes
    assert "beyond" not in notes and cli("export", "symbed-out", "--horizon", 1e4)[0] == 2
