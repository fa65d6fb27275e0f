"""Exports read raw cells as the model does: dates, missing codes, units and spellings."""

import numpy as np
import pandas as pd
import pytest
import runners
from runners import DATABASES

import symbed
from symbed.estimators.typed import TypedRegressor

READERS = ["text", "python", *DATABASES, "libreoffice"]
# Leap days, the ends of years, and the hours around both changes of the clocks.
MOMENTS = pd.to_datetime(
    [
        *("2024-02-28 23:00", "2024-02-29 00:00", "2024-03-01 12:00", "2023-02-28 06:00"),
        *("2023-12-31 23:59", "2024-01-01 00:00", "2024-12-31 13:00", "2000-02-29 09:00"),
        *("2024-03-10 02:30", "2024-03-31 02:30", "2024-10-27 02:30", "2024-11-03 01:30"),
        *("2024-11-28 10:00", "2023-11-23 10:00", "2023-11-30 10:00", "2021-05-31 08:00"),
        *("2021-05-24 08:00", "2024-12-25 18:00", "1969-12-25 18:00", "1999-07-13 15:00"),
        *("2024-11-22 09:00", "2024-11-29 09:00", "2023-11-24 09:00", "2023-11-29 09:00"),
    ]
)
FORMULAS = [
    *("year(d)", "month(d)", "weekday(d)", "hour(d)", "yearday(d)", 'days(d, "2020-01-01")'),
    'lookup(holiday(d), "Dec 25": -3, "4th Thu of Nov": -2, "last Mon of May": -1, "Nov 28": 9)',
    'lookup(holiday(d), "day after 4th Thu of Nov": 2, "4th Fri of Nov": 5, "Nov 29": 7)',
    "lookup(weekday(d), 6: 2, 7: 3)",
    "interp(yearday(d), 20: 1.5, 60: 0.2, 340: 0.9)",
]
Y = np.random.default_rng(0).normal(size=len(MOMENTS))


def known_answers():
    holidays = {"2024-11-28": -2, "2023-11-23": -2, "2021-05-31": -1}
    holidays |= {"2024-12-25": -3, "1969-12-25": -3}
    fridays = {"2024-11-22": 5, "2024-11-29": 2, "2023-11-24": 2, "2023-11-29": 7}
    weekdays, yeardays = MOMENTS.dayofweek + 1, MOMENTS.dayofyear
    return np.column_stack(
        [
            *(MOMENTS.year, MOMENTS.month, weekdays, MOMENTS.hour, yeardays),
            (MOMENTS - pd.Timestamp("2020-01-01")).days,
            [holidays.get(day, 0) for day in MOMENTS.strftime("%Y-%m-%d")],
            [fridays.get(day, 0) for day in MOMENTS.strftime("%Y-%m-%d")],
            2 * (weekdays == 6) + 3 * (weekdays == 7),
            np.interp(yeardays, [20, 60, 340], [1.5, 0.2, 0.9]),
        ]
    )


@pytest.mark.parametrize("run", READERS, indirect=True)
@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p", "%Y-%m-%dT%H:%M+02:00"],
)
def test_parts_of_dates_in_text(run, spelling):
    table = pd.DataFrame({"d": MOMENTS.strftime(spelling)})
    model = TypedRegressor(FORMULAS).fit(table, Y)
    np.testing.assert_allclose(model.transform(table), known_answers())
    actual = run(model._fitted, table).filter(regex=r"^z\d").astype(float)
    np.testing.assert_allclose(actual, known_answers(), atol=1e-9)


@pytest.mark.parametrize("run", ["duckdb", "postgres", "mysql", "libreoffice"], indirect=True)
def test_parts_of_an_engines_own_timestamps(run):
    table = pd.DataFrame({"d": MOMENTS})
    model = TypedRegressor(FORMULAS).fit(table, Y)
    table.loc[len(table)] = pd.NaT
    actual = run(model._fitted, table.assign(other=1)).filter(regex=r"^z\d").astype(float)
    np.testing.assert_allclose(actual[:-1], known_answers(), atol=1e-9)
    np.testing.assert_allclose(actual, model.transform(table), atol=1e-9)


def test_a_time_zone_does_not_move_the_clock():
    local = pd.date_range("2024-03-30 22:00", periods=20, freq="h", tz="Europe/Berlin")
    assert list(symbed.parse("hour(d)").evaluate(pd.DataFrame({"d": local}))) == list(local.hour)


@pytest.mark.parametrize("kind", ["latex", "sympy", "dot", "excel"])
def test_the_other_exports_name_the_parts(kind):
    model = TypedRegressor(FORMULAS).fit(pd.DataFrame({"d": MOMENTS}), Y)
    assert "weekday" in model.export(kind).lower()


@pytest.mark.parametrize("run", READERS, indirect=True)
def test_missing_codes_units_and_spellings(run, cli):
    table = pd.DataFrame(
        {
            "age": [50.0, -999, 60, 70, 40, 56] * 3,
            "length": ["58.5 mm", "30 mm", "12 mm", None, "20 mm", "30 mm"] * 3,
            "share": ["53%", "7%", "100%", "0%", "12.5%", "20%"] * 3,
            "sex": ["female", "Female", "male", "female.", "-999", "female"] * 3,
        }
    )
    table.loc[6:, "length"] = [f"{24.5 + n} mm" for n in range(12)]
    table.assign(y=Y[:18]).to_csv("t.csv", index=False)
    formulas = [f"--formula={text}" for text in ("age", "length", "share", '(sex == "female")')]
    assert cli("fit", "t.csv", "--target=y", "--missing=-999", "--no-report", *formulas)[0] == 0
    expected = [
        [50, 56, 60, 70, 40, 56],
        [58.5, 30, 12, 30, 20, 30],
        [0.53, 0.07, 1, 0, 0.125, 0.2],
        [1, 1, 0, 1, 0, 1],
    ]
    model = symbed.load("symbed-out/model.json")
    np.testing.assert_allclose(model.transform(table[:6]).T, expected)
    actual = run(model._fitted, table[:6]).filter(regex=r"^z\d").astype(float)
    np.testing.assert_allclose(actual.T, expected)


@pytest.mark.parametrize("run", READERS, indirect=True)
def test_a_table_of_ten_thousand_levels(run):
    weights = {f"shop {n}": n % 97 + 1 for n in range(10_000)}
    table = pd.DataFrame({"shop": [*weights] * 2})
    text = ", ".join(f'"{level}": {weight}' for level, weight in weights.items())
    model = TypedRegressor([f"lookup(shop, {text})"]).fit(table, table["shop"].map(weights))
    rows = pd.DataFrame({"shop": ["shop 0", "shop 9999", "SHOP 5000", "shop *", None], "other": 1})
    assert list(run(model._fitted, rows)["z1"].astype(float)) == [1, 9, 54, 0, 0]


def test_a_kept_column_is_not_lost_to_an_output_of_its_name():
    table = pd.DataFrame({"a": np.arange(20.0) % 7, "prediction": np.arange(20.0) + 100})
    model = TypedRegressor(["a"]).fit(table[["a"]], Y[:20])
    query = model.export("sql", table="table", keep=["prediction"])
    with runners.duckdb.connect() as connection:
        connection.register("table", table)
        actual = connection.sql(query).df()
    assert list(actual["prediction (input)"]) == list(table["prediction"])
    np.testing.assert_allclose(actual["prediction"], model.predict(table[["a"]]))
