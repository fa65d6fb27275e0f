"""How a query reads the user's table. Only these texts hold users' names and levels."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from sqlglot import exp

from symbed.errors import SymbedError
from symbed.export import sql_dialects as dialects
from symbed.export.cells import BELOW, has_amounts, largest_bare_share, missing_texts, replacements
from symbed.model.columns import PLAIN, TrainingColumn
from symbed.model.outputs import Label

# These keep text in a column of numbers, or turn it into 0 without an error.
LENIENT = ("sqlite", "mysql")
# Beyond this, levels that share a weight are listed together, which engines look up by a hash.
_MOST_ARMS = 50
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_$]*")


# A report writes the same names and levels for every model of its Pareto front.
@lru_cache(4096)
def _identifier(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


@lru_cache(4096, typed=True)
def _literal(value: Label, dialect: str) -> str:
    return exp.convert(value).sql(dialect)


def _cast_template(kind: str, overrides: dict[str, str], dialect: str) -> str:
    """A cast with {} for its argument, to the type that sqlglot picks unless that is overridden."""
    if dialect in overrides:
        return f"CAST({{}} AS {overrides[dialect]})"
    return exp.Cast(this=exp.var("{}"), to=exp.DataType.build(kind)).sql(dialect)


class Columns:
    """Writes the expressions that read a cell, each in the query's own dialect."""

    def __init__(self, dialect: str, in_capitals: bool) -> None:
        self._dialect, self._in_capitals = dialect, in_capitals
        self._double = _cast_template("DOUBLE", dialects.DOUBLES, dialect)
        self._text = _cast_template("TEXT", dialects.TEXTS, dialect)

    def quoted(self, name: str) -> str:
        if self._dialect == "oracle" and '"' in name:
            raise SymbedError(f"oracle allows no double quote in a name, as in {name!r}.")
        return _identifier(name, self._dialect)

    def _is_capitalised(self, name: str) -> bool:
        return self._in_capitals and bool(_PLAIN_NAME.fullmatch(name))

    def cell(self, name: str) -> str:
        return f"t.{self.quoted(name.upper() if self._is_capitalised(name) else name)}"

    def table(self, name: str) -> str:
        return ".".join(map(self._table_part, name.split(".")))

    def _table_part(self, part: str) -> str:
        if self._is_capitalised(part):
            # Exasol reserves the default name, `data`.
            return self.quoted(part.upper()) if self._dialect == "exasol" else part
        return self.quoted(part.strip('"') if self._dialect in dialects.CAPITALISING else part)

    def literal(self, value: Label) -> str:
        is_transact = self._dialect in dialects.TRANSACT
        if isinstance(value, bool) and self._dialect in dialects.WITHOUT_BOOLEANS:
            return f"CAST({value:d} AS BIT)" if is_transact else f"{value:d}"
        # Without N, a character outside the database's code page becomes a question mark.
        prefix = "N" if is_transact and isinstance(value, str) else ""
        return prefix + _literal(value, self._dialect)

    def _trimmed(self, name: str) -> str:
        return f"TRIM({self._text.format(self.cell(name))})"

    def _listed(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.literal, texts))

    def _empty_tests(self, column: TrainingColumn) -> list[str]:
        """The tests for a missing cell, in order: a later one could fail on such a cell."""
        cell, text, form = self.cell(column.name), self._trimmed(column.name), column.format
        if column.levels or not column.is_usable:
            # In Oracle, an empty text is NULL.
            is_blank = "IS NULL" if self._dialect == "oracle" else "= ''"
            codes = [f"LOWER({text}) IN ({self._listed(form.missing)})"] if form.missing else []
            return [f"{cell} IS NULL OR {text} {is_blank}", *codes]
        spellings = self._listed(missing_texts(form))
        if column.kind == "date" or form != PLAIN:
            tests = [f"{cell} IS NULL OR LOWER({text}) IN ({spellings})"]
            if form.missing_numbers and column.kind == "number" and not form.is_duration:
                value = self._double.format(self._numeral(column))
                tests.append(f"{value} IN ({', '.join(map(repr, form.missing_numbers))})")
            return tests
        if self._dialect in LENIENT:
            return [f"{cell} IS NULL OR LOWER(TRIM({cell})) IN ({spellings})"]
        if not (is_nan := dialects.NAN_TESTS.get(self._dialect)):
            return [f"{cell} IS NULL"]
        double = self._double.format(cell)
        return [f"{cell} IS NULL OR {is_nan.format(double=double, text=self._text.format(double))}"]

    def _if_empty(self, column: TrainingColumn, result: str) -> str:
        return " ".join(f"WHEN {test} THEN {result}" for test in self._empty_tests(column))

    def _contains(self, column: TrainingColumn, part: str) -> str:
        text = self._trimmed(column.name)
        return f"REPLACE({text}, {self.literal(part)}, '') <> {text}"

    def _numeral(self, column: TrainingColumn) -> str:
        """The cell, without any unit."""
        if not has_amounts(form := column.format):
            return self.cell(column.name)
        text = f"REPLACE({self._trimmed(column.name)}, ',', '')"
        if form.decimal == ",":
            is_written = " OR ".join(
                self._contains(column, part) for part in (",", form.unit) if part
            )
            swapped = f"REPLACE(REPLACE({self._trimmed(column.name)}, '.', ''), ',', '.')"
            text = f"CASE WHEN {is_written} THEN {swapped} ELSE {text} END"
        for old, new in replacements(form):
            text = f"REPLACE({text}, {self.literal(old)}, {self.literal(new)})"
        return text

    def number(self, column: TrainingColumn, fill: str) -> str:
        """A cell's number, or `fill`. Any other text gives NULL, or the engine's error."""
        numeral, arms = self._numeral(column), self._if_empty(column, fill)
        value = self._double.format(numeral)
        if column.format.unit == "%":
            is_large = f"ABS({value}) > {largest_bare_share(column)!r}"
            arms += f" WHEN {is_large} AND NOT ({self._contains(column, '%')}) THEN NULL"
        if column.format.has_limits:
            is_below = " OR ".join(self._contains(column, sign) for sign in BELOW)
            value += f" / CASE WHEN {is_below} THEN 2 ELSE 1 END"
        test = {
            "sqlite": f"WHEN TRIM({numeral}) NOT GLOB '*[^0-9.eE+-]*' THEN",
            "mysql": f"WHEN TRIM({numeral}) NOT REGEXP '[^0-9.eE+-]' THEN",
        }.get(self._dialect, "ELSE")
        return f"CASE {arms} {test} {value} END"

    def text(self, column: TrainingColumn, fill: str | None) -> str:
        """The text of a date or a duration, trimmed and in lower case."""
        cell = self.cell(column.name)
        text = dialects.ISO_TEXTS.get(self._dialect, self._text).format(cell)
        arms = self._if_empty(column, "NULL" if fill is None else self.literal(fill))
        return f"CASE {arms} ELSE LOWER(TRIM({text})) END"

    def missing(self, column: TrainingColumn) -> str:
        return self._double.format(f"CASE {self._if_empty(column, '1')} ELSE 0 END")

    def lookup(
        self, column: TrainingColumn, table: dict[str, float], number: Callable[[float], str]
    ) -> str:
        text, cases = self._trimmed(column.name), []
        maps = column.format.by_spelling(table)
        for cell, weights in zip((text, f"LOWER({text})"), maps, strict=True):
            cell = dialects.EXACT_TEXT.get(self._dialect, "{}").format(cell)
            if len(weights) > _MOST_ARMS:
                by_weight = defaultdict(list)
                for level, weight in weights.items():
                    by_weight[weight].append(level)
                arms = [
                    f"WHEN {cell} IN ({self._listed(levels)}) THEN {number(weight)}"
                    for weight, levels in by_weight.items()
                ]
                cases.append(f"CASE {' '.join(arms)} ELSE 0 END")
            elif weights:
                arms = [f"WHEN {self.literal(k)} THEN {number(w)}" for k, w in weights.items()]
                cases.append(f"CASE {cell} {' '.join(arms)} ELSE 0 END")
        return self._double.format(" + ".join(cases))
