"""For estimators whose outputs are sums of effects: `terms_` and `explain`."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from symbed.estimators.base import FormulaEstimator, Scope, SearchResult
from symbed.explain.card import card_of
from symbed.explain.effects import contribution_table, terms_of, with_moments
from symbed.formula.digits import to_digits
from symbed.formula.tree import Tree
from symbed.model.model import Fitted, Model
from symbed.tables.composition import with_floors
from symbed.tables.sampling import evenly_spaced
from symbed.tables.training import Training

# The sampling error of a mean over this many rows is under 1% of a standard deviation.
_MOST_ROWS = 20_000


def spaced_rows(training: Training) -> slice:
    """Evenly spaced rows: enough to measure means and variances."""
    return evenly_spaced(len(training.values), _MOST_ROWS)


class Explaining(FormulaEstimator):
    def _record(self, training: Training, result: SearchResult, scope: Scope) -> Fitted:
        """Each model gets its effects' means and standard deviations, and its columns' floors."""
        read = training.reader(spaced_rows(training))

        @cache
        def moments_of(tree: Tree) -> tuple[float, float]:
            values = np.nan_to_num(read(tree))
            # Dividing by the largest value keeps the squares from overflowing.
            size = np.abs(values).max() or 1.0
            mean, deviation = size * np.mean(values / size), size * np.std(values / size)
            return to_digits(mean, 12), to_digits(deviation, 6)

        def measure(model: Model) -> Model:
            return with_floors(with_moments(model, moments_of), training.columns)

        return super()._record(training, result.map_models(measure), scope)

    @property
    def terms_(self) -> Any:
        """A data frame of the effects. `share` is each one's part in its output's spread."""
        terms, card = terms_of(self._fitted.model), card_of(self._fitted)
        return terms.assign(points=[points for _, points in card.lines]) if card else terms

    def explain(self, X: Any) -> Any:
        """A data frame of each effect's `contribution` to each `output` of each `row`.

        With the `baseline` term, they add up to the output, before any clip, exp or softmax.
        """
        table = self._new_rows(X)
        rows = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(table.n_rows)
        return contribution_table(self._fitted, table, rows)
