"""What the page says of one row, and which rows it lists."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.explain.labels import label_of
from symbed.explain.reasons import all_reasons, leads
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
from symbed.page.clusters import are_several, probabilities_by_cluster
from symbed.page.values import numbers_of, short

_MOST_NOTABLE, _MOST_REASONS, MOST_AXES = 10, 5, 10


def notable_rows(assessment: Assessment) -> Ints:
    """The places of the worst-predicted rows, or of those least sure of their cluster."""
    fitted: Fitted = assessment.estimator._fitted
    frame, target, head = assessment._problem.frame, assessment._problem.target, fitted.model.head
    features, held_out = fitted.transform(Table(frame)), assessment.predictions["predicted"]
    with np.errstate(all="ignore"):
        if are_several(fitted):
            badness = 1 - probabilities_by_cluster(fitted, frame).max(axis=1)
        elif not head:
            badness = np.zeros(len(frame))
        else:
            guesses = (
                held_out
                if len(held_out)
                else pd.DataFrame(head.predict(features), frame.index).squeeze(axis=1)
            )
            outcome = prediction_of(fitted.model)
            badness = outcome.misses(features, guesses.reindex(frame.index), target)
    order = np.argsort(-np.nan_to_num(badness), kind="stable")[:_MOST_NOTABLE]
    return order[badness[order] > 0]


def rows_view(assessment: Assessment, fitted: Fitted, frame: pd.DataFrame) -> dict[str, Any]:
    """Of the saved model, or a smaller one. A reason is a term's place, and its amount."""
    model, table = fitted.model, Table(frame)
    is_saved, features = model is assessment.estimator._fitted.model, fitted.transform(table)
    terms, amounts = _reasons(fitted, table)
    order = np.argsort(-np.abs(amounts), axis=1, kind="stable")[:, :_MOST_REASONS]
    largest = np.take_along_axis(amounts, order, axis=1)
    order += len(terms) * np.take_along_axis(_fails(fitted, terms, table), order, axis=1)
    terms += [(_denied(text), tree) for text, tree in terms]
    probabilities, rivals = [], []
    if are_several(fitted):
        probabilities = probabilities_by_cluster(fitted, frame).max(axis=1)
        rivals = np.argsort(-scores_of(fitted, table), axis=1, kind="stable")[:, 1].tolist()
    count = MOST_AXES if is_saved or not model.head else 2
    return {
        "features": list(map(numbers_of, features.T[:count])),
        "axes": [
            {"label": name}
            | ({} if model.profiles else {"low": words.ends[0], "high": words.ends[1]})
            for name, words in zip(model.feature_names[:count], words_of(fitted), strict=False)
        ],
        "probabilities": list(map(probability_text, probabilities)),
        "rivals": rivals,
        "facts": _facts(assessment, fitted, frame, features, is_saved),
        "terms": [text for text, _ in terms],
        "reads": [list(map(short, columns_of(tree)[:_MOST_REASONS])) for _, tree in terms],
        "reasons": order.tolist(),
        "amounts": numbers_of(largest, 3),
        "isFactor": outcome_of(model).is_factor,
    }


def _fails(fitted: Fitted, terms: list[tuple[str, Tree]], table: Table) -> Bools:
    """Rows by terms: whether it is a condition that the row does not meet."""
    fails = np.zeros((table.n_rows, len(terms)), bool)
    for place, (_, tree) in enumerate(terms):
        if tree and (isinstance(tree[-1], Category | Missing) or tree[-1] in COMPARISONS.values()):
            fails[:, place] = fitted.model.values_of([tree], table, fitted.fills)[:, 0] == 0
    return fails


def _denied(condition: str) -> str:
    return (
        condition.replace(' is "', ' is not "', 1) if ' is "' in condition else f"not {condition}"
    )


def _reasons(fitted: Fitted, table: Table) -> tuple[list[tuple[str, Tree]], Floats]:
    aliases, outcome = aliases_of(fitted), outcome_of(fitted.model)

    def name_of(term: Tree) -> str:
        """A marker goes by its column, whatever scale it is put on."""
        leaves = [node for node in term if not isinstance(node, Constant | Operator)]
        if fitted.model.profiles and len(leaves) == 1 and isinstance(leaves[0], Column):
            return leaves[0].name
        return short(label_of(term, aliases), 160) if term else "Its lead in an average row"

    terms, amounts = (leads if outcome.has_rivals else all_reasons)(fitted, table)
    return [(title + name_of(tree), tree) for title, tree in terms], amounts


def _facts(
    assessment: Assessment, fitted: Fitted, frame: pd.DataFrame, features: Floats, is_saved: bool
) -> list[tuple[str, list[Any]]]:
    if not fitted.model.head:
        return []
    held_out = assessment.predictions["predicted"]
    facts = prediction_of(fitted.model).facts(
        features,
        assessment._problem.target.loc[frame.index],
        held_out.reindex(frame.index) if len(held_out) and is_saved else None,
        partial(short, longest=24),
    )
    if len(fitted.model.spreads) == 1 and is_saved:
        ends = bounds_of(with_interval(fitted, 0.9).model, fitted.fills, Table(frame))[:, 0]
        facts["90% interval"] = [f"{low} to {high}" for low, high in numbers_of(ends)]
    return [(name, v if isinstance(v, list) else numbers_of(v)) for name, v in facts.items()]
