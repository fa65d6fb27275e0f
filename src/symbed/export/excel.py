"""Spreadsheet formulas: a filled copy of each numeric column, and then the outputs."""

import csv
import io
from collections.abc import Sequence
from itertools import groupby

from xlsxwriter.utility import xl_col_to_name

from symbed.errors import SymbedError, listing
from symbed.export.spelling import apply, entries, nesting, slope, spell
from symbed.files.numerals import MISSING
from symbed.files.write import as_inert_text
from symbed.formula.definitions import Softmax, Value
from symbed.formula.digits import to_digits
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import Piece, number_text
from symbed.formula.simplifier import simplify
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import TRUTHS, by_spelling, spellings_of
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Category,
    Column,
    Leaf,
    Lookup,
    Missing,
    Statistic,
    Tree,
)
from symbed.model.model import Fitted
from symbed.model.outputs import Label

# It stands for the row's number, and cannot be in a spreadsheet's text.
ROW = "\0"
_LENGTH, _NESTING, _ARGUMENTS, _TEXT, _COLUMNS = 8192, 64, 255, 255, 16_384
# Errors are found by their kind, and not as text.
_NO_NUMBER = [spelling for spelling in MISSING if spelling.isascii() and spelling[:1] != "#"]
# How many columns a row's check reads, and how far beyond its training range a value may lie.
_MOST_CHECKED, _MARGIN = 40, 0.25
# These act on each cell of a range, where MAX and IF would not.
_CELL_BY_CELL = {"add", "sub", "mul", "quotient", "neg", "pow", "abs", "sin", "cos", "sqrtabs"}
_MILD_POWERS = {"-2", "-1", "-0.5", "0.5", "1.5", "2", "3", "4"}


def export(
    fitted: Fitted, columns: Sequence[str] | None = None, row: int = 2, chances: bool = False
) -> str:
    """Two rows to paste, with tabs between cells: names, and formulas to fill down.

    They go at A1 of a new sheet, with room for the inputs. If `columns` are a sheet's own, from
    column A, they go just to the right of those. `row` is the sheet's first row of data.
    """
    inputs = used_columns(fitted) if columns is None else list(map(str, columns))
    # The names of a sheet's own columns may be spelt in another way.
    names_row = int(row) - 1 if columns is None else 0
    added = guarded(fitted, inputs, added_columns(fitted, inputs, chances), names_row)
    names, formulas = zip(*added, strict=True)
    room = inputs if columns is None else []
    text = io.StringIO()
    # With this dialect's line end, a name that holds a lone CR is quoted too.
    csv.writer(text, "excel-tab").writerow(map(as_inert_text, [*room, *names]))
    cells = [""] * len(room) + [formula.replace(ROW, str(int(row))) for formula in formulas]
    return "\n".join([text.getvalue().removesuffix("\r\n"), "\t".join(cells), ""])


def as_cell(value: Label) -> Label:
    """A spreadsheet keeps 15 digits of a number, so a longer whole number is text."""
    return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value


def used_columns(fitted: Fitted) -> list[str]:
    used = set(fitted.model.columns)
    return [column.name for column in fitted.columns if column.name in used]


def added_columns(fitted: Fitted, inputs: Sequence[str], chances: bool) -> list[tuple[str, str]]:
    """The name and formula of each column that goes to the right of `inputs`."""
    model, sheet = fitted.model, _Sheet(inputs)
    if absent := [name for name in model.columns if name not in sheet.inputs]:
        raise SymbedError(f"The sheet has no column {listing(absent)}.")
    for name, fill in fitted.fills.items():
        cell = _cell(sheet.inputs[name])
        # Other text gives an error, as it does in symbed, and not the fill value.
        formula = f"IF({_is_missing(cell, _NO_NUMBER)},{_number(fill)},{cell}+0)"
        if name in model.floors:
            formula = f"MAX({formula},{_number(model.floors[name])})"
        sheet.filled[name] = sheet.add(f"{name} (filled)", formula)
    for step in model.steps:
        if isinstance(step, Value):
            sheet.variables[step.name] = sheet.add(step.name, sheet.piece(step.tree)[0])
        elif isinstance(step, Softmax):
            places = [sheet.variables[name] for name in step.inputs]
            sheet.variables |= zip(step.names, sheet.add_softmax(step.names, places), strict=True)
        else:
            places = [sheet.add(f"score of {k}", sheet.piece(tree)[0]) for k, tree in step.scores]
            scores = _spans(places)[0]
            labels = ",".join(_literal(as_cell(label)) for label in step.labels)
            sheet.add(step.name, f"CHOOSE(MATCH(MAX({scores}),{scores},0),{labels})")
            if chances:
                sheet.add_softmax(step.chance_names, places)
    return sheet.added


def guarded(
    fitted: Fitted, inputs: Sequence[str], added: list[tuple[str, str]], names_row: int
) -> list[tuple[str, str]]:
    """With a last column, `check`, as formulas read their cells by place and not by name.

    An empty row gets no results, nor does any row under the wrong names. Values far from the
    training range, the only sign of columns pasted without names, get a warning.
    """
    if not fitted.model.columns:
        return added
    places, used = {name: place for place, name in enumerate(inputs)}, set(fitted.model.columns)
    misnamed, strange = [], []
    for column in [column for column in fitted.columns if column.name in used][:_MOST_CHECKED]:
        name, cell = column.name, _cell(places[column.name])
        is_kept = as_inert_text(name) == name == " ".join(name.split()) and len(name) <= 100
        if names_row > 0 and is_kept and name.isprintable():
            above = cell.replace(ROW, f"${names_row}")
            misnamed.append(f"AND(ISTEXT({above}),TRIM({above})<>{_literal(name)})")
        if column.kind == "number" and (margin := _MARGIN * (column.high - column.low)):
            low, high = (
                _number(to_digits(end, 12)) for end in (column.low - margin, column.high + margin)
            )
            strange.append(f"IF(ISNUMBER({cell}),OR({cell}<{low},{cell}>{high}))")
    check = '"ok"'
    for tests, message in (
        (strange, "warning: a value is far outside its training range. Are the columns in order?"),
        (
            misnamed,
            f"no result: the names in row {names_row} have changed, so columns are misplaced",
        ),
        ([f"COUNTA({_cell(0)}:{_cell(len(inputs) - 1)})=0"], "no data"),
    ):
        check = f'IF(OR({",".join(tests)}),"{message}",{check})' if tests else check
    sheet, is_refused = _Sheet(inputs), f'LEFT({_cell(len(inputs) + len(added))},3)="no "'
    for name, formula in added:
        sheet.add(name, f'IF({is_refused},"",{formula[1:]})')
    sheet.add("check", check)
    return sheet.added


class _Sheet:
    def __init__(self, inputs: Sequence[str]) -> None:
        self._start = len(inputs)
        # Each maps a name to its column, from 0.
        self.inputs = {name: place for place, name in enumerate(inputs)}
        self.filled: dict[str, int] = {}
        self.variables: dict[str, int] = {}
        self.added: list[tuple[str, str]] = []

    def add(self, name: str, formula: str) -> int:
        _require(len(formula.replace(ROW, "1000000")) + 1, _LENGTH, f"characters in {name}")
        _require(
            nesting(formula.replace("\\", ""), r"[A-Z]\("), _NESTING, f"nested functions in {name}"
        )
        _require(self._start + len(self.added) + 1, _COLUMNS, "columns")
        self.added.append((name, "=" + formula))
        return self._start + len(self.added) - 1

    def add_softmax(self, names: Sequence[str], places: list[int]) -> list[int]:
        # Less the highest score, no power overflows.
        top = f"MAX({','.join(spans := _spans(places))})"
        total = "+".join(f"SUMPRODUCT(EXP({span}-{top}))" for span in spans)
        total = f"({total})" if len(spans) > 1 else total
        return [
            self.add(name, f"EXP({_cell(place)}-{top})/{total}")
            for name, place in zip(names, places, strict=True)
        ]

    def piece(self, tree: Tree) -> Piece:
        return spell(tree, self._leaf, _combine, _number)

    def _leaf(self, node: Leaf) -> str:
        match node:
            case Column(name):
                return _cell(self.filled[name])
            case Category(column, level):
                return _indicator(_cell(self.inputs[column]), level)
            case Missing(column):
                spellings = _NO_NUMBER if column in self.filled else [""]
                return f"IF({_is_missing(_cell(self.inputs[column]), spellings)},1,0)"
            case Lookup(column):
                return _lookup(_cell(self.inputs[column]), node.table)
            case Statistic():
                return self._statistic(node)
        return _cell(self.variables[getattr(node, "name", "")])

    def _statistic(self, node: Statistic) -> str:
        # A member that is looked up has no filled cell.
        places = [] if node.forms else [self.filled[name] for name in node.members]
        arguments = _spans(places) if places else []
        is_simple = all(
            part.name in _CELL_BY_CELL for part in node.inner if isinstance(part, Operator)
        )
        if (
            len(arguments) == 1
            and len(places) > 4
            and is_simple
            and (node.inner or node.name == "slope")
        ):
            return _over_range(node, places)
        if node.inner or node.forms or node.name == "slope":
            pieces = [self.piece(simplify(entry)) for entry in entries(node)]
            if node.name == "slope":
                return slope(pieces, _number)
            arguments = [text for text, _ in pieces]
        _require(len(arguments), _ARGUMENTS, "arguments of one function")
        return f"{STATISTICS[node.name].excel}({','.join(arguments)})"


def _is_missing(cell: str, spellings: Sequence[str]) -> str:
    listed = _literal(f"|{'|'.join(spellings)}|")
    return f'IF(ISERROR({cell}),TRUE,ISNUMBER(FIND("|"&LOWER(TRIM({cell}))&"|",{listed})))'


def _lookup(cell: str, table: dict[str, float]) -> str:
    """One array of the levels that an array can hold and match, and a test for each other one."""
    odd = [level for level in table if level in TRUTHS or "  " in level or not level.isprintable()]
    parts = [f"{_indicator(cell, level)}*({_number(table[level])})" for level in odd]
    if exact := by_spelling({level: w for level, w in table.items() if level not in odd})[0]:
        levels, weights = ",".join(map(_literal, exact)), ",".join(map(_number, exact.values()))
        parts.append(f"IFERROR(SUMPRODUCT(EXACT(TRIM({cell}),{{{levels}}})*{{{weights}}}),0)")
    return f"({'+'.join(parts)})"


def _indicator(cell: str, level: str) -> str:
    # TRIM also closes up the spaces inside a text.
    text = cell if "  " in level else f"TRIM({cell})"
    text = f"LOWER({text})" if level in TRUTHS else text
    tests = [f"EXACT({text},{_literal(spelling)})" for spelling in spellings_of(level)]
    test = f"OR({','.join(tests)})" if len(tests) > 1 else tests[0]
    if level in TRUTHS:
        test = f"IF(ISLOGICAL({cell}),{cell}={level.upper()},{test})"
    return f"IFERROR(IF({test},1,0),0)"


def _over_range(node: Statistic, places: list[int]) -> str:
    """SUMPRODUCT computes with whole ranges, in every version of Excel."""
    summed = places[PREVIOUS in node.inner :]
    members = _spans(summed)[0]
    position = f"(COLUMN({members})-COLUMN({_cell(places[0])})+1)"
    leaves: dict[Leaf, str] = {
        MEMBER: members,
        POSITION: position,
        PREVIOUS: _spans(places[:-1])[0],
    }
    each = spell(node.inner or (MEMBER,), leaves.__getitem__, _combine_ranges, _number)[0]
    if not {MEMBER, POSITION, PREVIOUS} & set(node.inner or (MEMBER,)):
        each = f"0*{members}+({each})"
    if node.name != "slope":
        return f"SUMPRODUCT({STATISTICS[node.name].excel}({each}))"
    middle, count = len(places) - (len(summed) - 1) / 2, len(summed)
    length = _number(count * (count**2 - 1) / 12)
    return f"(SUMPRODUCT(({each})*({position}-{_number(middle)}))/{length})"


def _combine(operator: Operator, arguments: list[Piece]) -> Piece:
    if operator.name == "pow" and arguments[1][0] in ("2", "3", "4"):
        return f"POWER({arguments[0][0]},{arguments[1][0]})", Binding.ATOM
    piece = apply("excel", operator, arguments)
    _require(len(piece[0]), _LENGTH, "characters or more in one formula")
    return piece


def _combine_ranges(operator: Operator, arguments: list[Piece]) -> Piece:
    """A power's guards are arithmetic here, as Excel's IF takes only one cell of a range."""
    if operator.name != "pow":
        return _combine(operator, arguments)
    (base, _), (exponent, _) = arguments
    if exponent in _MILD_POWERS:
        return f"POWER({base},{exponent})", Binding.ATOM
    # Excel gives an error for 0^0, and LibreOffice for a result that underflows.
    is_seen = f"(LN(ABS({base})+({base}=0))*({exponent})>=-708)"
    text = f"({is_seen}*POWER({base}+({base}=0)*({exponent}=0),({exponent})*{is_seen}))"
    _require(len(text), _LENGTH, "characters or more in one formula")
    return text, Binding.ATOM


def _cell(place: int) -> str:
    return xl_col_to_name(place) + ROW


def _spans(places: list[int]) -> list[str]:
    """Adjacent cells as ranges."""
    runs = [
        [place for _, place in run] for _, run in groupby(enumerate(places), lambda p: p[1] - p[0])
    ]
    return [_cell(run[0]) + (f":{_cell(run[-1])}" if len(run) > 1 else "") for run in runs]


def _number(value: float) -> str:
    return number_text(value).upper()


def _literal(value: Label) -> str:
    if not isinstance(value, str):
        return str(value).upper()
    _require(len(value), _TEXT, "characters of text in a formula")
    # A tab or a line break would end the pasted cell.
    parts = [
        "&".join(f"CHAR({ord(c)})" for c in run)
        if is_control
        else '"' + "".join(run).replace('"', '""') + '"'
        for is_control, run in groupby(value, lambda character: character < " ")
    ]
    return "&".join(parts) or '""'


def _require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise SymbedError(
            f"This model needs {count:,} {what}, and Excel's limit is {limit:,}. "
            "Choose a smaller model or another format."
        )
