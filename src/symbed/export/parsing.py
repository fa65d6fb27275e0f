"""Reads back the text export: a whole model, with its schema."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.calendar import as_days
from symbed.formula.date_spellings import read_dates
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.formula import Formula, note_near_levels
from symbed.formula.parser import Parser
from symbed.formula.printer import FEATURE_NAME
from symbed.formula.table import Table
from symbed.formula.tokens import Tokens
from symbed.formula.tree import date_columns_of, levels_of, numeric_columns_of
from symbed.model.columns import PLAIN, CellFormat, ColumnKind, TrainingColumn
from symbed.model.glm import PREDICTION
from symbed.model.migration import glm_of
from symbed.model.model import Model
from symbed.model.outputs import Choice, Label
from symbed.model.results import outputs_of
from symbed.model.steps import is_step_name, readable_by, split_steps
from symbed.model.text import model_text
from symbed.tables.schema import tidy_table


@dataclass(frozen=True, eq=False)
class ParsedModel:
    """A model that was read from its text."""

    _model: Model
    _columns: tuple[TrainingColumn, ...]
    _has_probabilities: bool = False

    def __str__(self) -> str:
        return model_text(self._model, self._columns, self._has_probabilities)

    @property
    def fills(self) -> Mapping[str, float]:
        """A date's is in days since 1970."""
        return {column.name: column.fill for column in self._columns if column.has_fill}

    @property
    def floors(self) -> Mapping[str, float]:
        return self._model.floors

    @property
    def formulas(self) -> list[Formula]:
        return self._model.as_formulas()

    def evaluate(self, table: Any) -> Any:
        """A data frame of `z1`, `z2`, … and `prediction`. Columns are matched by name."""
        rows = tidy_table(Table(table), self._columns)
        outputs = outputs_of(self._model, self.fills, rows, self._has_probabilities)
        note_near_levels(self._model.formulas, rows)
        return outputs.set_axis(table.index) if isinstance(table, pd.DataFrame) else outputs


def parse_model(text: str, columns: Iterable[Any] | None = None) -> ParsedModel:
    """Read what `export("text")` writes. A range such as `a..f` needs the training `columns`."""
    tokens = Tokens(text)
    parser = Parser(tokens, None if columns is None else [str(name) for name in columns])
    settings: dict[str, dict[str, Any]] = {"format": {}, "fill": {}, "floor": {}}
    while tokens.peek().text in settings:
        kind, name = tokens.take().text, parser.column()
        tokens.expect("=")
        if kind == "format":
            settings[kind][name] = _read_format(tokens, parser)
        elif kind == "fill" and tokens.peek().kind == "string":
            settings[kind][name] = read_dates([parser.string()], name)[0]
        else:
            settings[kind][name] = parser.number()
    skipping = _read_names(tokens, is_step_name, "a feature") if tokens.accept("skipping") else ()
    steps: list[Definition | Choice] = []
    known: set[str] = set()
    while is_step_name(tokens.peek().text):
        # What follows the features reads no column.
        is_result = "z1" in known and not FEATURE_NAME.fullmatch(tokens.peek().text)
        step = _read_step(tokens, Parser(tokens, []) if is_result else parser, known)
        steps.append(step)
        if not isinstance(step, Choice):
            known.update(step.names)
    has_choice = any(isinstance(step, Choice) for step in steps)
    if has_probabilities := has_choice and tokens.accept("chances"):
        tokens.expect("=")
        tokens.expect("softmax")
    if tokens.peek().kind != "end" or not steps:
        tokens.unexpected("the end, or a name and its formula" if steps else "'z1'")
    named, features, results = split_steps(steps)
    has_glm = not named and results and results[0].name == PREDICTION
    glm = glm_of(results[0]) if has_glm else None
    model = Model.of(
        features,
        glm=glm,
        floors=settings["floor"],
        named=named,
        extras=results[1:] if glm else results,
        skipping=skipping,
    )
    schema = _infer_schema(model, settings["fill"], settings["format"])
    return ParsedModel(model, schema, has_probabilities)


def _read_format(tokens: Tokens, parser: Parser) -> CellFormat:
    """Read a column's format, as `format_lines` writes it."""
    first, fields = tokens.peek(), dict[str, Any]()
    while not fields or tokens.accept(","):
        name, values = tokens.take().text, list[Any]()
        while tokens.peek().kind in ("string", "number"):
            values.append(parser.string() if tokens.peek().kind == "string" else parser.number())
        if name == "spellings":
            fields[name] = list(zip(values[::2], values[1::2], strict=False))
        else:
            fields[name] = values if name == "missing" else next(iter(values), True)
    try:
        return msgspec.convert(fields, CellFormat, strict=False)
    except msgspec.ValidationError as error:
        tokens.fail(f"{error}.", first)


def _infer_schema(
    model: Model, fills: Mapping[str, Any], formats: Mapping[str, CellFormat]
) -> tuple[TrainingColumn, ...]:
    """What the formulas and the settings show of each column. No range is known."""
    nodes = sum(model.formulas, ())
    levels = levels_of(nodes)
    numbers, dates = set(numeric_columns_of(nodes)), set(date_columns_of(nodes))
    columns = []
    for name in dict.fromkeys([*fills, *formats, *model.columns]):
        form, fill = formats.get(name, PLAIN), fills.get(name, 0.0)
        kind: ColumnKind = "number" if name in numbers or name in fills else "category"
        if isinstance(fill, np.ndarray) or name in dates:
            if name in fills and not (isinstance(fill, np.ndarray) and ~np.isnat(fill[0])):
                raise SymbedError(f'The fill of {name!r} must be a date, such as "2020-01-31".')
            kind, fill = "date", float(as_days(fill)[0]) if name in fills else 0.0
        elif name in levels:
            kind = "category"
        # A category that is only asked whether it is empty still has a format to be read by.
        known = tuple(dict.fromkeys(levels.get(name, [""]))) if kind == "category" else ()
        column = TrainingColumn(name, kind, 0, 1, fill, known, format=form, has_fill=name in fills)
        columns.append(column)
    return tuple(columns)


def _read_step(tokens: Tokens, parser: Parser, known: set[str]) -> Definition | Choice:
    names = _read_names(tokens, is_step_name, "a name")
    tokens.expect("=")
    if len(names) > 1 or tokens.is_call("softmax"):
        tokens.expect("softmax")
        tokens.expect("(")
        inputs = _read_names(tokens, known.__contains__, "an earlier value")
        tokens.expect(")")
        return Softmax(names, inputs)
    if not tokens.is_call("argmax"):
        return Value(names[0], parser.tree(readable_by(names[0], known)))
    tokens.expect("argmax")
    tokens.expect("(")
    labels: list[Label] = []
    trees = []
    while not labels or tokens.accept(","):
        labels.append(_read_label(tokens, parser))
        tokens.expect(":")
        trees.append(parser.tree(known))
    tokens.expect(")")
    return Choice(names[0], tuple(labels), tuple(trees))


def _read_names(tokens: Tokens, is_valid: Callable[[str], bool], wanted: str) -> tuple[str, ...]:
    names: list[str] = []
    while not names or tokens.accept(","):
        if not is_valid(tokens.peek().text):
            tokens.unexpected(wanted)
        names.append(tokens.take().text)
    return tuple(names)


def _read_label(tokens: Tokens, parser: Parser) -> Label:
    if tokens.peek().kind == "string":
        return parser.string()
    if tokens.peek().text in ("true", "false"):
        return tokens.take().text == "true"
    is_negative = tokens.peek().text == "-"
    digits = tokens.peek(1 if is_negative else 0).text
    value = parser.number()
    # A whole number that fits 64 bits is read from its digits, as a float would round it.
    if digits.isdigit() and len(digits) < 19:
        return -int(digits) if is_negative else int(digits)
    return value
