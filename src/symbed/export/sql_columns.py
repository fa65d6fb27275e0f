"""How a query reads the user's table. Only these texts hold users' names and levels."""

import re
from collections.abc import Callable

from sqlglot import exp

from symbed.errors import SymbedError
from symbed.export import sql_dialects as dialects
from symbed.files.numerals import MISSING
from symbed.formula.table import by_spelling
from symbed.model.outputs import Label

# These keep text in a column of numbers, or turn it into 0 without an error.
LENIENT = ("sqlite", "mysql")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_$]*")


class Columns:
    """Each text is in the query's own dialect."""

    def __init__(self, dialect: str, in_capitals: bool) -> None:
        self._dialect, self._in_capitals = dialect, in_capitals
        # The two casts, with {} for their argument.
        self._double, self._text = (
            f"CAST({{}} AS {names[dialect]})"
            if dialect in names
            else exp.Cast(this=exp.var("{}"), to=exp.DataType.build(usual)).sql(dialect)
            for names, usual in ((dialects.DOUBLES, "DOUBLE"), (dialects.TEXTS, "TEXT"))
        )
        self._spellings = ", ".join(self.literal(text) for text in MISSING if text.isascii())

    def quoted(self, name: str) -> str:
        if self._dialect == "oracle" and '"' in name:
            raise SymbedError(f"oracle allows no double quote in a name, as in {name!r}.")
        return exp.to_identifier(name, quoted=True).sql(self._dialect)

    def _is_capitalised(self, name: str) -> bool:
        return self._in_capitals and bool(_PLAIN.fullmatch(name))

    def cell(self, name: str) -> str:
        return f"t.{self.quoted(name.upper() if self._is_capitalised(name) else name)}"

    def table(self, name: str) -> str:
        def written(part: str) -> str:
            if not self._is_capitalised(part):
                return self.quoted(
                    part.strip('"') if self._dialect in dialects.CAPITALISING else part
                )
            # Exasol reserves the default name, `data`.
            return self.quoted(part.upper()) if self._dialect == "exasol" else part

        return ".".join(map(written, name.split(".")))

    def literal(self, value: Label) -> str:
        is_transact = self._dialect in dialects.TRANSACT
        if isinstance(value, bool) and self._dialect in dialects.WITHOUT_BOOLEANS:
            return f"CAST({value:d} AS BIT)" if is_transact else f"{value:d}"
        # Without N, a character outside the database's code page becomes a question mark.
        return "N" * (is_transact and isinstance(value, str)) + exp.convert(value).sql(
            self._dialect
        )

    def _trimmed(self, name: str) -> str:
        return f"TRIM({self._text.format(self.cell(name))})"

    def _is_empty(self, name: str, is_numeric: bool) -> str:
        cell = self.cell(name)
        if not is_numeric:
            # In Oracle, an empty text is NULL.
            is_blank = "IS NULL" if self._dialect == "oracle" else "= ''"
            return f"{cell} IS NULL OR {self._trimmed(name)} {is_blank}"
        if self._dialect in LENIENT:
            return f"{cell} IS NULL OR LOWER(TRIM({cell})) IN ({self._spellings})"
        if not (is_nan := dialects.NAN_TESTS.get(self._dialect)):
            return f"{cell} IS NULL"
        double = self._double.format(cell)
        text = self._text.format(double)
        return f"{cell} IS NULL OR {is_nan.format(double=double, text=text)}"

    def number(self, name: str, fill: str) -> str:
        """Text that is neither a number nor a missing cell gives NULL, or the engine's error."""
        cell = self.cell(name)
        test = {
            "sqlite": f"WHEN TRIM({cell}) NOT GLOB '*[^0-9.eE+-]*' THEN",
            "mysql": f"WHEN TRIM({cell}) NOT REGEXP '[^0-9.eE+-]' THEN",
        }.get(self._dialect, "ELSE")
        value = self._double.format(cell)
        return f"CASE WHEN {self._is_empty(name, True)} THEN {fill} {test} {value} END"

    def missing(self, name: str, is_numeric: bool) -> str:
        test = self._is_empty(name, is_numeric)
        return self._double.format(f"CASE WHEN {test} THEN 1 ELSE 0 END")

    def lookup(self, name: str, table: dict[str, float], number: Callable[[float], str]) -> str:
        text, cases = self._trimmed(name), []
        for cell, weights in zip((text, f"LOWER({text})"), by_spelling(table), strict=True):
            cell = dialects.EXACT_TEXT.get(self._dialect, "{}").format(cell)
            arms = [f"WHEN {self.literal(k)} THEN {number(w)}" for k, w in weights.items()]
            cases += [f"CASE {cell} {' '.join(arms)} ELSE 0 END"] if arms else []
        return self._double.format(" + ".join(cases))
