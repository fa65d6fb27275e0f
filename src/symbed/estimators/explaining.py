"""For estimators whose outputs are sums of effects: `terms_` and `explain`."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from symbed.estimators.base import FormulaEstimator
from symbed.explain.card import card_of
from symbed.explain.effects import explained, terms_of, with_moments
from symbed.formula.digits import to_digits
from symbed.formula.tree import Tree
from symbed.model.model import History, Model
from symbed.tables.composition import with_floors
from symbed.tables.training import Training

_MOST_ROWS = 20_000


class Explaining(FormulaEstimator):
    def _keep(
        self, training: Training, model: Model, history: History, front: Sequence[Model] = ()
    ) -> Self:
        read = training.reader(slice(None, None, -(-len(training.values) // _MOST_ROWS)))

        @cache
        def moments_of(tree: Tree) -> tuple[float, float]:
            values = np.nan_to_num(read(tree))
            size = np.abs(values).max() or 1.0
            centre, spread = (size * moment(values / size) for moment in (np.mean, np.std))
            return to_digits(centre, 12), to_digits(spread, 6)

        measured = {
            each: with_floors(with_moments(each, moments_of), training.columns)
            for each in {*front, model}
        }
        return super()._keep(
            training, measured[model], history, list(map(measured.__getitem__, front))
        )

    @property
    def terms_(self) -> Any:
        """A data frame of the effects. `share` is each one's part in its output's spread."""
        check_is_fitted(self)
        terms, card = terms_of(self._fitted.model), card_of(self._fitted)
        return terms.assign(points=[points for _, points in card.lines]) if card else terms

    def explain(self, X: Any) -> Any:
        """A data frame of each effect's `contribution` to each `output` of each `row`.

        With the `baseline` term, they add up to the output, before any clip, exp or softmax.
        """
        table = self._new_rows(X)
        rows = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(table.n_rows)
        return explained(self._fitted, table, rows)
