"""The sample of rows and columns that the page's script draws, as plain data."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from symbed.assessment.assess import Assessment
from symbed.assessment.baseline_inputs import baseline_inputs
from symbed.assessment.narrowing import narrow_to_frame
from symbed.errors import listing
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.unusual import unusual_rows
from symbed.page.clusters import cluster_columns
from symbed.page.meaning import ranked_columns
from symbed.page.rows import MOST_AXES, MOST_LISTED, notable_rows
from symbed.page.values import column_of, numbers_of, short

# A model of many columns is shown with fewer rows, so that every column can colour them.
_MOST_ROWS, _MOST_CELLS, _MOST_COLUMNS = 1500, 120_000, 1000


class Views:
    """No cell of another column than the `shown` ones gets into the data, nor shapes it."""

    def __init__(self, assessment: Assessment, shown: Collection[str]) -> None:
        self._assessment, self._problem = assessment, assessment._problem
        frame, model, shown = self._problem.frame, assessment._fitted.model, set(shown)
        columns = narrow_to_frame(assessment._fitted, frame).columns
        self._shown = tuple(column for column in columns if column.name in shown)
        others = [column.name for column in self._shown if column.kind != "identifier"]
        # The first `_n_used` of these columns are always in the page, and the rest if they fit.
        self.names = list(dict.fromkeys([*ranked_columns(assessment), *model.columns, *others]))
        self._n_used = min(len(model.columns), _MOST_COLUMNS)
        if model.profiles:
            # Rows are worth more than the many columns that only the map's parts read.
            n_markers = sum(len(profile.markers) for profile in model.profiles)
            self._n_used = min(self._n_used, max(n_markers, _MOST_CELLS // _MOST_ROWS))

        self.unusual = _unusual(assessment, [column.name for column in self._shown])
        self._notable_rows = notable_rows(assessment)
        self._unusual_rows = self.unusual.index[:MOST_LISTED].to_numpy(int)
        # The listed rows come first. Then come held-out rows, so that their picture is full.
        is_untested = ~frame.index.isin(assessment.predictions.index)
        shuffled = np.lexsort((np.random.default_rng(0).random(len(frame)), is_untested))
        order = pd.unique(np.concatenate([self._notable_rows, self._unusual_rows, shuffled]))
        self._rows = order[: min(_MOST_ROWS, _MOST_CELLS // max(1, self._n_used))]
        self.frame = frame.iloc[self._rows]

    def data(self, room: int) -> dict[str, Any]:
        """Shown columns that the model does not use are added while they fit in `room` bytes."""
        # An aside is a column that is no input: the clusters, the label or a target.
        asides = cluster_columns(self._assessment, self._rows)
        for column in self._label_and_targets(MOST_AXES):
            asides.append(column_of(column.iloc[self._rows]))
        identifiers = [column.name for column in self._shown if column.kind == "identifier"]
        row_numbers = [f"row {number}" for number in self.frame.index + 1]
        blamed = self.unusual["columns"].reindex(self._rows).reset_index(drop=True).dropna()
        data = {
            "titles": list(map(short, self.frame[identifiers[0]] if identifiers else row_numbers)),
            "columns": asides + self._columns(room),
            "nAsides": len(asides),
            "nUsed": self._n_used,
            "notable": pd.Index(self._rows).get_indexer(self._notable_rows).tolist(),
            "unusual": pd.Index(self._rows).get_indexer(self._unusual_rows).tolist(),
            "blamed": {row: ", ".join(map(short, names)) for row, names in blamed.items()},
            "components": list(map(numbers_of, self._principal_components().T)),
        }
        if self._problem.outcome and self._problem.outcome.is_amount:
            predicted = self._assessment.predictions["predicted"]
            data["actual"] = numbers_of(self._problem.target.iloc[self._rows])
            data["predicted"] = numbers_of(predicted.reindex(self.frame.index))
        return data

    @property
    def contents(self) -> str:
        """A sentence on which cells the page holds."""
        columns = [*self._label_and_targets(), *self._shown]
        names = list(dict.fromkeys(str(column.name) for column in columns))
        cells = f"the values of {listing(names)}" if names else "no values"
        return f"The report holds {cells}, for {len(self.frame):,} rows."

    def _label_and_targets(self, most_targets: int | None = None) -> list[pd.Series]:
        outcome, label = self._problem.outcome, self._problem.label
        targets = outcome.target_columns[:most_targets] if outcome else []
        return targets if label is None else [label, *targets]

    def _columns(self, room: int) -> list[dict[str, Any]]:
        columns: list[dict[str, Any]] = []
        for name in self.names[: 2 * _MOST_COLUMNS]:
            column = column_of(self.frame[name])
            room -= len(json.dumps(column, separators=(",", ":")))
            if room < 0 and len(columns) >= self._n_used:
                break
            columns.append(column)
        return columns

    def _principal_components(self) -> Floats:
        (inputs,) = baseline_inputs(self._shown, [Table(self.frame)], None)
        if not inputs.shape[1]:
            return np.zeros((len(inputs), 1))
        spreads = np.where(np.ptp(inputs, axis=0), standard_deviation(inputs, 0), np.inf)
        standard = (inputs - inputs.mean(axis=0)) / spreads
        count = min(len(self._assessment._fitted.model.features), MOST_AXES, *standard.shape)
        return PCA(count, random_state=0).set_output(transform="default").fit_transform(standard)


def _unusual(assessment: Assessment, names: list[str]) -> pd.DataFrame:
    """The outliers, most unusual first, by their position among the rows that were checked."""
    fitted, frame = assessment._fitted, assessment._problem.frame[names]
    if not fitted.usual or frame.columns.intersection(fitted.usual.columns).empty:
        return pd.DataFrame(columns=["columns"])
    rows = unusual_rows(fitted, Table(frame))
    return rows[rows["is_unusual"]].sort_values("score", ascending=False, kind="stable")
