"""Sharp changes are found where they are, and not at the nearest round knot."""

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed.explain.card import card_of, question_of
from symbed.explain.responses import responses_of
from symbed.explain.sentences import sentence_of

DAYS = pd.date_range("2021-01-01", "2023-12-31")
DATES = pd.DataFrame({"day": DAYS})
SEASON = 10 * np.cos(2 * np.pi * DAYS.dayofyear / 365)


def terms_of(X, y, **options):
    return set(symbed.FormulaRegressor(random_state=0, **options).fit(X, y).terms_["term"])


def shifts_in(y):
    return {term for term in terms_of(DATES, y) if term.startswith("(days(") and "*" not in term}


def noise(seed, count=1095):
    return np.random.default_rng(seed).normal(0, 4, count)


@pytest.mark.parametrize("threshold", [23, 37, 49, 58, 66, 74, 83])
def test_a_step_lies_at_its_whole_number(threshold):
    ages = np.random.default_rng(threshold).integers(18, 91, 1500)
    y = 30 * (ages > threshold) + noise(threshold, 1500)
    assert terms_of(pd.DataFrame({"age": ages}), y) == {f"(age > {threshold})"}


@pytest.mark.parametrize("count", [3000, 60_000])
def test_of_equally_good_thresholds_the_roundest_is_taken(count):
    incomes = np.random.default_rng(0).lognormal(10.5, 0.6, count).round()
    y = 30 * (incomes > 41_300) + noise(0, count)
    assert terms_of(pd.DataFrame({"income": incomes}), y) == {"(income > 41300)"}


@pytest.mark.parametrize("seed", range(8))
def test_level_shifts_are_dated_beside_a_trend(seed):
    rng = np.random.default_rng(seed)
    days = DAYS[[rng.integers(100, 450), rng.integers(650, 1000)]]
    y = 40 * (days[0] <= DAYS) + 35 * (days[1] <= DAYS) + np.linspace(0, 20, len(DAYS))
    terms = terms_of(DATES, y + noise(seed))
    shifts = {f'(days(day, "{day:%Y-%m-%d}") >= 0)' for day in days}
    assert shifts < terms
    assert [term[:11] for term in terms - shifts] == ["interp(days"]


@pytest.mark.parametrize("seed", range(8))
def test_a_spell_has_its_first_day_and_its_end(seed):
    first = np.random.default_rng(seed).integers(650, 950)
    days = DAYS[[first, first + 60]]
    y = SEASON - 40 * ((days[0] <= DAYS) & (days[1] > DAYS)) + noise(seed)
    assert shifts_in(y) == {f'(days(day, "{day:%Y-%m-%d}") >= 0)' for day in days}


def test_a_random_walk_seldom_has_a_shift():
    walks = (np.cumsum(noise(seed + 100)) / 6 + noise(seed) for seed in range(20))
    assert sum(bool(shifts_in(walk)) for walk in walks) <= 4


def test_a_smooth_series_has_no_shift():
    smooth = np.linspace(0, 40, len(DAYS)) + SEASON
    assert sum(bool(shifts_in(smooth + noise(seed))) for seed in range(15)) <= 1


def test_a_change_in_one_shop_shows_its_date():
    X = pd.DataFrame({"day": DAYS.repeat(2), "shop": ["a", "b"] * len(DAYS)})
    y = 30 * ((X["shop"] == "a") & (X["day"] >= "2022-07-01")) + noise(0, len(X))
    assert any('(days(day, "2022-07-01") >= 0)' in term for term in terms_of(X, y))


def test_classes_get_exact_steps_too():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": DAYS.repeat(6), "age": rng.integers(18, 91, 6 * len(DAYS))})
    logits = 3 * (X["day"] >= "2022-03-09") + 2 * (X["age"] > 66) + rng.logistic(size=len(X))
    for y in (logits > 2, np.digitize(logits, [1, 4])):
        model = symbed.FormulaClassifier(random_state=0).fit(X, y)
        assert set(model.terms_["term"]) == {'(days(day, "2022-03-09") >= 0)', "(age > 66)"}


def test_a_card_asks_for_a_date_and_says_what_an_empty_one_counts_as():
    y = 20 * (DAYS > "2022-06-01") + noise(0) > 10
    fitted = symbed.FormulaClassifier(style="points").fit(DATES, y)._fitted
    assert "Is day after 2022-06-01?" in map(question_of, fitted.model.features)
    assert card_of(fitted).gaps.startswith("If empty, day counts as 2022-07-02.")


def test_a_shift_is_told_by_its_date_and_obeys_the_operators():
    y = 30 * (DAYS >= "2022-06-15") + noise(0)
    fitted = symbed.FormulaRegressor().fit(DATES, y)._fitted
    (response,) = responses_of(fitted, DATES, 5)
    sentence = sentence_of(fitted.model, response, "sales")
    assert sentence.startswith("Where day is 2022-06-15 or later: 30")
    assert ">=" not in " ".join(terms_of(DATES, y, operators="linear"))
