"""One query. Its steps read the columns, name shared or deep parts, and give the outputs."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import sqlglot

from symbed.errors import SymbedError, listing, notes
from symbed.export.spelling import entries
from symbed.export.sql_arithmetic import Arithmetic, Value
from symbed.export.sql_columns import LENIENT, Columns
from symbed.export.sql_dialects import CAPITALISING, translated
from symbed.export.sql_times import DateParts, duration
from symbed.formula.calendar import RANGES, Holiday, date_text
from symbed.formula.definitions import Softmax
from symbed.formula.operators import OPERATORS, Operator
from symbed.formula.spans import Span, either, span_among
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
from symbed.tables.training import LARGEST_VALUE

TESTED = {"duckdb": "DuckDB", "sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL"}
_ALIASES = {"postgresql": "postgres", "mariadb": "mysql"}
# sqlglot also writes these, which are other languages.
_NOT_SQL = ("prql", "tableau", "dax")
_MAX_COLUMNS = {"postgres": 1664, "sqlite": 2000}
_MAX_STEPS = {"mysql": 60}
# These engines write a named part out again at each use, unless a step ends like this.
_FENCES = {"postgres": "OFFSET 0", "sqlite": "LIMIT -1 OFFSET 0", "mysql": f"LIMIT {2**64 - 1}"}
_PART = re.compile(r"\bv[0-9]+\b")
# A cell that is nearer 0 than 1e-100 is not guarded against.
_CELL = Span(-LARGEST_VALUE, LARGEST_VALUE, 1e-116)


def export(
    fitted: Fitted,
    table: str = "data",
    dialect: str = "duckdb",
    keep: Sequence[str] = (),
    chances: bool = False,
) -> str:
    """`table` may be `schema.name`. The columns in `keep` are passed through, such as a key."""
    model, dialect = fitted.model, _known(dialect)
    query = _Query(dialect, fitted, _are_capitals(dialect, table, fitted))
    kept = [keep] if isinstance(keep, str) else keep
    _require_distinct(query.dialect, [*model.columns, *kept], [c.name for c in fitted.columns])
    copies = {name: query.read(query.columns.cell(name)) for name in kept}
    outputs: dict[str, str] = {}
    read = {node for step in model.steps for tree in step.trees for node in tree}
    for place, step in enumerate(model.results if model.has_rules else model.steps):
        if model.has_rules:
            outputs[CLUSTER] = _rules(query, model)
        elif isinstance(step, Choice):
            outputs |= _choice(query, step, chances)
        elif isinstance(step, Softmax):
            shares = _softmax(query, [query.variables[name] for name in step.inputs])
            query.variables |= zip(step.names, map(query.math.named, shares), strict=True)
        else:
            value = query.value(step.tree)
            value = query.math.named(value) if Variable(step.name) in read else value
            query.variables[step.name] = value
            if place >= len(model.named):
                outputs[step.name] = query.output(value)
    # Most engines take `Low` for `low`.
    taken = {name.lower() for name in outputs}
    renamed = {
        f"{name} (input)" if name.lower() in taken else name: v for name, v in copies.items()
    }
    return query.text(table, renamed | outputs)


def _known(dialect: str) -> str:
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


def _are_capitals(dialect: str, table: str, fitted: Fitted) -> bool:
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


def _choice(query: "_Query", choice: Choice, chances: bool) -> dict[str, str]:
    scores = [query.math.named(query.value(tree)) for tree in choice.trees]
    # PostgreSQL would take a softmax of bare constants in decimals.
    scores = [
        score._replace(text=f"CAST({score.text} AS DOUBLE)")
        if score.span.low == score.span.high
        else score
        for score in scores
    ]
    top = query.math.named(query.math.extreme("max", scores))
    labels = map(query.columns.literal, choice.labels)
    arms = [f"WHEN {query.written(s.text)} THEN {k}" for s, k in zip(scores, labels, strict=True)]
    outputs = {choice.name: f"CASE {query.written(top.text)} {' '.join(arms)} END"}
    if chances:
        outputs |= zip(choice.chance_names, map(query.output, _softmax(query, scores)), strict=True)
    return outputs


def _rules(query: "_Query", model: Model) -> str:
    """The rules cover every row, so the last needs no test."""
    assert model.choice

    def leaf(node: Leaf) -> tuple[str, str]:
        """Its value, and the test that it is 1."""
        text = query.value((node,)).text
        return text, f"{text} = 1"

    def apply(operator: Operator, parts: list[tuple[str, str]]) -> tuple[str, str]:
        """A difference is a part of a sum score, or else the opposite of a level: `1 - level`."""
        (left, first), (right, second) = parts
        text = f"{left} {operator.symbol} {right}"
        return text, {"mul": f"{first} AND {second}", "sub": f"{right} = 0"}.get(
            operator.name, text
        )

    *labels, last = map(query.columns.literal, model.choice.labels)
    tests = (query.written(fold(step.trees[0], leaf, apply)[1]) for step in model.named)
    arms = "".join(
        f"\n    WHEN {test} THEN {label}" for label, test in zip(labels, tests, strict=False)
    )
    return f"CASE{arms}\n    ELSE {last}\n  END" if arms else last


def _softmax(query: "_Query", scores: list[Value]) -> list[Value]:
    math = query.math
    top = math.named(math.extreme("max", scores))
    # Less the highest score, no power overflows, and their sum is at least 1.
    gaps = [math.apply("sub", score, top) for score in scores]
    gaps = [gap._replace(span=gap.span._replace(high=0.0)) for gap in gaps]
    odds = [math.named(math.apply("exp", gap)) for gap in gaps]
    total = math.named(math.total(odds))
    total = total._replace(span=total.span._replace(low=1.0))
    return [math.apply("quotient", part, total) for part in odds]


class _Query:
    def __init__(self, dialect: str, fitted: Fitted, in_capitals: bool) -> None:
        self.dialect, self._fills, self._floors = dialect, fitted.fills, fitted.model.floors
        self.math, self.columns = Arithmetic(dialect, self._name), Columns(dialect, in_capitals)
        self.variables: dict[str, Value] = {}
        self._schema = fitted.by_name
        # The name of each part by its text in the dialect, and the step that gives each name.
        self._parts: dict[str, str] = {}
        self._steps: dict[str, int] = {}

    def read(self, text: str, step: int = 0) -> str:
        """The name of a part that is already in the dialect."""
        name = self._parts.setdefault(text, f"v{len(self._parts) + 1}")
        self._steps.setdefault(name, step)
        return name

    def _after(self, text: str) -> int:
        return 1 + max((self._steps[used] for used in _PART.findall(text)), default=0)

    def _name(self, text: str) -> str:
        return self.read(self.written(text), self._after(text))

    def output(self, value: Value) -> str:
        return self.written(self.math.output(value))

    def value(self, tree: Tree) -> Value:
        return fold(tree, self._leaf, lambda op, values: self.math.apply(op.name, *values))

    def _number(self, value: float) -> str:
        text = "NULL" if math.isnan(value) else self.math.number(value).text
        return text if self.dialect in TESTED else self.written(text)

    def _leaf(self, node: Leaf) -> Value:
        match node:
            case Constant(value):
                return self.math.number(value)
            case Column(name):
                cell = self._cell(self._schema[name])
                if name not in self._floors:
                    return cell
                floor = self.math.number(self._floors[name])
                return self.math.named(self.math.apply("max", cell, floor))
            case Missing(column):
                return Value(
                    self.read(self.columns.missing(self._schema[column])), span_among(0, 1)
                )
            case Lookup() if node.default:
                return self.value(node.tree)
            case Category(column) | Lookup(column):
                text = self.columns.lookup(self._schema[column], node.table, self._number)
                return Value(self.read(text), span_among(0, *node.table.values()))
            case DatePart(column, part, origin):
                return Value(self._date(column).part(part, origin), Span(*RANGES[part], 1.0, True))
            case NumberLookup(argument):
                key = self.math.named(self._leaf(argument))
                tests = [f"{key.text} = {self.math.number(level).text}" for level in node.levels]
                return self._first_match(tests, list(node.table.values()), key)
            case HolidayLookup(column):
                tests = [self._is_on(column, holiday) for holiday in node.holidays]
                month = self._leaf(DatePart(column, "month"))
                return self._first_match(tests, list(node.table.values()), month)
            case BrokenLine(argument):
                self.variables["argument"] = self.math.named(self.value(argument))
                line = replace(node, argument=(Variable("argument"),))
                return self.math.named(self.value(line.tree))
            case Statistic():
                values = list(map(self.value, entries(node)))
                return self.math.named(self._statistic(node.name, values))
        return self.variables[getattr(node, "name", "")]

    def _cell(self, column: TrainingColumn) -> Value:
        fill, form = self._fills[column.name], column.format
        may_be_null = self.dialect in LENIENT or not column.has_fill or form.unit == "%"
        if form.is_duration:
            value = duration(self.read(self.columns.text(column, None)), form.unit, self._name)
            text = self._name(f"COALESCE({value}, {self.math.number(fill).text})")
        else:
            text = self.read(self.columns.number(column, self._number(fill)))
        return Value(text, _CELL._replace(may_be_nan=may_be_null))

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

    def _first_match(self, tests: list[str], weights: list[float], key: Value) -> Value:
        arms = [
            f"WHEN {t} THEN {self.math.number(w).text}" for t, w in zip(tests, weights, strict=True)
        ]
        text = f"CAST(CASE {' '.join(arms)} WHEN {key.text} IS NOT NULL THEN 0 END AS DOUBLE)"
        span = span_among(0, *weights)._replace(may_be_nan=key.span.may_be_nan)
        return Value(self._name(text), span)

    def _statistic(self, name: str, values: list[Value]) -> Value:
        math, count = self.math, len(values)
        if name in ("min", "max"):
            return math.extreme(name, values)
        if name == "mean":
            return math.apply("quotient", math.total(values), math.number(float(count)))
        if name == "median":
            places = sorted({(count - 1) // 2, count // 2})
            return self._statistic("mean", [self._ranked(values, place) for place in places])
        values = list(map(math.named, values))
        if name == "slope":
            steps = [k - (count - 1) / 2 for k in range(count)]
            rises = [
                math.apply(
                    "mul", math.apply("sub", values[k], values[-1 - k]), math.number(steps[k])
                )
                for k in range(count // 2, count)
            ]
            length = math.number(sum(step**2 for step in steps) or 1.0)
            return math.apply("quotient", math.total(rises), length)
        centre = math.named(self._statistic("mean", values))
        gaps = [math.apply("sub", value, centre) for value in values]
        if name == "avgdev":
            return self._statistic("mean", [math.apply("abs", gap) for gap in gaps])
        spread = self._statistic("mean", [math.apply("pow", g, math.number(2.0)) for g in gaps])
        return math.apply("sqrt", spread) if name == "std" else spread

    def _ranked(self, values: list[Value], place: int) -> Value:
        """The value with `place` others below it."""
        values = list(map(self.math.named, values))
        names = [self.written(value.text) for value in values]
        listed, pick = ", ".join(names), f"ORDER BY 1 LIMIT 1 OFFSET {place}"
        rows = ", ".join(f"({name})" for name in names)
        texts = {
            "duckdb": f"LIST_SORT([{listed}])[{place + 1}]",
            "postgres": f"(SELECT UNNEST(ARRAY[{listed}]) {pick})",
            "sqlite": f"(SELECT v FROM (SELECT 0 AS v WHERE 0 UNION ALL VALUES {rows}) {pick})",
            "mysql": f"(SELECT {' UNION ALL SELECT '.join(names)} {pick})",
        }
        if self.dialect not in texts:
            raise SymbedError(f"A median across columns is written only for {', '.join(texts)}.")
        span = either(*(value.span for value in values))
        ranked = Value(self.read(texts[self.dialect], self._after(listed)), span)
        # Each NULL would only be sorted to one end.
        last = f"{{{len(values)}}}"
        return self.math.case(last, [*values, ranked], span, self.math.any_null(values))

    def written(self, text: str) -> str:
        """From DuckDB's dialect to the query's."""
        if self.dialect == "duckdb" or _PART.fullmatch(text):
            return text
        return translated(text, self.dialect)

    def text(self, table: str, outputs: dict[str, str]) -> str:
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
            named = [f"{text} AS {v}" for text, v in self._parts.items() if self._steps[v] == step]
            columns = ",\n    ".join(["t.*"] * bool(steps) + named)
            steps.append(f"symbed_{step} AS (\n  SELECT\n    {columns}\n  FROM {source}{fence}\n)")
            source = f"symbed_{step} t"
        columns = ",\n  ".join(
            f"{text} AS {self.columns.quoted(name)}" for name, text in outputs.items()
        )
        start = f"WITH {', '.join(steps)}\n" if steps else ""
        return f"{start}SELECT\n  {columns}\nFROM {source}\n"
