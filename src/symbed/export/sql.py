"""A model as one SQL query.

The query is a chain of common table expressions, called steps. The first reads the user's columns.
Each later one adds columns `v1`, `v2`, … for the parts that are shared or deeply nested. The last
SELECT gives the outputs.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import sqlglot

from symbed.errors import SymbedError, listing, notes
from symbed.export.spelling import entries, slope_contrasts
from symbed.export.sql_arithmetic import Arithmetic, Expression
from symbed.export.sql_columns import LENIENT, Columns
from symbed.export.sql_dialects import CAPITALISING, translate_arithmetic
from symbed.export.sql_times import DateParts, duration
from symbed.formula.calendar import RANGES, Holiday, date_text
from symbed.formula.definitions import Softmax
from symbed.formula.operators import OPERATORS, Operator
from symbed.formula.spans import Span, hull, span_among
from symbed.formula.tree import (
    BrokenLine,
    Category,
    Column,
    Constant,
    DatePart,
    HolidayLookup,
    Leaf,
    Lookup,
    Missing,
    NumberLookup,
    Statistic,
    Tree,
    Variable,
    fold,
)
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted, Model
from symbed.model.outputs import CLUSTER, Choice
from symbed.tables.description import LARGEST_VALUE

TESTED = {"duckdb": "DuckDB", "sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL"}
_ALIASES = {"postgresql": "postgres", "mariadb": "mysql"}
# sqlglot also writes these, which are other languages.
_NOT_SQL = ("prql", "tableau", "dax")
# The engines' limits on the columns of one SELECT, and on the steps of one query.
_MAX_COLUMNS = {"postgres": 1664, "sqlite": 2000}
_MAX_STEPS = {"mysql": 60}
# Optimisation fences: without one after a step, these engines inline a part at each use.
_FENCES = {"postgres": "OFFSET 0", "sqlite": "LIMIT -1 OFFSET 0", "mysql": f"LIMIT {2**64 - 1}"}
_PART = re.compile(r"\bv[0-9]+\b")
# A cell that is nearer 0 than 1e-100 is not guarded against.
_CELL_SPAN = Span(-LARGEST_VALUE, LARGEST_VALUE, 1e-116)


def export(
    fitted: Fitted,
    table: str = "data",
    dialect: str = "duckdb",
    keep: Sequence[str] = (),
    chances: bool = False,
) -> str:
    """`table` may be `schema.name`. The columns in `keep` are passed through, such as a key."""
    model, dialect = fitted.model, _check_dialect(dialect)
    query = _Query(dialect, fitted, _reads_in_capitals(dialect, table, fitted))
    kept = [keep] if isinstance(keep, str) else keep
    _require_distinct(query.dialect, [*model.columns, *kept], [c.name for c in fitted.columns])
    copies = {name: query.read(query.columns.cell(name)) for name in kept}
    if model.has_rules:
        outputs = {CLUSTER: _rules_case(query, model)}
    else:
        outputs = _outputs(query, model, chances)
    # Most engines take `Low` for `low`.
    taken = {name.lower() for name in outputs}
    inputs = {f"{name} (input)" if name.lower() in taken else name: copies[name] for name in copies}
    return query.text(table, inputs | outputs)


def _outputs(query: "_Query", model: Model, chances: bool) -> dict[str, str]:
    """The text of each output, by its name."""
    outputs: dict[str, str] = {}
    read = {node for step in model.steps for tree in step.trees for node in tree}
    for place, step in enumerate(model.steps):
        if isinstance(step, Choice):
            outputs |= _choice_outputs(query, step, chances)
        elif isinstance(step, Softmax):
            shares = _softmax(query, [query.variables[name] for name in step.inputs])
            query.variables |= zip(step.names, map(query.arithmetic.as_column, shares), strict=True)
        else:
            value = query.value(step.tree)
            if Variable(step.name) in read:
                value = query.arithmetic.as_column(value)
            query.variables[step.name] = value
            if place >= len(model.named):
                outputs[step.name] = query.output(value)
    return outputs


def _check_dialect(dialect: str) -> str:
    """The name by which sqlglot knows a dialect. An untested one gets a warning."""
    dialect = _ALIASES.get(dialect.lower(), dialect.lower())
    others = sorted({name.value for name in sqlglot.Dialects} - {"", *_NOT_SQL, *TESTED})
    if dialect in others:
        notes.warning("SQL for %s is not tested. Only %s are.", dialect, ", ".join(TESTED))
    elif dialect not in TESTED:
        raise SymbedError(
            f"There is no SQL dialect {dialect!r}. Choose from {', '.join(TESTED)} or, untested, "
            f"{', '.join(others)}."
        )
    return dialect


def _reads_in_capitals(dialect: str, table: str, fitted: Fitted) -> bool:
    """Whether the table is taken to have been made without quotes, where those change a name."""
    names = [column.name for column in fitted.columns]
    needs_quotes = len({name.upper() for name in names}) < len(names)
    if dialect not in CAPITALISING or '"' in table or needs_quotes:
        return False
    notes.info(
        "Plain names are read in capitals, as %s stores them. If the table was made with quoted "
        "names, put its own name in double quotes.",
        dialect,
    )
    return True


def _require_distinct(dialect: str, used: Sequence[str], names: Sequence[str]) -> None:
    """Refuse columns that differ only in letter case, where the engine ignores that."""
    if dialect in ("postgres", "clickhouse", *CAPITALISING):
        return
    spellings: dict[str, set[str]] = {}
    for name in names:
        spellings.setdefault(name.lower(), set()).add(name)
    for name in used:
        if len(alike := spellings.get(name.lower(), set())) > 1:
            raise SymbedError(
                f"{dialect} cannot tell the columns {listing(sorted(alike))} apart. Rename one and "
                "fit again, or use the dialect postgres."
            )


def _choice_outputs(query: "_Query", choice: Choice, chances: bool) -> dict[str, str]:
    """The label with the highest score and, if asked for, each label's probability."""
    scores = []
    for tree in choice.trees:
        score = query.arithmetic.as_column(query.value(tree))
        if score.span.low == score.span.high:
            # PostgreSQL would take a softmax of bare constants in decimals.
            score = score._replace(text=f"CAST({score.text} AS DOUBLE)")
        scores.append(score)
    top = query.arithmetic.as_column(query.arithmetic.extreme("max", scores))
    labels = map(query.columns.literal, choice.labels)
    texts = [query.translate(score.text) for score in scores]
    arms = [f"WHEN {text} THEN {label}" for text, label in zip(texts, labels, strict=True)]
    outputs = {choice.name: f"CASE {query.translate(top.text)} {' '.join(arms)} END"}
    if chances:
        probabilities = map(query.output, _softmax(query, scores))
        outputs |= zip(choice.probability_names, probabilities, strict=True)
    return outputs


def _rules_case(query: "_Query", model: Model) -> str:
    """One CASE with an arm for each rule. They cover every row, so the last needs no test."""
    assert model.choice

    def leaf(node: Leaf) -> tuple[str, str]:
        """Its value, and the test that it is 1."""
        text = query.value((node,)).text
        return text, f"{text} = 1"

    def apply(operator: Operator, parts: list[tuple[str, str]]) -> tuple[str, str]:
        """A difference is a part of a sum score, or else the opposite of a level: `1 - level`."""
        (left, first), (right, second) = parts
        text = f"{left} {operator.symbol} {right}"
        tests = {"mul": f"{first} AND {second}", "sub": f"{right} = 0"}
        return text, tests.get(operator.name, text)

    *labels, last = map(query.columns.literal, model.choice.labels)
    tests = (query.translate(fold(step.trees[0], leaf, apply)[1]) for step in model.named)
    arms = "".join(
        f"\n    WHEN {test} THEN {label}" for label, test in zip(labels, tests, strict=False)
    )
    return f"CASE{arms}\n    ELSE {last}\n  END" if arms else last


def _softmax(query: "_Query", scores: list[Expression]) -> list[Expression]:
    sql = query.arithmetic
    top = sql.as_column(sql.extreme("max", scores))
    # With the highest score subtracted, no exponential overflows, and their sum is at least 1.
    # Interval arithmetic cannot see that, so the spans are told.
    shifted = [sql.apply("sub", score, top) for score in scores]
    shifted = [score._replace(span=score.span._replace(high=0.0)) for score in shifted]
    odds = [sql.as_column(sql.apply("exp", score)) for score in shifted]
    total = sql.as_column(sql.total(odds))
    total = total._replace(span=total.span._replace(low=1.0))
    return [sql.apply("quotient", part, total) for part in odds]


class _Query:
    """Collects the named parts of a query while trees are turned into expressions."""

    def __init__(self, dialect: str, fitted: Fitted, in_capitals: bool) -> None:
        self.dialect, self._fills, self._floors = dialect, fitted.fills, fitted.model.floors
        self.arithmetic = Arithmetic(dialect, self._name)
        self.columns = Columns(dialect, in_capitals)
        self.variables: dict[str, Expression] = {}
        self._schema = fitted.by_name
        # The name of each part by its text in the dialect, and the step that gives each name.
        self._parts: dict[str, str] = {}
        self._steps: dict[str, int] = {}

    def read(self, text: str, step: int = 0) -> str:
        """Add a part that is already in the dialect to a step, and give its column's name."""
        name = self._parts.setdefault(text, f"v{len(self._parts) + 1}")
        self._steps.setdefault(name, step)
        return name

    def _step_after(self, text: str) -> int:
        """The first step in which all the parts that a text reads are known."""
        return 1 + max((self._steps[used] for used in _PART.findall(text)), default=0)

    def _name(self, text: str) -> str:
        """Add a part that is in DuckDB's dialect, and give its column's name."""
        return self.read(self.translate(text), self._step_after(text))

    def output(self, value: Expression) -> str:
        return self.translate(self.arithmetic.output(value))

    def value(self, tree: Tree) -> Expression:
        return fold(tree, self._leaf, lambda op, values: self.arithmetic.apply(op.name, *values))

    def _number(self, value: float) -> str:
        text = "NULL" if math.isnan(value) else self.arithmetic.number(value).text
        return text if self.dialect in TESTED else self.translate(text)

    def _leaf(self, node: Leaf) -> Expression:
        match node:
            case Constant(value):
                return self.arithmetic.number(value)
            case Column(name):
                cell = self._cell(self._schema[name])
                if name not in self._floors:
                    return cell
                floor = self.arithmetic.number(self._floors[name])
                return self.arithmetic.as_column(self.arithmetic.apply("max", cell, floor))
            case Missing(column):
                text = self.columns.missing(self._schema[column])
                return Expression(self.read(text), span_among(0, 1))
            case Lookup() if node.default:
                return self.value(node.tree)
            case Category(column) | Lookup(column):
                text = self.columns.lookup(self._schema[column], node.table, self._number)
                return Expression(self.read(text), span_among(0, *node.table.values()))
            case DatePart(column, part, origin):
                span = Span(*RANGES[part], grain=1.0, may_be_nan=True)
                return Expression(self._date(column).part(part, origin), span)
            case NumberLookup(argument):
                key = self.arithmetic.as_column(self._leaf(argument))
                levels = map(self.arithmetic.number, node.levels)
                tests = [f"{key.text} = {level.text}" for level in levels]
                return self._first_match(tests, list(node.table.values()), key)
            case HolidayLookup(column):
                tests = [self._is_on(column, holiday) for holiday in node.holidays]
                month = self._leaf(DatePart(column, "month"))
                return self._first_match(tests, list(node.table.values()), month)
            case BrokenLine(argument):
                self.variables["argument"] = self.arithmetic.as_column(self.value(argument))
                line = replace(node, argument=(Variable("argument"),))
                return self.arithmetic.as_column(self.value(line.tree))
            case Statistic():
                values = list(map(self.value, entries(node)))
                return self.arithmetic.as_column(self._statistic(node.name, values))
        return self.variables[getattr(node, "name", "")]

    def _cell(self, column: TrainingColumn) -> Expression:
        fill, form = self._fills[column.name], column.format
        may_be_null = self.dialect in LENIENT or not column.has_fill or form.unit == "%"
        if form.is_duration:
            value = duration(self.read(self.columns.text(column, None)), form.unit, self._name)
            text = self._name(f"COALESCE({value}, {self.arithmetic.number(fill).text})")
        else:
            text = self.read(self.columns.number(column, self._number(fill)))
        return Expression(text, _CELL_SPAN._replace(may_be_nan=may_be_null))

    def _date(self, name: str) -> DateParts:
        column = self._schema[name]
        text = self.read(self.columns.text(column, date_text(column.fill)))
        return DateParts(text, column.format, self._name)

    def _is_on(self, column: str, holiday: Holiday) -> str:
        return " AND ".join(
            f"{self._leaf(DatePart(column, part)).text} "
            f"{OPERATORS[comparison].symbol.replace('==', '=')} {value}"
            for part, comparison, value in holiday.tests
        )

    def _first_match(self, tests: list[str], weights: list[float], key: Expression) -> Expression:
        """The weight of the first test that passes, or else 0. It is NULL where `key` is."""
        results = [self.arithmetic.number(weight).text for weight in weights]
        arms = [f"WHEN {test} THEN {result}" for test, result in zip(tests, results, strict=True)]
        text = f"CAST(CASE {' '.join(arms)} WHEN {key.text} IS NOT NULL THEN 0 END AS DOUBLE)"
        span = span_among(0, *weights)._replace(may_be_nan=key.span.may_be_nan)
        return Expression(self._name(text), span)

    def _statistic(self, name: str, values: list[Expression]) -> Expression:
        sql, count = self.arithmetic, len(values)
        if name in ("min", "max"):
            return sql.extreme(name, values)
        if name == "mean":
            return sql.apply("quotient", sql.total(values), sql.number(float(count)))
        if name == "median":
            ranks = sorted({(count - 1) // 2, count // 2})
            return self._statistic("mean", [self._order_statistic(values, rank) for rank in ranks])
        # The others read each value twice.
        values = list(map(sql.as_column, values))
        if name == "slope":
            weights, divisor = slope_contrasts(count)
            products = []
            for k, weight in weights.items():
                rise = sql.apply("sub", values[k], values[-1 - k])
                products.append(sql.apply("mul", rise, sql.number(weight)))
            return sql.apply("quotient", sql.total(products), sql.number(divisor))
        mean = sql.as_column(self._statistic("mean", values))
        deviations = [sql.apply("sub", value, mean) for value in values]
        if name == "avgdev":
            sizes = [sql.apply("abs", deviation) for deviation in deviations]
            return self._statistic("mean", sizes)
        squares = [sql.apply("pow", deviation, sql.number(2.0)) for deviation in deviations]
        variance = self._statistic("mean", squares)
        return sql.apply("sqrt", variance) if name == "std" else variance

    def _order_statistic(self, values: list[Expression], rank: int) -> Expression:
        """The value with `rank` others below it."""
        values = list(map(self.arithmetic.as_column, values))
        names = [self.translate(value.text) for value in values]
        listed, pick = ", ".join(names), f"ORDER BY 1 LIMIT 1 OFFSET {rank}"
        rows = ", ".join(f"({name})" for name in names)
        texts = {
            "duckdb": f"LIST_SORT([{listed}])[{rank + 1}]",
            "postgres": f"(SELECT UNNEST(ARRAY[{listed}]) {pick})",
            "sqlite": f"(SELECT v FROM (SELECT 0 AS v WHERE 0 UNION ALL VALUES {rows}) {pick})",
            "mysql": f"(SELECT {' UNION ALL SELECT '.join(names)} {pick})",
        }
        if self.dialect not in texts:
            raise SymbedError(f"A median across columns is written only for {', '.join(texts)}.")
        span = hull(*(value.span for value in values))
        ranked = Expression(self.read(texts[self.dialect], self._step_after(listed)), span)
        # A NULL would only be sorted to one end, so it needs a guard.
        guard = self.arithmetic.any_null(values)
        return self.arithmetic.case(f"{{{len(values)}}}", [*values, ranked], span, guard)

    def translate(self, text: str) -> str:
        """From DuckDB's dialect to the query's."""
        if self.dialect == "duckdb" or _PART.fullmatch(text):
            return text
        return translate_arithmetic(text, self.dialect)

    def text(self, table: str, outputs: dict[str, str]) -> str:
        """The whole query."""
        numbers = sorted(set(self._steps.values()))
        for count, limits, what in (
            (len(self._parts), _MAX_COLUMNS, "columns"),
            (len(numbers), _MAX_STEPS, "steps"),
        ):
            if count > (limit := limits.get(self.dialect, count)):
                raise SymbedError(
                    f"This query needs {count:,} {what}, and {self.dialect}'s limit is {limit:,}."
                )
        source = f"{self.columns.table(table)} t"
        fence = f" {_FENCES[self.dialect]}" if self.dialect in _FENCES and len(numbers) > 3 else ""
        steps: list[str] = []
        for step in numbers:
            selected = ["t.*"] if steps else []
            for text, name in self._parts.items():
                if self._steps[name] == step:
                    selected.append(f"{text} AS {name}")
            columns = ",\n    ".join(selected)
            steps.append(f"symbed_{step} AS (\n  SELECT\n    {columns}\n  FROM {source}{fence}\n)")
            source = f"symbed_{step} t"
        columns = ",\n  ".join(
            f"{text} AS {self.columns.quoted(name)}" for name, text in outputs.items()
        )
        start = f"WITH {', '.join(steps)}\n" if steps else ""
        return f"{start}SELECT\n  {columns}\nFROM {source}\n"
