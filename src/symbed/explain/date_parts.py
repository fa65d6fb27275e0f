"""A model whose parts of dates are columns of their own, so that each can be varied by itself."""

from dataclasses import replace

import numpy as np
import pandas as pd

from symbed.formula.evaluator import evaluate
from symbed.formula.printer import key_text, to_text
from symbed.formula.table import Table
from symbed.formula.tree import (
    BrokenLine,
    Column,
    DatePart,
    HolidayLookup,
    Lookup,
    Node,
    NumberLookup,
    Tree,
    holiday_lookup,
)
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted

NO_HOLIDAY = "any other day"


def holidays_in(node: HolidayLookup, table: Table) -> np.ndarray:
    """The name of each row's holiday. It is empty where the date is missing."""
    numbered = holiday_lookup(node.column, {key: n for n, key in enumerate(node.levels, 1)})
    places = np.nan_to_num(evaluate([numbered], table)[:, 0], nan=-1).astype(int)
    return np.array([NO_HOLIDAY, *node.levels, ""])[places]


def with_parts_as_columns(fitted: Fitted, frame: pd.DataFrame) -> tuple[Fitted, pd.DataFrame]:
    """The model and the frame with a column for each part, named like `weekday(d)`."""
    table, cells, columns = Table(frame), {}, {}

    def as_column(part: DatePart) -> Column:
        name = to_text((part,)).replace("`", "")
        cells[name] = evaluate([(part,)], table, fitted.fills)[:, 0]
        columns[name] = TrainingColumn(name, "number")
        return Column(name)

    def rewrite(node: Node) -> Node:
        match node:
            case DatePart():
                return as_column(node)
            case NumberLookup(DatePart() as part):
                return replace(node, argument=as_column(part))
            case BrokenLine(argument):
                return replace(node, argument=tuple(map(rewrite, argument)))
            case HolidayLookup():
                name = key_text(node).replace("`", "")
                cells.setdefault(name, holidays_in(node, table))
                columns[name] = TrainingColumn(name, "category", levels=node.levels)
                return Lookup(name, node.levels, node.weights)
        return node

    features: list[Tree] = [tuple(map(rewrite, tree)) for tree in fitted.model.features]
    if not cells:
        return fitted, frame
    model = replace(fitted.model, features=tuple(features))
    all_columns = (*fitted.columns, *columns.values())
    return replace(fitted, model=model, columns=all_columns), frame.assign(**cells)
