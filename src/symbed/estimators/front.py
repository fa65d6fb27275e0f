"""What the three default estimators share: a front of models, from small to large."""

import copy
from numbers import Real
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from symbed.errors import SymbedError
from symbed.estimators.explaining import Explaining
from symbed.formula.formula import Formula


class FrontEstimator(Explaining):
    @property
    def front_(self) -> Any:
        """A data frame of the models that beat all the smaller ones. `score` is from training."""
        check_is_fitted(self)
        return pd.DataFrame(
            {
                "n_features": model.n_features,
                "max_nodes": model.widest,
                "n_nodes": model.n_nodes,
                "n_columns": len(model.columns),
                "score": model.score,
                "chosen": model is self._fitted.model,
                "formulas": [Formula(tree) for tree in model.features],
            }
            for model in self._fitted.staircase
        )

    def choose(
        self,
        max_nodes: int | None = None,
        max_features: int | None = None,
        total_nodes: int | None = None,
    ) -> Self:
        """A fitted copy that holds the best model that was found within these limits.

        The copy's own `max_nodes` and `max_features` are that model's size.
        """
        check_is_fitted(self)
        limits = {"max_nodes": max_nodes, "max_features": max_features, "total_nodes": total_nodes}
        for name, limit in limits.items():
            if limit is not None and not isinstance(limit, Real):
                raise SymbedError(f"{name} must be a number, not {limit!r}.")
        fitted = self._fitted.choose(max_nodes, max_features, total_nodes)
        size = {name: value for name, value in fitted.parameters.items() if name in limits}
        return copy.copy(self).set_params(**size)._adopt(fitted)
