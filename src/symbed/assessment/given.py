"""The user's own clusters or map, which every repeated search must be given too."""

from typing import Any

import numpy as np

from symbed.assessment.splits import Rows
from symbed.errors import SymbedError
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.given import Given, given_of


def given_arguments(estimator: Any, clusters: Any, layout: Any) -> dict[str, Any]:
    """Those of these arguments of `fit` that the user passed."""
    pairs = ("clusters", clusters), ("layout", layout)
    arguments = {name: value for name, value in pairs if value is not None}
    if arguments and not isinstance(estimator, FormulaClusters):
        raise SymbedError(f"{min(arguments)}= is only for a FormulaClusters. Did you mean label=?")
    return arguments


def given_for(model: Any, arguments: dict[str, Any], n_rows: int) -> Given:
    """What was passed, or else what the fitted `model` remembers for as many rows."""
    given = given_of(arguments.get("clusters"), arguments.get("layout"), n_rows, "auto")
    remembered: Given = getattr(model, "_given", Given())
    # A model's file has only its faithfulness to show that something was given.
    faithfulness = model._fitted.model.faithfulness
    for name, measure in (("clusters", "accuracy"), ("layout", "r2")):
        values = getattr(remembered, name)
        was_given = values is not None or getattr(faithfulness, measure, None) is not None
        if name in arguments and not was_given:
            raise SymbedError(
                f"This model was fitted without {name}=. Pass an estimator that is not fitted "
                "yet, or compare with label=."
            )
        if was_given and name not in arguments:
            if values is None or len(values) != n_rows:
                raise SymbedError(
                    f"This model was fitted to your own {name}, which the repeated searches need "
                    f"too. Pass {name}= for these {n_rows:,} rows."
                )
            labels = remembered.labels if name == "clusters" else given.labels
            given = given._replace(labels=labels, **{name: values})
    if given.layout is not None and given.layout.shape[1] != len(model.formulas_):
        raise SymbedError(f"layout must have a column for each axis: {len(model.formulas_)}.")
    return given


def complete_rows(given: Given, n_rows: int) -> Rows:
    """The rows that have all that is given."""
    is_complete = np.ones(n_rows, bool) if given.clusters is None else given.clusters >= 0
    if given.layout is not None:
        is_complete &= ~np.isnan(given.layout).any(axis=1)
    return np.flatnonzero(is_complete)
