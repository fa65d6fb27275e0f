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
from symbed.export.spelling import entries, nesting, slope, spell, spell_operator
from symbed.files.write import as_inert_text
from symbed.formula.definitions import Softmax, Value
from symbed.formula.digits import to_digits
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import Printed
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
# Excel's own limits.
_MAX_LENGTH, _MAX_NESTING, _MAX_ARGUMENTS, _MAX_COLUMNS = 8192, 64, 255, 16_384
# So many characters of a lookup are written into one formula, which leaves room for the rest of it.
_LONGEST_ARRAY = 3000
# The sheet for longer lookups, and its content: each one's column and weights.
LEVELS = "levels"
Tables = list[tuple[str, dict[str, float]]]
# A row's check reads only so many columns, so that it fits in one formula.
_MOST_CHECKED = 40
# New rows often lie a little outside the training range, so this share of it is allowed each way.
_MARGIN = 0.25
# These act on each cell of a range, where MAX and IF would not.
_CELL_BY_CELL = {"add", "sub", "mul", "quotient", "neg", "pow", "abs", "sin", "cos", "sqrtabs"}
# These exponents need no guard against 0^0 or underflow.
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
    added = with_check(fitted, inputs, added_columns(fitted, inputs, chances), names_row)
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
    return [column.name for column in fitted.used_columns]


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
        formula = cells.filled_value(_cell(sheet.inputs[name]), fitted.by_name[name], fill)
        if name in model.floors:
            formula = f"MAX({formula},{number(model.floors[name])})"
        sheet.filled[name] = sheet.add(f"{name} (filled)", formula)
    # A scale asks three times whether an item is empty, which would make its formula too long.
    for name in skipped:
        sheet.empty[name] = sheet.add(f"{name} (empty)", sheet.spell((Missing(name),))[0])
    for step in model.steps:
        if isinstance(step, Value):
            sheet.variables[step.name] = sheet.add(step.name, sheet.spell(step.tree)[0])
        elif isinstance(step, Softmax):
            places = [sheet.variables[name] for name in step.inputs]
            sheet.variables |= zip(step.names, sheet.add_softmax(step.names, places), strict=True)
        else:
            places = [
                sheet.add(f"score of {label}", sheet.spell(tree)[0]) for label, tree in step.scores
            ]
            scores = _ranges(places)[0]
            labels = ",".join(literal(as_cell(label)) for label in step.labels)
            sheet.add(step.name, f"CHOOSE(MATCH(MAX({scores}),{scores},0),{labels})")
            if chances:
                sheet.add_softmax(step.probability_names, places)
    return sheet.added


def with_check(
    fitted: Fitted, inputs: Sequence[str], added: list[tuple[str, str]], names_row: int
) -> list[tuple[str, str]]:
    """Add a last column, `check`, as formulas read their cells by position and not by name.

    An empty row gets no results, nor does any row under the wrong names. Values far from the
    training range, the only sign of columns pasted without names, get a warning.
    """
    if not fitted.model.columns:
        return added
    sheet = _Sheet(inputs, {})
    misnamed, out_of_range = [], []
    for column in fitted.used_columns[:_MOST_CHECKED]:
        name, cell = column.name, _cell(sheet.inputs[column.name])
        if names_row > 0 and _survives_pasting(name):
            above = cell.replace(ROW, f"${names_row}")
            misnamed.append(f"AND(ISTEXT({above}),TRIM({above})<>{literal(name)})")
        is_recoded = column.format.missing or column.format.is_duration
        margin = _MARGIN * (column.high - column.low)
        if column.kind == "number" and not is_recoded and margin:
            low = number(to_digits(column.low - margin, 12))
            high = number(to_digits(column.high + margin, 12))
            out_of_range.append(f"IF(ISNUMBER({cell}),OR({cell}<{low},{cell}>{high}))")
    warning = "warning: a value is far outside its training range. Are the columns in order?"
    refusal = f"no result: the names in row {names_row} have changed, so columns are misplaced"
    is_empty = f"COUNTA({_cell(0)}:{_cell(len(inputs) - 1)})=0"
    # Each test wraps those before it, so the last takes precedence.
    check = '"ok"'
    for tests, message in ((out_of_range, warning), (misnamed, refusal), ([is_empty], "no data")):
        if tests:
            check = f'IF(OR({",".join(tests)}),"{message}",{check})'
    is_refused = f'LEFT({_cell(len(inputs) + len(added))},3)="no "'
    for name, formula in added:
        sheet.add(name, f'IF({is_refused},"",{formula[1:]})')
    sheet.add("check", check)
    return sheet.added


def _survives_pasting(name: str) -> bool:
    """Whether a name is the same in a sheet, and short enough to compare in a formula."""
    is_unchanged = as_inert_text(name) == name == " ".join(name.split())
    return is_unchanged and name.isprintable() and len(name) <= 100


class _Sheet:
    """The columns that are added to the right of the inputs, and where each value stands."""

    def __init__(self, inputs: Sequence[str], schema: Schema, tables: Tables | None = None) -> None:
        self._start, self._schema, self._tables = len(inputs), schema, tables
        # Each maps a name to its column, from 0.
        self.inputs = {name: place for place, name in enumerate(inputs)}
        self.filled: dict[str, int] = {}
        self.empty: dict[str, int] = {}
        self.variables: dict[str, int] = {}
        self.added: list[tuple[str, str]] = []

    def add(self, name: str, formula: str) -> int:
        """Add a column, within Excel's limits, and give its position."""
        require(len(formula.replace(ROW, "1000000")) + 1, _MAX_LENGTH, f"characters in {name}")
        depth = nesting(formula.replace("\\", ""), r"[A-Z]\(")
        require(depth, _MAX_NESTING, f"nested functions in {name}")
        position = self._start + len(self.added)
        require(position + 1, _MAX_COLUMNS, "columns")
        self.added.append((name, "=" + formula))
        return position

    def add_softmax(self, names: Sequence[str], places: list[int]) -> list[int]:
        ranges = _ranges(places)
        # With the highest score subtracted, no exponential overflows.
        top = f"MAX({','.join(ranges)})"
        total = "+".join(f"SUMPRODUCT(EXP({cell_range}-{top}))" for cell_range in ranges)
        total = f"({total})" if len(ranges) > 1 else total
        return [
            self.add(name, f"EXP({_cell(place)}-{top})/{total}")
            for name, place in zip(names, places, strict=True)
        ]

    def spell(self, tree: Tree) -> Printed:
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
                is_missing = cells.is_missing(_cell(self.inputs[column]), self._schema[column])
                return f"IF({is_missing},1,0)"
            case Category(column) | Lookup(column):
                return self._lookup(column, node.table)
            case Statistic():
                return self._statistic(node)
        return _cell(self.variables[getattr(node, "name", "")])

    def _lookup(self, name: str, table: dict[str, float]) -> str:
        """A sum of matches, each times its weight."""
        cell, form = _cell(self.inputs[name]), self._schema[name].format
        terms = [
            f"{cells.truth(cell, level)}*({number(weight)})"
            for level, weight in table.items()
            if level in TRUTHS
        ]
        words = {level: weight for level, weight in table.items() if level not in TRUTHS}
        for case, weights in zip(("{}", "LOWER({})"), form.by_spelling(words), strict=True):
            # An array cannot hold a line break, and TRIM closes up the spaces inside a text. So
            # such levels are matched one by one.
            plain = {k: w for k, w in weights.items() if "  " not in k and k.isprintable()}
            for level, weight in weights.items():
                if re.sub(" +", " ", level) not in plain:
                    text = case.format(cell if "  " in level else f"TRIM({cell})")
                    terms.append(cells.among(text, literal(level), f"({number(weight)})"))
            terms += self._arrays(name, case.format(f"TRIM({cell})"), plain)
        return f"({'+'.join(terms)})"

    def _arrays(self, name: str, text: str, table: dict[str, float]) -> list[str]:
        """Look `text` up in an array. A long table takes columns, or the sheet of levels."""
        sizes = accumulate(len(level) + len(number(w)) + 4 for level, w in table.items())
        by_number: dict[int, dict[str, float]] = {}
        for size, (level, weight) in zip(sizes, table.items(), strict=True):
            by_number.setdefault(size // _LONGEST_ARRAY, {})[level] = weight
        chunks = list(by_number.values())
        if len(chunks) < 2:
            return [cells.among_listed(text, chunk) for chunk in chunks]
        if self._tables is None:
            places = [
                self.add(f"{name} (levels {index})", cells.among_listed(text, chunk))
                for index, chunk in enumerate(chunks, 1)
            ]
            return [f"SUM({_ranges(places)[0]})"]
        letters = [xl_col_to_name(2 * len(self._tables) + side) for side in (0, 1)]
        self._tables.append((name, table))
        ranges = (f"{LEVELS}!${letter}$2:${letter}${len(table) + 1}" for letter in letters)
        return [cells.among(text, *ranges)]

    def _statistic(self, node: Statistic) -> str:
        # A member that is looked up has no filled cell.
        places = [] if node.forms else [self.filled[name] for name in node.members]
        arguments = _ranges(places) if places else []
        has_no_function = bool(node.inner) or node.name == "slope"
        is_long_range = len(arguments) == 1 and len(places) > 4
        operators = {part.name for part in node.inner if isinstance(part, Operator)}
        if has_no_function and is_long_range and operators <= _CELL_BY_CELL:
            return _over_range(node, places)
        if has_no_function or node.forms:
            terms = [self.spell(simplify(entry)) for entry in entries(node)]
            if node.name == "slope":
                return slope(terms, number)
            arguments = [text for text, _ in terms]
        require(len(arguments), _MAX_ARGUMENTS, "arguments of one function")
        return f"{STATISTICS[node.name].excel}({','.join(arguments)})"


def _over_range(node: Statistic, places: list[int]) -> str:
    """A statistic of adjacent cells by SUMPRODUCT, which takes whole ranges in any Excel."""
    summed = places[1:] if PREVIOUS in node.inner else places
    members = _ranges(summed)[0]
    position = f"(COLUMN({members})-COLUMN({_cell(places[0])})+1)"
    leaves: dict[Leaf, str] = {
        MEMBER: members,
        POSITION: position,
        PREVIOUS: _ranges(places[:-1])[0],
    }
    entry = spell(node.inner or (MEMBER,), leaves.__getitem__, _combine_ranges, number)[0]
    if node.inner and leaves.keys().isdisjoint(node.inner):
        # A constant must still count once for each cell.
        entry = f"0*{members}+({entry})"
    if node.name != "slope":
        return f"SUMPRODUCT({STATISTICS[node.name].excel}({entry}))"
    middle, count = len(places) - (len(summed) - 1) / 2, len(summed)
    sum_of_squares = number(count * (count**2 - 1) / 12)
    return f"(SUMPRODUCT(({entry})*({position}-{number(middle)}))/{sum_of_squares})"


def _combine(operator: Operator, arguments: list[Printed]) -> Printed:
    if operator.name == "pow" and arguments[1][0] in ("2", "3", "4"):
        return f"POWER({arguments[0][0]},{arguments[1][0]})", Binding.ATOM
    result = spell_operator("excel", operator, arguments)
    require(len(result[0]), _MAX_LENGTH, "characters or more in one formula")
    return result


def _combine_ranges(operator: Operator, arguments: list[Printed]) -> Printed:
    """A power's guards are arithmetic here, as Excel's IF takes only one cell of a range."""
    if operator.name != "pow":
        return _combine(operator, arguments)
    (base, _), (exponent, _) = arguments
    if exponent in _MILD_POWERS:
        return f"POWER({base},{exponent})", Binding.ATOM
    # Excel gives an error for 0^0, and LibreOffice for a result that underflows.
    is_representable = f"(LN(ABS({base})+({base}=0))*({exponent})>=-708)"
    safe_base = f"{base}+({base}=0)*({exponent}=0)"
    text = f"({is_representable}*POWER({safe_base},({exponent})*{is_representable}))"
    require(len(text), _MAX_LENGTH, "characters or more in one formula")
    return text, Binding.ATOM


def _cell(place: int) -> str:
    return xl_col_to_name(place) + ROW


def _ranges(places: list[int]) -> list[str]:
    """These cells of a row, with each run of adjacent ones as a range."""
    ranges = []
    # Along a run, a position less its index is constant.
    for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
        first, *rest = (_cell(place) for _, place in run)
        ranges.append(f"{first}:{rest[-1]}" if rest else first)
    return ranges
