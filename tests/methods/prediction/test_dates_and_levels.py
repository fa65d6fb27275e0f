"""The effects of dates, and tables of many levels."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import symbed

DAYS = pd.date_range("2015-01-01", "2020-12-31")
TRUTH = (
    100
    - 20 * (DAYS.dayofweek > 4)
    + np.interp(DAYS.dayofyear, [1, 200, 366], [0, 30, 0])
    + np.linspace(0, 15, len(DAYS))
    - 40 * (DAYS.strftime("%m-%d") == "12-25")
    - 30 * ((DAYS.month == 11) & (DAYS.dayofweek == 3) & ((DAYS.day + 6) // 7 == 4))
)
SALES = TRUTH + np.random.default_rng(0).normal(0, 3, len(DAYS))


def fit(X, y, **options):
    return symbed.FormulaRegressor(random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit(pd.DataFrame({"day": DAYS}), SALES)


def test_a_date_gives_its_weekday_season_trend_and_holidays(model):
    text = str(model.equation_)
    for part in ("weekday(day)", "yearday(day)", "days(day", '"Dec 25"', '"4th Thu of Nov"'):
        assert part in text
    assert np.std(model.predict(pd.DataFrame({"day": DAYS})) - TRUTH) < 1


def test_beyond_the_last_date_the_season_repeats_and_the_trend_stays_level(model):
    near, far = model.predict(pd.DataFrame({"day": ["2021-07-05", "2049-07-05"]}))
    assert near == far == pytest.approx(143, abs=3)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%Y%m%d"])
def test_every_spelling_gives_the_same_predictions(spelling, model, cli):
    pd.DataFrame({"day": DAYS.strftime(spelling), "sales": SALES}).to_csv("t.csv", index=False)
    assert cli("fit", "t.csv", "--target", "sales", "--no-report")[0] == 0
    predicted = pd.read_csv("symbed-out/features.csv")["prediction"]
    np.testing.assert_allclose(predicted, model.predict(pd.DataFrame({"day": DAYS})))


def test_dates_of_polars_arrow_and_python(model):
    expected = model.predict(pd.DataFrame({"day": DAYS}))
    for kind in (pl.DataFrame, pa.table, pd.DataFrame):
        assert np.array_equal(model.predict(kind({"day": list(DAYS.date)})), expected)


def test_an_ambiguous_date_names_the_option(cli):
    firsts = DAYS[DAYS.day == 1]
    table = pd.DataFrame({"day": firsts.strftime("%d/%m/%Y"), "sales": SALES[DAYS.day == 1]})
    table.to_csv("t.csv", index=False)
    status, _, notes = cli("fit", "t.csv", "--target=sales", "--no-report")
    assert status == 2 and "--date-order" in notes
    notes = cli("fit", "t.csv", "--target=sales", "--no-report", "--date-order=dmy")[2]
    assert "from 2015-01-01 to 2020-12-01" in notes


def test_the_time_of_the_folds_is_an_input_unless_it_is_ignored(cli):
    extra = np.random.default_rng(1).normal(size=len(DAYS))
    pd.DataFrame({"day": DAYS, "x": extra, "sales": SALES + 9 * extra}).to_csv("t.csv", index=False)
    line = "fit", "t.csv", "--target=sales", "--time=day"
    assert "weekday(day)" in cli(*line)[1]
    status, output, _ = cli(*line, "--ignore=day")
    assert status == 0 and "(day" not in output


def test_a_season_needs_rows_all_round_the_year():
    text = str(fit(pd.DataFrame({"day": DAYS[:270]}), SALES[:270]).equation_)
    assert "days(day" in text and "yearday" not in text and "month" not in text


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_effect_of_a_date_or_a_level(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"day": DAYS, "shop": rng.integers(300, size=len(DAYS)).astype(str)})
    table["shop"] = "s" + table["shop"]
    assert fit(table, rng.normal(size=len(DAYS)))._fitted.model.n_features == 0


def test_one_level_of_many_is_found_and_listed_nearly_alone():
    rng = np.random.default_rng(0)
    shops = pd.DataFrame({"shop": [f"s{n}" for n in rng.integers(500, size=30_000)]})
    (formula,) = fit(shops, rng.normal(size=30_000) + 0.9 * (shops["shop"] == "s7")).formulas_
    assert '"s7"' in str(formula) and str(formula).count(":") <= 3


def test_many_levels_that_all_differ_are_shrunk():
    rng = np.random.default_rng(0)
    effects, codes = rng.normal(0, 0.5, 1000), rng.integers(1000, size=8000)
    y = pd.Series(effects[codes] + rng.normal(size=8000))
    model = fit(pd.DataFrame({"school": pd.Categorical(codes)}), y)
    predicted = model.predict(pd.DataFrame({"school": range(1000)}))
    means = y.groupby(codes).mean().reindex(range(1000), fill_value=0)
    assert np.std(predicted - effects) < 0.95 * np.std(means - effects)


def test_the_day_after_a_holiday_follows_it_in_every_year():
    thanksgiving = (DAYS.month == 11) & (DAYS.dayofweek == 3) & ((DAYS.day + 6) // 7 == 4)
    # Before 2019, that Friday is always the fourth. In 2019 it is the fifth.
    is_early = DAYS.year < 2019
    sales = SALES - 25 * np.roll(thanksgiving, 1)
    model = fit(pd.DataFrame({"day": DAYS[is_early]}), sales[is_early])
    assert '"day after 4th Thu of Nov"' in str(model.equation_)
    ordinary, closed = model.predict(pd.DataFrame({"day": ["2019-11-22", "2019-11-29"]}))
    assert ordinary - closed == pytest.approx(25, abs=6)


@pytest.mark.parametrize("key", ["1st Mon of Nov", "4th Sun of Feb", "last Fri of May"])
def test_a_day_after_is_the_next_day_of_the_same_month(key):
    days = pd.DataFrame({"d": pd.date_range("2000-01-01", "2030-12-31")})
    holiday, after = (
        symbed.parse(f'lookup(holiday(d), "{text}": 1)').evaluate(days)
        for text in (key, f"day after {key}")
    )
    assert holiday.sum() == 31
    assert (after == np.roll(holiday, 1) * (days["d"].dt.day > 1)).all()


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_repeat_a_date_give_no_second_season(seed):
    # One broken line cannot follow so many turns, so a second would gain.
    season = 20 * np.sin(DAYS.dayofyear / 8)
    sales = SALES + season + np.random.default_rng(seed).normal(0, 1, len(DAYS))
    in_a_leap_year = DAYS.dayofyear + ((DAYS.month > 2) & ~DAYS.is_leap_year)
    X = pd.DataFrame({"day": DAYS, "number": in_a_leap_year, "name": DAYS.month_name()})
    terms = fit(X, sales, operators=["max", "min"]).terms_["term"]
    seasons = terms[terms.str.match(r"(interp|lookup)\((yearday|month|number|name)[^*]*$")]
    assert len(seasons) == 1


def test_monthly_figures_have_no_weekday_or_holiday():
    months = pd.date_range("1990-01-01", periods=240, freq="MS")
    # A month that starts on a Friday or Saturday has five weekends, but its date means the month.
    y = 50 * (months.month == 12) + 10 * months.dayofweek.isin([4, 5])
    model = fit(pd.DataFrame({"month": months}), y + np.random.default_rng(0).normal(0, 3, 240))
    text = str(model.equation_)
    assert "weekday" not in text and "holiday" not in text
    december, june = model.predict(pd.DataFrame({"month": ["2011-12-01", "2011-06-01"]}))
    assert december - june == pytest.approx(50, abs=5)
