"""The rows that the page's script draws, as plain data."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from symbed.assessment.assess import Assessment
from symbed.assessment.baseline_inputs import baseline_inputs
from symbed.assessment.narrowing import narrowed
from symbed.formula.magnitudes import deviation
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.model.unusual import unusual_rows
from symbed.outcomes import outcome_of
from symbed.page.clusters import cluster_columns
from symbed.page.meaning import ranked_columns
from symbed.page.privacy import contents_in_words
from symbed.page.rows import MOST_AXES, notable_rows
from symbed.page.values import column_of, numbers_of, short

SHOWN_ROWS = 1500
# A model of many columns is shown with fewer rows, so that every column can colour them.
_MOST_CELLS, _MOST_COLUMNS, _MOST_UNUSUAL = 120_000, 1000, 10


class Views:
    def __init__(self, assessment: Assessment, shown: Collection[str]) -> None:
        """No cell of another column than the `shown` ones gets into the data, nor shapes it."""
        self._assessment, problem = assessment, assessment._problem
        self._fitted: Fitted = narrowed(assessment.estimator._fitted, problem.frame)
        shown = set(shown)
        self._shown = tuple(column for column in self._fitted.columns if column.name in shown)
        others = [column.name for column in self._shown if column.kind != "identifier"]
        self._n_used = min(len(self._fitted.model.columns), _MOST_COLUMNS)
        if profiles := self._fitted.model.profiles:
            # Rows are worth more than the many columns that only the map's parts read.
            n_markers = sum(len(profile.markers) for profile in profiles)
            self._n_used = min(self._n_used, max(n_markers, _MOST_CELLS // SHOWN_ROWS))
        leading = ranked_columns(assessment)
        self.names = list(dict.fromkeys([*leading, *self._fitted.model.columns, *others]))
        self.unusual = _unusual(assessment, [column.name for column in self._shown])
        # The listed rows come first. Then held-out rows, so that their picture is full.
        self._listed = notable_rows(assessment), self.unusual.index[:_MOST_UNUSUAL].to_numpy(int)
        is_spare = ~problem.frame.index.isin(assessment.predictions.index)
        order = np.lexsort((np.random.default_rng(0).random(len(is_spare)), is_spare))
        order = pd.unique(np.concatenate([*self._listed, order]))
        self._rows = order[: min(SHOWN_ROWS, _MOST_CELLS // max(1, self._n_used))]
        self.frame = problem.frame.iloc[self._rows]

    def data(self, room: int) -> dict[str, Any]:
        """Shown columns that the model does not use are added while they fit in `room` bytes."""
        fitted, assessment, problem = self._fitted, self._assessment, self._assessment._problem
        targets = problem.rubric.series[:MOST_AXES] if problem.rubric else ()
        asides = cluster_columns(assessment, self._rows) + [
            column_of(part.iloc[self._rows])
            for part in (problem.label, *targets)
            if part is not None
        ]
        identifiers = [column.name for column in self._shown if column.kind == "identifier"]
        numbers = [f"row {n}" for n in self.frame.index + 1]
        notable, unusual = (
            pd.Index(self._rows).get_indexer(rows).tolist() for rows in self._listed
        )
        blamed = self.unusual["columns"].reindex(self._rows).reset_index(drop=True).dropna()
        data = {
            "titles": list(map(short, self.frame[identifiers[0]] if identifiers else numbers)),
            "columns": asides + self._columns(room),
            "nAsides": len(asides),
            "nUsed": self._n_used,
            "notable": notable,
            "unusual": unusual,
            "blamed": {row: ", ".join(map(short, names)) for row, names in blamed.items()},
            "components": list(map(numbers_of, self._components().T)),
        }
        if problem.target is not None and (
            outcome_of(fitted.model).is_amount or not fitted.model.head
        ):
            data["actual"] = numbers_of(problem.target.iloc[self._rows])
            data["predicted"] = numbers_of(
                assessment.predictions["predicted"].reindex(self.frame.index)
            )
        return data

    @property
    def contents(self) -> str:
        problem = self._assessment._problem
        targets = problem.rubric.series if problem.rubric else ()
        asides = [part.name for part in (problem.label, *targets) if part is not None]
        return contents_in_words(len(self.frame), [*asides, *(c.name for c in self._shown)])

    def _columns(self, room: int) -> list[dict[str, Any]]:
        columns: list[dict[str, Any]] = []
        for name in self.names[: 2 * _MOST_COLUMNS]:
            column = column_of(self.frame[name])
            room -= len(json.dumps(column, separators=(",", ":")))
            if room < 0 and len(columns) >= self._n_used:
                break
            columns.append(column)
        return columns

    def _components(self) -> Any:
        fitted = self._fitted
        (inputs,) = baseline_inputs(self._shown, [Table(self.frame)], None)
        if not inputs.shape[1]:
            return np.zeros((len(inputs), 1))
        spreads = np.where(np.ptp(inputs, axis=0), deviation(inputs, 0), np.inf)
        standard = (inputs - inputs.mean(axis=0)) / spreads
        pca = PCA(min(len(fitted.model.features), MOST_AXES, *standard.shape), random_state=0)
        return pca.set_output(transform="default").fit_transform(standard)


def _unusual(assessment: Assessment, names: list[str]) -> pd.DataFrame:
    """By place in the rows that were checked, the most unusual first."""
    fitted, frame = assessment.estimator._fitted, assessment._problem.frame[names]
    if not fitted.usual or frame.columns.intersection(fitted.usual.columns).empty:
        return pd.DataFrame(columns=["columns"])
    rows = unusual_rows(fitted, Table(frame))
    return rows[rows["is_unusual"]].sort_values("score", ascending=False, kind="stable")
