"""Groups, sampling weights, late entry and separation, against statsmodels and as rates."""

import logging

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.duration.survfunc import SurvfuncRight

import symbed
from symbed.estimators.typed import TypedClassifier, TypedRegressor, TypedSurvival
from symbed.glm.survival import concordance, greenwood_error, kaplan_meier

TERMS = ["treated", "age"]


def visits(seed, n_people=40):
    """Each person has six visits, one treatment and a level of their own."""
    rng = np.random.default_rng(seed)
    person = np.arange(n_people).repeat(6)
    X = pd.DataFrame({"treated": person % 2 * 1.0, "age": rng.normal(size=len(person))})
    return X, 0.5 * X["treated"] + 0.4 * X["age"] + rng.normal(size=n_people)[person], person, rng


def follow_up(seed, n_people=400):
    """Start-stop rows, with a dose that changes once. The hazard is 0.1*exp(0.7*dose)."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(n_people):
        start, age = 0.0, rng.normal()
        for end in (rng.uniform(1, 6), 12):
            dose = rng.normal()
            stop = min(start + rng.exponential(10 / np.exp(0.7 * dose)), end)
            rows.append((start, dose, age, stop, stop < end, person))
            if (start := stop) < end:
                break
    table = pd.DataFrame(rows, columns=["tstart", "dose", "age", "time", "event", "person"])
    return table[["tstart", "dose", "age"]], table[["time", "event"]], table["person"]


def assert_same(model, terms, values, errors):
    table = model.coefficients_.set_index("term").loc[terms]
    np.testing.assert_allclose(table["coefficient"], values, atol=1e-4)
    np.testing.assert_allclose(table["standard_error"], errors, atol=1e-4)


@pytest.mark.parametrize("design", ["groups", "weights", "both"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_sandwich_errors_are_those_of_statsmodels(family, design):
    X, score, person, rng = visits(0)
    y = {
        "gaussian": score + rng.normal(size=len(X)),
        "binomial": 1 * (score + rng.logistic(size=len(X)) > 0),
        "poisson": rng.poisson(np.exp(score)),
    }[family]
    weights = None if design == "groups" else rng.integers(500, 4000, len(X))
    groups = None if design == "weights" else person
    model = TypedClassifier(TERMS) if family == "binomial" else TypedRegressor(TERMS, family=family)
    model.fit(X, y, sample_weight=weights, groups=groups)
    theirs = sm.GLM(
        y, sm.add_constant(X), getattr(sm.families, family.title())(), var_weights=weights
    ).fit(cov_type="cluster", cov_kwds={"groups": np.arange(len(X)) if groups is None else groups})
    assert_same(model, TERMS, theirs.params[TERMS], theirs.bse[TERMS])


def test_start_stop_rows_are_fitted_as_by_statsmodels():
    X, y, _ = follow_up(0)
    model, terms = TypedSurvival(["dose", "age"], entry="tstart").fit(X, y), ["dose", "age"]
    # There, a row is at risk at its entry too.
    entry = X["tstart"] + 1e-9
    theirs = sm.PHReg(y["time"], X[terms], y["event"], entry=entry, ties="efron").fit()
    assert_same(model, terms, theirs.params, theirs.bse)


def test_clustered_cox_errors_are_the_jackknifes():
    X, y, person = follow_up(1, 60)
    terms = ["dose", "age"]

    def estimates(weights):
        model = TypedSurvival(terms, entry="tstart").fit(X, y, weights, groups=person)
        return model.coefficients_.set_index("term").loc[terms]

    step, whole = 0.02, estimates(None)
    influences = [
        (estimates(1 + step * (person == number))["coefficient"] - whole["coefficient"]) / step
        for number in range(60)
    ]
    np.testing.assert_allclose(whole["standard_error"], np.linalg.norm(influences, axis=0), 0.01)


@pytest.mark.parametrize("design", ["groups", "weights"])
def test_intervals_cover_the_true_effect(design):
    covered = []
    for seed in range(200):
        X, score, person, rng = visits(seed)
        given = {"groups": person}
        if design == "weights":
            score, given = 0.5 * X["treated"], {"sample_weight": rng.integers(500, 4000, len(X))}
        model = TypedRegressor(TERMS).fit(X, score + rng.normal(size=len(X)), **given)
        low, high = model.coefficients_.set_index("term").loc["treated", ["low", "high"]]
        covered.append(low <= 0.5 <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_required_term_gets_clustered_errors():
    X, score, person, rng = visits(0)
    model = symbed.FormulaRegressor(require=["treated"], random_state=0)
    y = score + rng.normal(0, 0.3, len(X))
    naive, clustered = (
        model.fit(X, y, groups=groups).coefficients_.set_index("term")["standard_error"]["treated"]
        for groups in (None, person)
    )
    assert clustered > 2 * naive


def test_the_kind_of_weight_is_said_and_can_be_chosen(caplog):
    caplog.set_level(logging.INFO)
    X, y, _, rng = visits(0)

    def error(weights, **parameters):
        caplog.clear()
        model = TypedRegressor(TERMS, verbose=1, **parameters).fit(X, y, weights)
        return model.coefficients_["standard_error"][0]

    plain = error(None)
    assert error(rng.integers(500, 4000, len(X))) > 0.9 * plain and "as sampling" in caplog.text
    assert (
        error(np.full(len(X), 4)) == pytest.approx(plain / 2, 0.01) and "as counts" in caplog.text
    )
    assert error(np.full(len(X), 4), weight_kind="sampling") == pytest.approx(plain)
    assert error(np.full(len(X), 100), weight_kind="counts") == pytest.approx(plain / 10, 0.01)
    with pytest.raises(symbed.SymbedError, match="whole numbers"):
        error(np.full(len(X), 1.5), weight_kind="counts")


def test_a_contingency_table_holds_counts_however_large():
    X, counts = pd.DataFrame({"exposed": [0, 0, 1, 1]}), np.array([900, 100, 700, 300])
    model = TypedClassifier(["exposed"]).fit(X, [0, 1, 0, 1], counts)
    assert_same(model, ["exposed"], [np.log(300 / 700 * 9)], [np.sqrt((1 / counts).sum())])


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_a_term_that_separates_gets_a_finite_estimate(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sign": 1 * (rng.random(300) < 0.08), "age": rng.normal(size=300)})
    is_ill = X["age"] + rng.logistic(size=300) > 0
    if kind == "classes":
        model = TypedClassifier(["sign", "age"]).fit(X, is_ill | (X["sign"] == 1))
    else:
        y = pd.DataFrame({"time": rng.exponential(size=300), "event": is_ill & (X["sign"] == 0)})
        model = TypedSurvival(["sign", "age"]).fit(X, y)
    table = model.coefficients_.set_index("term")
    assert table["is_penalised"].to_dict() == {"sign": True, "age": False}
    assert table.loc["sign", ["low", "high"]].abs().min() > 0.5
    assert table.loc["sign", ["low", "high"]].abs().max() < 8


def test_a_search_with_entry_finds_the_true_survival(tmp_path):
    X, y, person = follow_up(2, 1500)
    model = symbed.FormulaSurvival(entry="tstart", random_state=0).fit(X, y, groups=person)
    model.save(tmp_path / "model.json")
    model, new = symbed.load(tmp_path / "model.json"), pd.DataFrame(0.0, [0], X.columns)
    assert model.predict_survival(new, [6])[0, 0] == pytest.approx(np.exp(-0.6), abs=0.04)
    assert 0.65 < model.score(X, y) < 0.72
    assert (
        "clearly" not in symbed.validate(model, *follow_up(3, 1500)[:2]).verdict.split("No col")[0]
    )


@pytest.mark.parametrize("entry", [None, "tstart"])
def test_no_model_or_baseline_reads_the_start(entry, caplog):
    X, y, person = follow_up(0)
    model = symbed.FormulaSurvival(entry=entry, random_state=0)
    result = symbed.assess(model, X, y, groups=person, resamples=0)
    assert ("(--entry)" in caplog.text) == (entry is None)
    assert "tstart" not in str(result.estimator.equation_)
    assert result.scores.query("measure == 'Concordance'")["score"].max() < 0.75


def test_an_entry_after_the_time_is_refused():
    X, y, _ = follow_up(0, 30)
    with pytest.raises(symbed.SymbedError, match="'tstart' must be from 0"):
        symbed.FormulaSurvival(entry="tstart").fit(X.assign(tstart=X["tstart"] + 5), y)


def test_measures_with_late_entry_have_their_known_values():
    X, y, _ = follow_up(0, 150)
    times, events, entries = y["time"].to_numpy(), y["event"].to_numpy(), X["tstart"].to_numpy()
    ones, risks = np.ones(len(X)), X["dose"].to_numpy()
    theirs = SurvfuncRight(times, events, entry=entries)
    np.testing.assert_allclose(
        kaplan_meier(times, events, ones, theirs.surv_times, entries), theirs.surv_prob
    )
    error = greenwood_error(times, events, ones, theirs.surv_times[50], entries)
    assert error == pytest.approx(theirs.surv_prob_se[50])
    are_compared = events[:, None] & (entries < times[:, None]) & (times[:, None] < times)
    assert concordance(times, events, risks, ones, entries) == pytest.approx(
        (risks[:, None] > risks)[are_compared].mean()
    )


@pytest.mark.parametrize("ties", ["one day", "whole years"])
def test_mean_survival_is_kaplan_and_meiers_at_every_time(ties):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=4000)})
    times = rng.exponential(600 / np.exp(0.6 * X["age"]))
    is_caught = (times > 180) & (rng.random(4000) < 0.4)
    times = np.where(is_caught, 180, times) if ties == "one day" else np.ceil(times / 365) * 365
    ends = rng.uniform(100, 3000, 4000)
    y = pd.DataFrame({"time": np.minimum(times, ends), "event": times <= ends})
    model, grid = symbed.FormulaSurvival(random_state=0).fit(X, y), np.arange(0.0, 2000, 5)
    observed = kaplan_meier(y["time"].to_numpy(), y["event"].to_numpy(), np.ones(4000), grid)
    assert np.abs(model.predict_survival(X, grid).mean(axis=0) - observed).max() < 0.02


def test_three_kinds_of_event_are_called_competing_risks():
    y = pd.DataFrame({"time": np.arange(1.0, 31), "event": np.arange(30) % 3})
    with pytest.raises(symbed.SymbedError, match=r"event=VALUE.*competing risks"):
        symbed.FormulaSurvival().fit(np.arange(30.0)[:, None] % 7, y)
