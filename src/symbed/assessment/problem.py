"""What is assessed, and what comes of scoring it on some rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from symbed.assessment.splits import Rows
from symbed.estimators.given import Given
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.outcomes import Prediction
from symbed.outcomes.measures import Loss

# By method and measure.
Losses = dict[tuple[str, str], Loss]


@dataclass(frozen=True)
class Problem:
    """What every trial needs. All that goes by row is for the rows of `frame`."""

    # The outcome, which has observed these rows; or None without a target.
    outcome: Prediction | None
    # Not fitted.
    estimator: Any
    frame: pd.DataFrame
    # These are pandas series, or None. The groups are None too if the estimator takes none.
    target: Any
    label: Any
    groups: Any
    # As the user gave them, since whole ones are counts.
    weights: Floats | None
    given: Given
    # As the fit on all the rows read them.
    columns: tuple[TrainingColumn, ...]
    # The sizes of the smaller models on the Pareto front.
    sizes: tuple[int, ...]
    is_law: bool
    # Whether the model tells several clusters apart.
    has_clusters: bool
    # With a target, if `frame` has only some columns of a sparse table: its rows with them all.
    wide: Table | None

    def rows_to_fit(self, rows: Rows) -> pd.DataFrame:
        """Some rows, marked so that each column is of the kind that it is in the whole table.

        A fold's levels repeat less, and its row numbers have gaps. Either would change the kind.
        """
        frame = self.frame.iloc[rows].copy(deep=False)
        by_name = {column.name: column for column in self.columns}
        for name in frame.columns:
            if (column := by_name.get(str(name))) is None:
                continue
            if column.kind == "identifier":
                # A constant of the column's own type, so that held-out rows can still be read.
                frame[name] = 0 if frame[name].dtype.kind in "fiu" else "identifier"
            elif column.levels and frame[name].dtype.kind != "b":
                frame[name] = frame[name].astype("category")
        return frame


class FoldResult(NamedTuple):
    """How a model and its baselines did on the test rows of one fold."""

    rows: Rows
    losses: Losses
    # By size and measure, for the smaller models.
    by_size: dict[int, dict[str, Loss]]
    # With a target: the outcome's `prediction_table` and `probabilities`, and its `unit`.
    predictions: Any = None
    probabilities: Any = None
    unit: float = 1.0
    # The weight of the targets within the prediction interval, and of them all.
    covered: tuple[float, float] = (0.0, 0.0)
    # Without a target, by column: the squared `error` of the decoder, and the `total` of the mean.
    by_input: Any = None
    n_clusters: int = 0
    # The fold's model, without its Pareto front.
    fitted: Any = None
