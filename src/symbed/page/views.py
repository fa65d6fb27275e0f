"""The rows that the page's script draws, as plain data."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from symbed.assessment.assess import Assessment
from symbed.assessment.narrowing import narrowed
from symbed.explain.outcomes import outcome_of
from symbed.formula.magnitudes import deviation
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.page.clusters import cluster_columns
from symbed.page.meaning import ranked_columns
from symbed.page.rows import notable_rows, rows_view
from symbed.page.values import column_of, numbers_of, short
from symbed.tables.composition import log_ratios
from symbed.tables.training import inputs_of

SHOWN_ROWS = 1500
# A model of many columns is shown with fewer rows, so that every column can colour them.
_MOST_CELLS, _MOST_COLUMNS = 120_000, 1000
# Unused columns are offered too, up to this many in all.
_USUAL_COLUMNS, _MOST_AXES = 24, 10


class Views:
    def __init__(self, assessment: Assessment) -> None:
        self._assessment, problem = assessment, assessment._problem
        self._fitted: Fitted = narrowed(assessment.estimator._fitted, problem.frame)
        leading = ranked_columns(assessment)
        others = [c.name for c in self._fitted.columns if c.kind in ("category", "number")]
        self._n_used = min(len(self._fitted.model.columns), _MOST_COLUMNS)
        if profiles := self._fitted.model.profiles:
            # Rows are worth more than the many columns that only the map's parts read.
            n_markers = sum(len(profile.markers) for profile in profiles)
            self._n_used = min(self._n_used, max(n_markers, _MOST_CELLS // SHOWN_ROWS))
        names = dict.fromkeys([*leading, *self._fitted.model.columns, *others])
        self._names = list(names)[: max(self._n_used, _USUAL_COLUMNS)]
        # The listed rows come first. Then held-out rows, so that their picture is full.
        self._notable = notable_rows(assessment)
        is_spare = ~problem.frame.index.isin(assessment.predictions.index)
        order = np.lexsort((np.random.default_rng(0).random(len(is_spare)), is_spare))
        order = np.concatenate([self._notable, order[~np.isin(order, self._notable)]])
        self._rows = order[: min(SHOWN_ROWS, _MOST_CELLS // max(1, len(self._names)))]
        self.frame = problem.frame.iloc[self._rows]

    def data(self) -> dict[str, Any]:
        fitted, assessment, problem = self._fitted, self._assessment, self._assessment._problem
        table = Table(self.frame)
        features = fitted.transform(table)[:, :_MOST_AXES]
        inputs = log_ratios(fitted.columns, inputs_of(fitted.columns, table))
        spreads = np.where(np.ptp(inputs, axis=0), deviation(inputs, 0), np.inf)
        standard = (inputs - inputs.mean(axis=0)) / spreads
        pca = PCA(min(features.shape[1], *standard.shape), random_state=0)
        components = pca.set_output(transform="default").fit_transform(standard)
        asides = cluster_columns(assessment, self._rows) + [
            column_of(part.iloc[self._rows])
            for part in (
                problem.label,
                *(problem.rubric.series[:_MOST_AXES] if problem.rubric else ()),
            )
            if part is not None
        ]
        identifiers = [c.name for c in fitted.columns if c.kind == "identifier"]
        titles = (
            self.frame[identifiers[0]]
            if identifiers
            else [f"row {n}" for n in self.frame.index + 1]
        )
        data = {
            "titles": list(map(short, titles)),
            "columns": [*asides, *(column_of(self.frame[name]) for name in self._names)],
            "nAsides": len(asides),
            "nUsed": self._n_used,
            "nNotable": len(self._notable),
            "features": list(map(numbers_of, features.T)),
            "components": list(map(numbers_of, components.T)),
            "rows": rows_view(assessment, self.frame),
        }
        if problem.target is not None and (
            outcome_of(fitted.model).is_amount or not fitted.model.head
        ):
            data["actual"] = numbers_of(problem.target.iloc[self._rows])
            data["predicted"] = numbers_of(
                assessment.predictions["predicted"].reindex(self.frame.index)
            )
        return data
