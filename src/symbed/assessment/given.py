"""The user's own clusters or map, which every repeated search must be given too."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.errors import SymbedError
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.given import Given, given_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.heads import Hazards, Several
from symbed.model.model import Fitted
from symbed.tables.target import per_row


def passed_to(estimator: Any, clusters: Any, layout: Any) -> dict[str, Any]:
    """The arguments of `fit` that the user passed."""
    pairs = ("clusters", clusters), ("layout", layout)
    passed = {name: value for name, value in pairs if value is not None}
    if passed and not isinstance(estimator, FormulaClusters):
        raise SymbedError(f"{min(passed)}= is only for a FormulaClusters. Did you mean label=?")
    return passed


def given_for(model: Any, passed: dict[str, Any], n_rows: int) -> Given:
    """What was passed, or else what the fitted `model` remembers for as many rows."""
    given = given_of(passed.get("clusters"), passed.get("layout"), n_rows, "auto")
    remembered: Given = getattr(model, "_given", Given())
    # A model's file has only its faithfulness to show that something was given.
    accuracy, r2 = (
        getattr(model._fitted.model.faithfulness, name, None) for name in ("accuracy", "r2")
    )
    for name, score in (("clusters", accuracy), ("layout", r2)):
        values = getattr(remembered, name)
        was_given = values is not None or score is not None
        if name in passed and not was_given:
            raise SymbedError(
                f"This model was fitted without {name}=. Pass an estimator that is not fitted "
                "yet, or compare with label=."
            )
        if was_given and name not in passed:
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
    """Those that have all that is given."""
    is_complete = np.ones(n_rows, bool) if given.clusters is None else given.clusters >= 0
    if given.layout is not None:
        is_complete &= ~np.isnan(given.layout).any(axis=1)
    return np.flatnonzero(is_complete)


def series_of(values: Any, name: str, n_rows: int) -> Any:
    if values is None:
        return None
    if isinstance(values, str):
        raise SymbedError(f"{name} takes a value for each row, not a column's name.")
    cells = per_row(values)
    flat = cells.array if isinstance(cells, pd.Series) else np.asarray(cells).ravel()
    if len(flat) != n_rows:
        raise SymbedError(f"The table has {n_rows:,} rows, but {name} has {len(flat):,}.")
    return pd.Series(flat, name=getattr(values, "name", None) or name)


def frame_of(target: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    if len(target) != n_rows:
        raise SymbedError(f"The table has {n_rows:,} rows, but y has {len(target):,}.")
    return target


def rows_with_targets(fitted: Fitted, table: Table, y: Any) -> Rows:
    """Those that can be scored. Of several targets, one is enough."""
    has_cells, model = pd.DataFrame(y).notna(), fitted.model
    is_known = has_cells.any(axis=1) if isinstance(model.head, Several) else has_cells.all(axis=1)
    is_exposed = table.numbers(model.exposure) > 0 if model.exposure else True
    return np.flatnonzero(is_known.to_numpy() & is_exposed)


def weights_of(sample_weight: Any, n_rows: int) -> Floats | None:
    """A missing weight is 0 here: a fit has refused it already, unless its row has no target."""
    if (series := series_of(sample_weight, "sample_weight", n_rows)) is None:
        return None
    weights = np.nan_to_num(Table(series.to_frame("weights")).numbers("weights"), posinf=-1)
    if (weights < 0).any() or not weights.any():
        raise SymbedError("Weights must be finite, none negative, and not all 0.")
    return weights


def classes_in(fitted: Fitted, y: Any, label: Any = None) -> Any:
    """What a sample must keep some of each of: the classes, the events, the labels, or None."""
    head = fitted.model.head
    if y is None:
        return label
    if isinstance(head, Hazards):
        return y.iloc[:, 1].to_numpy(float, na_value=np.nan)
    return y if head and head.classes else None
