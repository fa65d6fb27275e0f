"""Where engines differ in ways that sqlglot does not translate: types, numbers, NaN and names."""

from functools import lru_cache

import sqlglot
from sqlglot import exp

from symbed.errors import SymbedError

TRANSACT = ("tsql", "fabric")
# These store a name that was given without quotes in capitals.
CAPITALISING = ("snowflake", "oracle", "exasol")
WITHOUT_BOOLEANS = (*TRANSACT, "oracle", "teradata")
# sqlglot's choices are a decimal, a type that cannot be compared, and one that loses Unicode.
DOUBLES = {"oracle": "BINARY_DOUBLE"}
TEXTS = {"oracle": "VARCHAR2(4000)", "teradata": "VARCHAR(4000)", "tsql": "NVARCHAR(MAX)"}
# A plain cast of a date would go by the session's language.
ISO_TEXTS = {"oracle": "TO_CHAR({}, 'YYYY-MM-DD HH24:MI')"} | dict.fromkeys(
    TRANSACT, "CONVERT(VARCHAR(40), {}, 120)"
)
# Their usual collations ignore letter case.
EXACT_TEXT = {
    "mysql": "CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin",
    "tsql": "{} COLLATE Latin1_General_100_BIN2",
}
# Of a double, or of that as `text`. The other engines cannot store NaN.
NAN_TESTS = {
    dialect: test
    for test, dialects in {
        "{double} = 'NaN'": "duckdb postgres redshift materialize risingwave snowflake",
        "{double} IS NAN": "oracle",
        "isNaN({double})": "clickhouse",
        "ISNAN({double})": "spark spark2 databricks",
        "IS_NAN({double})": "bigquery presto trino athena dune",
        "LOWER({text}) IN ('nan', '-nan')": "hive drill dremio druid doris starrocks",
    }.items()
    for dialect in dialects.split()
}
# With its 17 digits, a number of a size between these fits a decimal of 38.
_DECIMALS = 1e-20, 1e20


# The models of one front share most of their parts, and a report exports them all.
@lru_cache(4096)
def translate_arithmetic(text: str, dialect: str) -> str:
    """Translate an expression from DuckDB's dialect."""
    target = sqlglot.Dialect.get_or_raise(dialect)
    try:
        root = exp.Paren(this=sqlglot.parse_one(text, read="duckdb"))
        # Inner parts come first, as an outer one may be rebuilt from copies of them.
        for node in reversed(list(root.walk())):
            # NULL and division are guarded already, and sqlglot's own guards repeat arguments.
            if isinstance(node, exp.Greatest | exp.Least):
                node.set("ignore_nulls", target.LEAST_GREATEST_IGNORES_NULLS)
            elif isinstance(node, exp.Div):
                node.set("typed", target.TYPED_DIVISION)
                node.set("safe", target.SAFE_DIVISION)
            elif corrected := _correction(node, dialect):
                node.replace(corrected)
        return str(root.this.sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE, copy=False))
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise SymbedError(f"This model cannot be written for {dialect}: {error}") from None


def _correction(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """What must replace a node that sqlglot would translate wrongly, if anything."""
    match node:
        case exp.Literal() if node.is_number and not node.name.isdigit():
            return _double_literal(node.name, dialect)
        case exp.DataType() if dialect in DOUBLES:
            return exp.var(DOUBLES[dialect])
        case exp.Neg() if dialect in TRANSACT and isinstance(node.parent, exp.Mul | exp.Div):
            # Its minus binds as loosely as subtraction: a / -b * c would be a / -(b * c).
            return exp.paren(node)
        case exp.Sign() if dialect == "oracle":
            # The sign of a binary 0 is 1 there.
            sign, value = exp.Case(), exp.paren(node.this)
            return sign.when(value > 0, "1").when(value < 0, "-1").when(value.eq(0), "0")
        case exp.Pow() if dialect == "teradata":
            # sqlglot writes ** with no brackets around its operands.
            return exp.Anonymous(this="POWER", expressions=[node.this, node.expression])
        case exp.Atan2() if dialect == "teradata":
            # It takes x before y.
            return exp.Atan2(this=node.expression, expression=node.this)
    return None


def _double_literal(digits: str, dialect: str) -> exp.Expr | None:
    """A literal for an engine that would read these digits as a decimal, and so round them."""
    if dialect == "oracle":
        return exp.var(f"{digits}d")
    if dialect in TRANSACT and "e" not in digits:
        # POWER gives the type of its base.
        return exp.var(f"{digits}e0")
    if dialect in ("snowflake", "redshift") and (size := float(digits)):
        is_decimal = _DECIMALS[0] < size < _DECIMALS[1]
        return None if is_decimal else exp.cast(exp.Literal.string(digits), "DOUBLE")
    return None
