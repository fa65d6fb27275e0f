"""Reads what the user gives for each row beside the table: targets, labels, groups and weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.assessment.timing import ranks_of
from symbed.errors import SymbedError, mute_notes
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.glm import MultiTarget, ProportionalHazards
from symbed.model.model import Fitted
from symbed.tables.events import times_and_events
from symbed.tables.outcomes import columns_for, has_columns, is_structured
from symbed.tables.target import amounts_of, per_row


@dataclass(frozen=True)
class RowValues:
    """Each is None if it was not given. A target with several columns is a data frame."""

    target: Any
    label: Any
    groups: Any
    weights: Floats | None
    # The rank of each row's time, as a series with the time's name.
    time: Any

    def subset(self, rows: Rows) -> Self:
        taken = {
            name: values[rows] if isinstance(values, np.ndarray) else values.iloc[rows]
            for name, values in vars(self).items()
            if values is not None
        }
        return replace(self, **taken)


def read_values(y: Any, label: Any, groups: Any, weights: Any, time: Any, n_rows: int) -> RowValues:
    """A target with several columns stays as it is, until a model says how to read it."""
    label, groups = series_of(label, "label", n_rows), series_of(groups, "groups", n_rows)
    target = y if has_columns(y) or is_structured(y) else series_of(y, "y", n_rows)
    weights, time = weights_of(weights, n_rows), series_of(time, "time", n_rows)
    if time is not None:
        time = pd.Series(ranks_of(time), name=time.name)
        if not time.any():
            raise SymbedError(f"The time {time.name!r} is the same in every row.")
    return RowValues(target, label, groups, weights, time)


def series_of(values: Any, name: str, n_rows: int) -> Any:
    if values is None:
        return None
    if isinstance(values, str):
        raise SymbedError(f"{name} takes a value for each row, not a column's name.")
    cells = per_row(values)
    flat = cells.array if isinstance(cells, pd.Series) else np.asarray(cells).ravel()
    _check_length(flat, name, n_rows)
    return pd.Series(flat, name=getattr(values, "name", None) or name)


def _check_length(values: Any, name: str, n_rows: int) -> None:
    if len(values) != n_rows:
        raise SymbedError(f"The table has {n_rows:,} rows, but {name} has {len(values):,}.")


def weights_of(sample_weight: Any, n_rows: int) -> Floats | None:
    """A missing weight is 0 here: a fit has refused it already, unless its row has no target."""
    if sample_weight is None:
        return None
    table = Table(series_of(sample_weight, "sample_weight", n_rows).to_frame("weights"))
    weights = np.nan_to_num(table.numbers("weights"), posinf=-1)
    if (weights < 0).any() or not weights.any():
        raise SymbedError("Weights must be finite, none negative, and not all 0.")
    return weights


def read_target(fitted: Fitted, y: Any, n_rows: int) -> Any:
    """The target as this model's fit read it: a series or, with several columns, a data frame."""
    glm = fitted.model.glm
    with mute_notes():
        if isinstance(glm, ProportionalHazards):
            target = times_and_events(y, (), fitted.event_coding)
            _check_length(target, "y", n_rows)
            return target
        if isinstance(glm, MultiTarget):
            target = columns_for(glm.targets, y)
            _check_length(target, "y", n_rows)
            table = Table(target)
            return pd.DataFrame({name: table.numbers(name) for name in table.names})
        target = series_of(y, "y", n_rows)
        if target.dtype.kind in "fiub" or (glm and glm.classes):
            return target
        return pd.Series(amounts_of(Table(target.to_frame("y")), "y"), name=target.name)


def rows_with_targets(fitted: Fitted, table: Table, target: Any) -> Rows:
    """The rows that can be scored. Of several targets, one is enough."""
    has_cells, model = pd.DataFrame(target).notna(), fitted.model
    is_known = (
        has_cells.any(axis=1) if isinstance(model.glm, MultiTarget) else has_cells.all(axis=1)
    )
    is_exposed = table.numbers(model.exposure) > 0 if model.exposure else True
    return np.flatnonzero(is_known.to_numpy() & is_exposed)


def sampling_strata(fitted: Fitted, target: Any) -> Any:
    """What a sample of rows must keep some of each of: the classes, the events, or None."""
    glm = fitted.model.glm
    if isinstance(glm, ProportionalHazards):
        return target.iloc[:, 1].to_numpy(float, na_value=np.nan)
    return target if glm and glm.classes else None
