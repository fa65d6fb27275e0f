"""What the page says of one row, and which rows it lists."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.explain.labels import label_of
from symbed.explain.reasons import all_reasons, margin_contributions
from symbed.explain.summary import aliases_of
from symbed.explain.words import words_of
from symbed.formula.number_words import probability_text
from symbed.formula.operators import COMPARISONS, Bools, Floats, Ints, Operator
from symbed.formula.table import Table
from symbed.formula.tree import Category, Column, Constant, Missing, Tree, columns_of
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted
from symbed.model.results import bounds_of, scores_of
from symbed.outcomes import outcome_of, prediction_of
from symbed.page.clusters import probabilities_by_cluster
from symbed.page.values import numbers_of, short

MOST_AXES, MOST_LISTED, _MOST_REASONS = 10, 10, 5


def notable_rows(assessment: Assessment) -> Ints:
    """The positions of the worst-predicted rows, or of those least sure of their cluster."""
    fitted, problem, frame = assessment._fitted, assessment._problem, assessment._problem.frame
    with np.errstate(all="ignore"):
        if problem.has_clusters:
            misfits = 1 - probabilities_by_cluster(fitted, frame).max(axis=1)
        elif glm := fitted.model.glm:
            features = fitted.transform(Table(frame))
            predicted = assessment.predictions["predicted"]
            if not len(predicted):
                predicted = pd.DataFrame(glm.predict(features), frame.index).squeeze(axis=1)
            outcome = prediction_of(fitted.model)
            misfits = outcome.misfit(features, predicted.reindex(frame.index), problem.target)
        else:
            return np.arange(0)
    order = np.argsort(-np.nan_to_num(misfits), kind="stable")[:MOST_LISTED]
    return order[misfits[order] > 0]


def rows_view(assessment: Assessment, fitted: Fitted, frame: pd.DataFrame) -> dict[str, Any]:
    """What the script needs of each row, for the saved model or a smaller one.

    A row's `reasons` are positions among the `terms`, and its `amounts` their contributions.
    """
    model, table = fitted.model, Table(frame)
    is_saved, features = model is assessment._fitted.model, fitted.transform(table)
    terms, contributions = _contributions(fitted, table)
    reasons = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :_MOST_REASONS]
    amounts = np.take_along_axis(contributions, reasons, axis=1)
    # Each term comes again as its negation, for the rows that do not meet it.
    reasons += len(terms) * np.take_along_axis(_is_unmet(fitted, terms, table), reasons, axis=1)
    terms += [(_negate(text), tree) for text, tree in terms]
    probabilities, rivals = [], []
    if len(model.profiles) > 1:
        probabilities = probabilities_by_cluster(fitted, frame).max(axis=1)
        rivals = np.argsort(-scores_of(fitted, table), axis=1, kind="stable")[:, 1].tolist()
    n_axes = MOST_AXES if is_saved or not model.glm else 2
    axes = [{"label": name} for name in model.feature_names[:n_axes]]
    if not model.profiles:
        for axis, words in zip(axes, words_of(fitted), strict=False):
            axis["low"], axis["high"] = words.ends
    return {
        "features": list(map(numbers_of, features.T[:n_axes])),
        "axes": axes,
        "probabilities": list(map(probability_text, probabilities)),
        "rivals": rivals,
        "facts": _facts(assessment, fitted, frame, features, is_saved) if model.glm else [],
        "terms": [text for text, _ in terms],
        "reads": [list(map(short, columns_of(tree)[:_MOST_REASONS])) for _, tree in terms],
        "reasons": reasons.tolist(),
        "amounts": numbers_of(amounts, 3),
        "isFactor": outcome_of(model).is_factor,
    }


def _contributions(fitted: Fitted, table: Table) -> tuple[list[tuple[str, Tree]], Floats]:
    """Each term after its name, and the contributions as rows by terms."""
    aliases = aliases_of(fitted)

    def name_of(term: Tree) -> str:
        if not term:
            return "Its lead in an average row"
        leaves = [node for node in term if not isinstance(node, Constant | Operator)]
        if fitted.model.profiles and len(leaves) == 1 and isinstance(leaves[0], Column):
            # A marker goes by its column, whatever scale it is put on.
            return leaves[0].name
        return short(label_of(term, aliases), 160)

    explain = margin_contributions if outcome_of(fitted.model).has_rivals else all_reasons
    terms, contributions = explain(fitted, table)
    return [(title + name_of(tree), tree) for title, tree in terms], contributions


def _is_unmet(fitted: Fitted, terms: list[tuple[str, Tree]], table: Table) -> Bools:
    """Rows by terms: whether the term is a condition that the row does not meet."""
    is_unmet = np.zeros((table.n_rows, len(terms)), bool)
    for index, (_, tree) in enumerate(terms):
        if tree and (isinstance(tree[-1], Category | Missing) or tree[-1] in COMPARISONS.values()):
            is_unmet[:, index] = fitted.model.values_of([tree], table, fitted.fills)[:, 0] == 0
    return is_unmet


def _negate(condition: str) -> str:
    if ' is "' in condition:
        return condition.replace(' is "', ' is not "', 1)
    return f"not {condition}"


def _facts(
    assessment: Assessment, fitted: Fitted, frame: pd.DataFrame, features: Floats, is_saved: bool
) -> list[tuple[str, list[Any]]]:
    """Only the saved model has held-out predictions and prediction intervals."""
    actual, held_out = assessment._problem.target.loc[frame.index], None
    if is_saved and len(assessment.predictions):
        held_out = assessment.predictions["predicted"].reindex(frame.index)
    outcome = prediction_of(fitted.model)
    facts = outcome.row_facts(features, actual, held_out, partial(short, longest=24))
    if is_saved and len(fitted.model.spreads) == 1:
        bounds = bounds_of(with_interval(fitted, 0.9).model, fitted.fills, Table(frame))[:, 0]
        facts["90% interval"] = [f"{low} to {high}" for low, high in numbers_of(bounds)]
    return [
        (title, cells if isinstance(cells, list) else numbers_of(cells))
        for title, cells in facts.items()
    ]
