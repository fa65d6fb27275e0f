"""Computes a model's outputs for the rows of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.definitions import softmax
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Variable
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Choice, best_labels, compute_outputs


def values_by_name(
    model: Model, fills: Mapping[str, float], table: Table
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The column of each named value and feature; and rows by trees, for each later output."""
    names = [name for definition in model.named for name in definition.names]
    trees = [*((Variable(name),) for name in names), *model.explicit.features]
    columns = model.values_of(trees, table, fills).T
    values = dict(zip(names + model.feature_names, columns, strict=True))
    known, results = dict(values), {}
    for output in model.results:
        results[output.name] = compute_outputs(output.trees, known, model.is_bounded)
        known[output.name] = results[output.name][:, 0]
    return values, results


def scores_of(fitted: Fitted, table: Table, n_threads: int = 1) -> Floats:
    """Rows by the scores of a model's clusters. Nothing else of it is computed."""
    assert fitted.model.choice
    return fitted.model.values_of(fitted.model.choice.trees, table, fitted.fills, n_threads)


def probabilities_of(fitted: Fitted, table: Table, n_threads: int = 1) -> Floats:
    """Rows by clusters. A rule's score is 1 or 0 already."""
    scores = scores_of(fitted, table, n_threads)
    return scores if fitted.model.has_rules else softmax(scores)


def outputs_of(
    model: Model, fills: Mapping[str, float], table: Table, chances: bool = False
) -> Any:
    """A data frame of the outputs. A row whose scores are undefined gets no label."""
    values, results = values_by_name(model, fills, table)
    outputs: dict[str, Any] = {name: values[name] for name in model.feature_names}
    for output in model.results:
        scores = results[output.name]
        if not isinstance(output, Choice):
            outputs[output.name] = scores[:, 0]
            continue
        outputs[output.name] = best_labels(output.labels, scores)
        if chances:
            outputs |= zip(output.probability_names, softmax(scores).T, strict=True)
    return pd.DataFrame(outputs)


def bounds_of(model: Model, fills: Mapping[str, float], table: Table) -> Floats:
    """Rows by targets by `low` and `high`, of a model that has those outputs."""
    results = values_by_name(model, fills, table)[1]
    ends = np.hstack([results[output.name] for output in model.extras[-2 * len(model.spreads) :]])
    return ends.reshape(len(ends), -1, 2)
