"""No engine of these dialects is run, so the text is held to what each one's manual asks for."""

import re

import pandas as pd
import pytest
from runners import fitted_to

import symbed
from symbed.export.formats import export

TABLE = pd.DataFrame({"a": [1.0, 2, 4, 3], "b c": [3.0, 5, 4, 9], "site": ["北", "x"] * 2})
CLASSES = 'z1 = a\nprediction = argmax("é": 0, "b": z1)'


def sql(text, dialect, frame=TABLE, **options):
    model = symbed.parse_model(text)._model
    fitted = fitted_to(frame, model)
    return export(fitted, "sql", dialect=dialect, **options)


@pytest.mark.parametrize(
    ("dialect", "test"),
    [
        ("clickhouse", 'isNaN(CAST(t."a" AS Nullable(Float64))) THEN 2.5 '),
        ("spark", "ISNAN(CAST(t.`a` AS DOUBLE)) THEN 2.5 "),
        ("bigquery", "IS_NAN(CAST(t.`a` AS FLOAT64)) THEN 2.5 "),
        ("trino", 'IS_NAN(CAST(t."a" AS DOUBLE)) THEN 2.5 '),
        ("snowflake", """CAST(t."A" AS DOUBLE) = 'NaN' THEN 2.5 """),
        ("oracle", 'CAST(t."A" AS BINARY_DOUBLE) IS NAN THEN 2.5d '),
        ("hive", "AS STRING)) IN ('nan', '-nan') THEN 2.5 "),
    ],
)
def test_nan_gets_the_fill(dialect, test):
    assert test in sql("z1 = a", dialect)


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        ("tsql", "z1 = 2^a", "POWER(2.0e0, v1)"),
        ("tsql", "z1 = a/-2*a", "v1 / (-2.0e0) * v1"),
        (
            "tsql",
            'z1 = (site == "北")',
            "NVARCHAR(MAX))) COLLATE Latin1_General_100_BIN2 WHEN N'北'",
        ),
        ("tsql", CLASSES, "THEN N'é'"),
        ("oracle", "z1 = missing(site)", 'TRIM(CAST(t."SITE" AS VARCHAR2(4000))) IS NULL'),
        ("oracle", "z1 = 1/a + a/`b c`", "WHEN (v1) = 0 THEN 0 END"),
        ("snowflake", "z1 = 1e-60*a", "CAST('1e-60' AS DOUBLE)"),
        ("teradata", "z1 = (sin(a) + 1)^2", "POWER("),
    ],
)
def test_types_and_operators(dialect, text, expected):
    assert expected in sql(text, dialect)


@pytest.mark.parametrize(("dialect", "true"), [("tsql", "CAST(1 AS BIT)"), ("oracle", "1")])
def test_a_true_class_is_a_value(dialect, true):
    assert f"THEN {true} END" in sql("z1 = a\nprediction = argmax(false: 0, true: z1)", dialect)


def test_every_number_of_oracle_is_binary():
    query = sql('z1 = exp(a)/`b c` + (a > 2) + lookup(site, "x": 0.5)', "oracle")
    assert "1.7976931348623157e+308d" in query and "PRECISION" not in query
    numbers = re.findall(r"\d+\.[\de+-]+d?", query)
    assert "0.5d" in numbers and all(number.endswith("d") for number in numbers)


@pytest.mark.parametrize("dialect", ["snowflake", "oracle"])
def test_plain_names_are_in_capitals_unless_the_table_has_quotes(dialect):
    query = sql("z1 = a + `b c`", dialect, table="shop.sales", keep=["id"])
    assert set(re.findall(r't\."(.*?)"', query)) == {"A", "b c", "ID"}
    assert "FROM shop.sales t" in query
    query = sql("z1 = a", dialect, table='"sales"')
    assert 't."a"' in query and 'FROM "sales" t' in query
    assert 't."a"' in sql("z1 = a", dialect, TABLE.assign(A=[7.0, 1, 2, 5]))


def test_oracle_refuses_a_quote_in_a_name():
    with pytest.raises(symbed.SymbedError, match="no double quote"):
        sql("z1 = a", "oracle", keep=['5" pipe'])
