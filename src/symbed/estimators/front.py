"""For the estimators that keep a Pareto front of models, from small to large."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from symbed.constraints.request import Request
from symbed.errors import SymbedError
from symbed.estimators.explaining import Explaining
from symbed.formula.formula import Formula
from symbed.formula.printer import to_text
from symbed.formula.tree import Tree
from symbed.formula.vocabulary import allowed_operators
from symbed.model.model import SIZES
from symbed.tables.training import Training


@dataclass(eq=False, repr=False, kw_only=True)
class Steering:
    """The parameters by which a user steers a default search, and the request that they make.

    As the last base of an estimator, it puts them first among the keyword arguments.
    """

    operators: Sequence[str] | str | None = None
    init: Sequence[str | Formula] | None = None
    max_iter: int = 24_000

    def _request_for(self, max_features: int, max_nodes: int, **details: Any) -> Request:
        operators, are_named = allowed_operators(self.operators), self.operators is not None
        return Request(
            max_features, max_nodes, frozenset(operators), are_named, self.max_iter, **details
        )


def distinct_required_terms(training: Training, trees: list[Tree]) -> list[Tree]:
    """The terms that every model on the front must have. A constant one is refused."""
    for tree in trees:
        if not np.ptp(training.reader()(tree)):
            raise SymbedError(f"The required term {to_text(tree)} is the same in every row.")
    return list(dict.fromkeys(trees))


class FrontEstimator(Explaining):
    @property
    def front_(self) -> Any:
        """A data frame of the models that beat all the smaller ones. `score` is from training."""
        return pd.DataFrame(
            {
                "n_features": model.n_features,
                "max_nodes": model.widest,
                "n_nodes": model.n_nodes,
                "n_columns": len(model.columns),
                "score": model.score,
                "chosen": model is self._fitted.model,
                "formulas": model.as_formulas(),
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
        limits = {"max_nodes": max_nodes, "max_features": max_features, "total_nodes": total_nodes}
        for name, limit in limits.items():
            if limit is not None and not isinstance(limit, Real):
                raise SymbedError(f"{name} must be a number, not {limit!r}.")
        fitted = self._fitted.choose(max_nodes, max_features, total_nodes)
        size = {name: value for name, value in fitted.parameters.items() if name in SIZES}
        return copy.copy(self).set_params(**size)._adopt(fitted)
