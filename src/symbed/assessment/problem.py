"""What is assessed, and what comes of scoring it on some rows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from symbed.assessment.rubrics import Rubric
from symbed.assessment.splits import Rows
from symbed.estimators.given import Given
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.outcomes.measures import Loss


@dataclass(frozen=True)
class Problem:
    """What every trial needs. `target` and `label` are pandas series, or None."""

    estimator: Any
    frame: pd.DataFrame
    target: Any
    label: Any
    # With a target only.
    rubric: Rubric | None = None
    # Those of the smaller models on the front.
    sizes: tuple[int, ...] = ()
    is_law: bool = False
    # With a target, if `frame` has only some columns of a sparse table: its rows with them all.
    wide: Table | None = None
    # Whether the model tells several clusters apart; and the user's own, or map, for `frame`.
    has_clusters: bool = False
    given: Given = field(default_factory=Given)
    # As the user gave them, since whole ones are counts.
    weights: Floats | None = None
    # A series, if the estimator takes them.
    groups: Any = None
    # As the fit on all the rows read them.
    columns: tuple[TrainingColumn, ...] = ()

    def rows_to_fit(self, rows: Rows) -> pd.DataFrame:
        """Some rows, marked so that each column is of the kind that it is in the whole table.

        A fold's levels repeat less, and its row numbers have gaps. Either would change the kind.
        """
        frame = self.frame.iloc[rows].copy(deep=False)
        kinds = {column.name: column for column in self.columns}
        for label in frame.columns:
            if (column := kinds.get(str(label))) is None:
                continue
            if column.kind == "identifier":
                # A constant of the column's own type, so that held-out rows can still be read.
                frame[label] = 0 if frame[label].dtype.kind in "fiu" else "identifier"
            elif column.levels and frame[label].dtype.kind != "b":
                frame[label] = frame[label].astype("category")
        return frame


class Outcome(NamedTuple):
    rows: Rows
    # By method and measure.
    losses: dict[tuple[str, str], Loss]
    # By size and measure, for the smaller models.
    by_size: dict[int, dict[str, Loss]]
    predictions: Any = None
    # Of the class in focus.
    probabilities: Any = None
    # By input: the squared error of the formulas' decoder, and of the mean.
    by_input: Any = None
    # Of the target, in the losses. It is 1 unless their squares could overflow or vanish.
    unit: float = 1.0
    n_clusters: int = 0
    # The weight of the targets within a 90% interval, and of them all.
    covered: tuple[float, float] = (0.0, 0.0)
    # The model, without its front.
    fitted: Any = None
