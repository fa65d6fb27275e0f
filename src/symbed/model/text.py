"""A whole model as text: its formats, fill values and floors, its formulas and its prediction."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec
import numpy as np

from symbed.formula.calendar import date_text
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.printer import name_text, number_text, to_text
from symbed.formula.tree import Tree
from symbed.model.columns import TrainingColumn
from symbed.model.model import Model
from symbed.model.outputs import Choice, Label


def label_text(label: Label) -> str:
    return json.dumps(label, ensure_ascii=False)


def fill_text(column: TrainingColumn) -> str:
    return label_text(date_text(column.fill)) if column.kind == "date" else number_text(column.fill)


def setting_lines(model: Model, columns: Iterable[TrainingColumn]) -> list[str]:
    """The fills of these columns, and the model's floors."""
    filled = (column for column in columns if column.has_fill and not column.levels)
    return [
        *(f"fill {name_text(column.name)} = {fill_text(column)}" for column in filled),
        *(f"floor {name_text(name)} = {number_text(low)}" for name, low in model.floors.items()),
    ]


def format_lines(columns: Iterable[TrainingColumn]) -> Iterator[str]:
    """A line for each column with a format, such as `format dose = missing "-999", unit "mg"`."""
    for column in columns:
        fields = []
        for name, value in msgspec.to_builtins(column.format).items():
            values = [] if value is True else np.ravel(np.array(value, object)).tolist()
            fields.append(" ".join([name, *map(label_text, values)]))
        if fields:
            yield f"format {name_text(column.name)} = {', '.join(fields)}"


def step_text(step: Definition | Choice, write: Callable[[Tree], str] = to_text) -> str:
    match step:
        case Value(name, tree):
            return f"{name} = {write(tree)}"
        case Softmax(names, inputs):
            return f"{', '.join(names)} = softmax({', '.join(inputs)})"
    scores = ",\n".join(f"  {label_text(label)}: {write(tree)}" for label, tree in step.scores)
    return f"{step.name} = argmax(\n{scores}\n)"


def model_text(model: Model, columns: Sequence[TrainingColumn], chances: bool) -> str:
    """The text that `parse_model` reads. `columns` are those that the model uses."""
    lines = [*format_lines(columns), *setting_lines(model, columns)]
    if model.skipping:
        lines.append(f"skipping {', '.join(model.skipping)}")
    lines += map(step_text, model.steps)
    if chances:
        lines.append("chances = softmax")
    return "\n".join(lines) + "\n"
