"""Spreadsheet formulas: a filled copy of each numeric column, and then the outputs."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import accumulate, groupby

from xlsxwriter.utility import xl_col_to_name

from symbed.errors import SymbedError, listing
from symbed.export import excel_cells as cells
from symbed.export.excel_cells import literal, number, require
from symbed.export.spelling import apply, entries, nesting, slope, spell
from symbed.files.write import as_inert_text
from symbed.formula.definitions import Softmax, Value
from symbed.formula.digits import to_digits
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import Piece
from symbed.formula.simplifier import simplify
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import TRUTHS
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Category,
    Column,
    DatePart,
    Leaf,
    Lookup,
    Missing,
    Statistic,
    Tree,
)
from symbed.model.columns import Schema
from symbed.model.model import Fitted
from symbed.model.outputs import Label

# It stands for the row's number, and cannot be in a spreadsheet's text.
ROW = "\0"
_LENGTH, _NESTING, _ARGUMENTS, _COLUMNS = 8192, 64, 255, 16_384
# The characters of a lookup that are written into one formula; and the sheet for a longer one.
_ARRAY, LEVELS = 3000, "levels"
Tables = list[tuple[str, dict[str, float]]]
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
    below = [""] * len(room) + [formula.replace(ROW, str(int(row))) for formula in formulas]
    return "\n".join([text.getvalue().removesuffix("\r\n"), "\t".join(below), ""])


def as_cell(value: Label) -> Label:
    """A spreadsheet keeps 15 digits of a number, so a longer whole number is text."""
    return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value


def used_columns(fitted: Fitted) -> list[str]:
    used = set(fitted.model.columns)
    return [column.name for column in fitted.columns if column.name in used]


def added_columns(
    fitted: Fitted, inputs: Sequence[str], chances: bool, tables: Tables | None = None
) -> list[tuple[str, str]]:
    """The name and formula of each column that goes to the right of `inputs`.

    Long lookups are added to `tables`, for the sheet `levels`. Without that, they take columns.
    """
    skipped, fitted = fitted.model.skipped_columns, fitted.with_model(fitted.model.explicit)
    model, sheet = fitted.model, _Sheet(inputs, fitted.by_name, tables)
    if absent := [name for name in model.columns if name not in sheet.inputs]:
        raise SymbedError(f"The sheet has no column {listing(absent)}.")
    for name, fill in fitted.fills.items():
        formula = cells.filled(_cell(sheet.inputs[name]), fitted.by_name[name], fill)
        if name in model.floors:
            formula = f"MAX({formula},{number(model.floors[name])})"
        sheet.filled[name] = sheet.add(f"{name} (filled)", formula)
    # A scale asks three times whether an item is empty, which would make its formula too long.
    for name in skipped:
        sheet.empty[name] = sheet.add(f"{name} (empty)", sheet.piece((Missing(name),))[0])
    for step in model.steps:
        if isinstance(step, Value):
            sheet.variables[step.name] = sheet.add(step.name, sheet.piece(step.tree)[0])
        elif isinstance(step, Softmax):
            places = [sheet.variables[name] for name in step.inputs]
            sheet.variables |= zip(step.names, sheet.add_softmax(step.names, places), strict=True)
        else:
            places = [sheet.add(f"score of {k}", sheet.piece(tree)[0]) for k, tree in step.scores]
            scores = _spans(places)[0]
            labels = ",".join(literal(as_cell(label)) for label in step.labels)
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
            misnamed.append(f"AND(ISTEXT({above}),TRIM({above})<>{literal(name)})")
        is_plain = column.kind == "number" and not (
            column.format.missing or column.format.is_duration
        )
        if is_plain and (margin := _MARGIN * (column.high - column.low)):
            low, high = (
                number(to_digits(end, 12)) for end in (column.low - margin, column.high + margin)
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
    sheet, is_refused = _Sheet(inputs, {}), f'LEFT({_cell(len(inputs) + len(added))},3)="no "'
    for name, formula in added:
        sheet.add(name, f'IF({is_refused},"",{formula[1:]})')
    sheet.add("check", check)
    return sheet.added


class _Sheet:
    def __init__(self, inputs: Sequence[str], schema: Schema, tables: Tables | None = None) -> None:
        self._start, self._schema, self._tables = len(inputs), schema, tables
        # Each maps a name to its column, from 0.
        self.inputs = {name: place for place, name in enumerate(inputs)}
        self.filled: dict[str, int] = {}
        self.empty: dict[str, int] = {}
        self.variables: dict[str, int] = {}
        self.added: list[tuple[str, str]] = []

    def add(self, name: str, formula: str) -> int:
        require(len(formula.replace(ROW, "1000000")) + 1, _LENGTH, f"characters in {name}")
        require(
            nesting(formula.replace("\\", ""), r"[A-Z]\("), _NESTING, f"nested functions in {name}"
        )
        require(self._start + len(self.added) + 1, _COLUMNS, "columns")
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
        return spell(tree, self._leaf, _combine, number)

    def _leaf(self, node: Leaf) -> str:
        match node:
            case Column(name):
                return _cell(self.filled[name])
            case DatePart(column, part, origin):
                return cells.date_part(_cell(self.filled[column]), part, origin)
            case Missing(column) if column in self.empty:
                return _cell(self.empty[column])
            case Missing(column):
                return (
                    f"IF({cells.is_missing(_cell(self.inputs[column]), self._schema[column])},1,0)"
                )
            case Category(column) | Lookup(column):
                return self._lookup(column, node.table)
            case Statistic():
                return self._statistic(node)
        return _cell(self.variables[getattr(node, "name", "")])

    def _lookup(self, name: str, table: dict[str, float]) -> str:
        cell, form = _cell(self.inputs[name]), self._schema[name].format
        parts = [f"{cells.truth(cell, k)}*({number(w)})" for k, w in table.items() if k in TRUTHS]
        words = {level: weight for level, weight in table.items() if level not in TRUTHS}
        for case, weights in zip(("{}", "LOWER({})"), form.by_spelling(words), strict=True):
            # An array cannot hold a line break, and TRIM closes up the spaces inside a text.
            plain = {k: w for k, w in weights.items() if "  " not in k and k.isprintable()}
            for level in (
                k for k in weights if k not in plain and re.sub(" +", " ", k) not in plain
            ):
                text = case.format(cell if "  " in level else f"TRIM({cell})")
                parts.append(cells.among(text, literal(level), f"({number(weights[level])})"))
            parts += self._arrays(name, case.format(f"TRIM({cell})"), plain)
        return f"({'+'.join(parts)})"

    def _arrays(self, name: str, text: str, table: dict[str, float]) -> list[str]:
        sizes = accumulate(len(level) + len(number(w)) + 4 for level, w in table.items())
        batches = groupby(zip(sizes, table.items(), strict=True), lambda pair: pair[0] // _ARRAY)
        chunks = [dict(item for _, item in batch) for _, batch in batches]
        if len(chunks) < 2:
            return [cells.among_listed(text, chunk) for chunk in chunks]
        if self._tables is None:
            places = [
                self.add(f"{name} (levels {index})", cells.among_listed(text, chunk))
                for index, chunk in enumerate(chunks, 1)
            ]
            return [f"SUM({_spans(places)[0]})"]
        letters = [xl_col_to_name(2 * len(self._tables) + side) for side in (0, 1)]
        self._tables.append((name, table))
        ranges = (f"{LEVELS}!${letter}$2:${letter}${len(table) + 1}" for letter in letters)
        return [cells.among(text, *ranges)]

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
                return slope(pieces, number)
            arguments = [text for text, _ in pieces]
        require(len(arguments), _ARGUMENTS, "arguments of one function")
        return f"{STATISTICS[node.name].excel}({','.join(arguments)})"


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
    each = spell(node.inner or (MEMBER,), leaves.__getitem__, _combine_ranges, number)[0]
    if not {MEMBER, POSITION, PREVIOUS} & set(node.inner or (MEMBER,)):
        each = f"0*{members}+({each})"
    if node.name != "slope":
        return f"SUMPRODUCT({STATISTICS[node.name].excel}({each}))"
    middle, count = len(places) - (len(summed) - 1) / 2, len(summed)
    length = number(count * (count**2 - 1) / 12)
    return f"(SUMPRODUCT(({each})*({position}-{number(middle)}))/{length})"


def _combine(operator: Operator, arguments: list[Piece]) -> Piece:
    if operator.name == "pow" and arguments[1][0] in ("2", "3", "4"):
        return f"POWER({arguments[0][0]},{arguments[1][0]})", Binding.ATOM
    piece = apply("excel", operator, arguments)
    require(len(piece[0]), _LENGTH, "characters or more in one formula")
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
    require(len(text), _LENGTH, "characters or more in one formula")
    return text, Binding.ATOM


def _cell(place: int) -> str:
    return xl_col_to_name(place) + ROW


def _spans(places: list[int]) -> list[str]:
    """Adjacent cells as ranges."""
    runs = [
        [place for _, place in run] for _, run in groupby(enumerate(places), lambda p: p[1] - p[0])
    ]
    return [_cell(run[0]) + (f":{_cell(run[-1])}" if len(run) > 1 else "") for run in runs]
