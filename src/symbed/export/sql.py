"""One query. Its steps fill the columns, name shared or deep parts, and give the outputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from symbed.errors import SymbedError
from symbed.export.spelling import apply, entries, nesting, slope, spell, total
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import Piece, printed
from symbed.formula.simplifier import simplify
from symbed.formula.table import TRUTHS, spellings_of
from symbed.formula.tree import Category, Column, Leaf, Statistic, Tree
from symbed.model.model import Fitted, Label

_BASE = "duckdb"
# SQLite's parser has a stack of 100, and its functions take 127 arguments.
_MAX_NESTING, _MAX_ARGUMENTS = 8, 100
_MAX_COLUMNS = {"postgres": 1664, "sqlite": 2000}
_PART = re.compile(r"\bv[0-9]+\b")
_MEDIANS = {
    "duckdb": "LIST_AGGREGATE([{listed}], 'median')",
    "postgres": "(SELECT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY v) "
    "FROM UNNEST(ARRAY[{listed}]) AS m(v))",
    "sqlite": "(SELECT AVG(v) FROM (SELECT v FROM (SELECT 0 AS v WHERE 0 UNION ALL VALUES {rows}) "
    "ORDER BY 1 LIMIT {count} OFFSET {skip}))",
}


def export(
    fitted: Fitted, table: str = "data", dialect: str = "duckdb", keep: Sequence[str] = ()
) -> str:
    """`table` may be `schema.name`. The columns in `keep` are passed through, such as a key."""
    dialect = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    known = sorted(name.value for name in sqlglot.Dialects if name.value)
    if dialect not in known:
        raise SymbedError(f"There is no SQL dialect {dialect!r}. Choose from {', '.join(known)}.")
    model, query = fitted.model, _Query(dialect, fitted.fills)
    kept = [keep] if isinstance(keep, str) else keep
    outputs = {name: query.name(f"t.{_quoted(name)}") for name in kept}
    for name, tree in zip(model.feature_names, model.features, strict=True):
        feature = (
            f"CAST({query.piece(tree)[0]} AS DOUBLE)" if not model.columns else query.piece(tree)[0]
        )
        outputs[name] = query.variables[name] = query.name(feature) if model.head else feature
    if (head := model.head) and head.classes:
        scores = [query.name(f"CAST({query.piece(tree)[0]} AS DOUBLE)") for tree in head.trees]
        cases = [f"WHEN {s} THEN {_literal(c)}" for s, c in zip(scores, head.classes, strict=True)]
        outputs["prediction"] = f"CASE {_extreme('GREATEST', scores)} {' '.join(cases)} END"
    elif head:
        outputs["prediction"] = query.piece(head.trees[0])[0]
    return query.text(".".join(map(_quoted, table.split("."))), outputs)


@dataclass
class _Query:
    dialect: str
    fills: dict[str, float]
    variables: dict[str, str] = field(default_factory=dict)
    # The name of each part by its text, and the step in which each name is given.
    parts: dict[str, str] = field(default_factory=dict)
    steps: dict[str, int] = field(default_factory=dict)

    def name(self, text: str, reads_table: bool = False) -> str:
        if text in self.steps:
            return text
        if text not in self.parts:
            name = self.parts[text] = f"v{len(self.parts) + 1}"
            reads_table |= text.startswith("t.")
            uses = [] if reads_table else [self.steps[used] for used in _PART.findall(text)]
            self.steps[name] = 0 if reads_table else 1 + max(uses, default=0)
        return self.parts[text]

    def piece(self, tree: Tree) -> Piece:
        return spell(simplify(tree), self._leaf, self._combine, self._number)

    def _number(self, value: float) -> str:
        text = repr(value)
        # DuckDB reads a number without an exponent as a decimal, whose digits are limited.
        return text + "e0" if self.dialect == _BASE and "e" not in text and len(text) > 12 else text

    def _combine(self, operator: Operator, arguments: list[Piece]) -> Piece:
        texts = [text for text, _ in arguments]
        template = operator.spelling.sql if operator.spelling else ""
        if operator.name == "pow" and texts[1] in ("2.0", "3.0", "4.0"):
            return self._shallow((f"POWER({texts[0]}, {texts[1]})", Binding.ATOM))
        if operator.name == "quotient" and not re.fullmatch(r"[0-9.]*[1-9][0-9.]*", texts[1]):
            return self._shallow(
                printed(operator, [arguments[0], (f"NULLIF({texts[1]}, 0)", Binding.ATOM)])
            )
        for place, text in enumerate(texts):
            # An argument that is written twice is named, or nesting would double the text.
            if template.count(f"{{{place}}}") > 1:
                own = text if _PART.search(text) else f"CAST({text} AS DOUBLE)"
                arguments[place] = self.name(own), Binding.ATOM
        return self._shallow(apply("sql", operator, arguments))

    def _shallow(self, piece: Piece) -> Piece:
        is_deep = nesting(piece[0]) > _MAX_NESTING or piece[0].count("CASE") > 3
        return (self.name(piece[0]), Binding.ATOM) if is_deep else piece

    def _leaf(self, node: Leaf) -> str:
        match node:
            case Column(name):
                value = f"CAST(t.{_quoted(name)} AS DOUBLE)"
                if self.dialect in ("duckdb", "postgres"):
                    value = f"NULLIF({value}, CAST('NaN' AS DOUBLE))"
                return self.name(f"COALESCE({value}, {self._number(self.fills[name])})", True)
            case Category(column, level):
                text = f"TRIM(CAST(t.{_quoted(column)} AS TEXT))"
                text = f"LOWER({text})" if level in TRUTHS else text
                test = f"{text} IN ({', '.join(map(_literal, spellings_of(level)))})"
                return self.name(f"CAST(CASE WHEN {test} THEN 1 ELSE 0 END AS DOUBLE)", True)
            case Statistic():
                return self.name(self._statistic(node.name, list(map(self.piece, entries(node)))))
        return self.variables[getattr(node, "name", "")]

    def _statistic(self, name: str, pieces: list[Piece]) -> str:
        texts, count = [text for text, _ in pieces], len(pieces)
        if name in ("min", "max"):
            return _extreme("LEAST" if name == "min" else "GREATEST", texts)
        if name == "slope":
            return slope(pieces)
        if name == "median":
            if self.dialect not in _MEDIANS:
                raise SymbedError(
                    f"A median across columns can be written only for {', '.join(_MEDIANS)}."
                )
            return "median " + ", ".join(
                text if _PART.fullmatch(text) else self.name(f"CAST({text} AS DOUBLE)")
                for text in texts
            )
        mean = f"CAST({total(pieces)} AS DOUBLE) / {count}"
        if name == "mean":
            return mean
        form, centre = "ABS({} - {})" if name == "avgdev" else "POWER({} - {}, 2)", self.name(mean)
        spread = f"{total([(form.format(text, centre), Binding.ATOM) for text in texts])} / {count}"
        return f"SQRT({spread})" if name == "std" else spread

    def _in_dialect(self, text: str) -> str:
        if text.startswith("median "):
            names = text.removeprefix("median ").split(", ")
            return _MEDIANS[self.dialect].format(
                listed=", ".join(names),
                rows=", ".join(f"({name})" for name in names),
                count=2 - len(names) % 2,
                skip=(len(names) - 1) // 2,
            )
        try:
            parsed = sqlglot.parse_one(text, read=_BASE)
            for extreme in parsed.find_all(exp.Greatest, exp.Least):
                # Dialects differ on NULL here, but only an undefined result would hold one.
                extreme.set(
                    "ignore_nulls",
                    sqlglot.Dialect.get_or_raise(self.dialect).LEAST_GREATEST_IGNORES_NULLS,
                )
            for division in parsed.find_all(exp.Div):
                # Every operand is a double and every denominator is guarded already.
                division.set("typed", sqlglot.Dialect.get_or_raise(self.dialect).TYPED_DIVISION)
            return parsed.sql(self.dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise SymbedError(f"This model cannot be written for {self.dialect}: {error}") from None

    def text(self, table: str, outputs: dict[str, str]) -> str:
        if len(self.parts) > (limit := _MAX_COLUMNS.get(self.dialect, len(self.parts))):
            raise SymbedError(
                f"This query needs {len(self.parts):,} columns, and {self.dialect}'s limit is "
                f"{limit:,}."
            )
        source = f"{exp.to_table(table, dialect=_BASE).sql(self.dialect)} t"
        steps: list[str] = []
        for step in sorted(set(self.steps.values())):
            named = [
                f"{self._in_dialect(text)} AS {name}"
                for text, name in self.parts.items()
                if self.steps[name] == step
            ]
            columns = ",\n    ".join(["t.*"] * bool(steps) + named)
            steps.append(f"symbed_{step} AS (\n  SELECT\n    {columns}\n  FROM {source}\n)")
            source = f"symbed_{step} t"
        columns = ",\n  ".join(
            f"{self._in_dialect(text)} AS {self._in_dialect(_quoted(name))}"
            for name, text in outputs.items()
        )
        start = f"WITH {', '.join(steps)}\n" if steps else ""
        return f"{start}SELECT\n  {columns}\nFROM {source}\n"


def _extreme(function: str, texts: list[str]) -> str:
    if len(texts) > _MAX_ARGUMENTS:
        groups = range(0, len(texts), _MAX_ARGUMENTS)
        return _extreme(
            function, [_extreme(function, texts[n : n + _MAX_ARGUMENTS]) for n in groups]
        )
    return f"{function}({', '.join(texts)})" if len(texts) > 1 else texts[0]


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(_BASE)


def _literal(value: Label) -> str:
    return exp.convert(value).sql(_BASE)
