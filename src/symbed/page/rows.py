"""What the page says of one row, and which rows it lists."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.explain.effects import sums_of
from symbed.explain.labels import label_of
from symbed.explain.numbers import chance_text
from symbed.explain.outcomes import outcome_of, prediction_of
from symbed.explain.reasons import all_reasons
from symbed.explain.summary import aliases_of
from symbed.formula.magnitudes import LARGEST, deviation
from symbed.formula.operators import Floats, Ints, Operator
from symbed.formula.table import Table
from symbed.formula.tree import Column, Constant, Tree
from symbed.model.model import Fitted
from symbed.page.clusters import are_several, chances_of
from symbed.page.values import numbers_of, short

_MOST_NOTABLE, _MOST_REASONS = 10, 5


def notable_rows(assessment: Assessment) -> Ints:
    """The places of the worst-predicted rows, those least sure of a cluster, or the oddest."""
    fitted: Fitted = assessment.estimator._fitted
    frame, target, head = assessment._problem.frame, assessment._problem.target, fitted.model.head
    features, held_out = fitted.transform(Table(frame)), assessment.predictions["predicted"]
    with np.errstate(all="ignore"):
        if are_several(fitted):
            badness = 1 - chances_of(fitted, frame).max(axis=1)
        elif fitted.model.profiles:
            # The edge of this kind of map is no more unusual than its middle.
            badness = np.zeros(len(frame))
        elif not head:
            badness = _distances(features)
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


def _distances(features: Floats) -> Floats:
    """Mahalanobis's, squared."""
    finite = np.clip(np.nan_to_num(features), -LARGEST, LARGEST)
    standard = (finite - finite.mean(axis=0)) / np.where(
        np.ptp(finite, axis=0), deviation(finite, 0), np.inf
    )
    axes, sizes, _ = np.linalg.svd(standard, full_matrices=False)
    return np.asarray((axes[:, sizes > 1e-8 * sizes[0]] ** 2).sum(axis=1))


def rows_view(assessment: Assessment, frame: pd.DataFrame) -> dict[str, Any]:
    """Each fact has a value for every row. A reason is a term's place, and its amount."""
    fitted: Fitted = assessment.estimator._fitted
    table, sums, aliases = Table(frame), sums_of(fitted.model), aliases_of(fitted)
    outcome, amounts = outcome_of(fitted.model), all_reasons(fitted, table)[1]
    order = np.argsort(-np.abs(amounts), axis=1, kind="stable")[:, :_MOST_REASONS]
    largest = np.take_along_axis(amounts, order, axis=1)

    def name_of(term: Tree) -> str:
        """A marker goes by its column, whatever scale it is put on."""
        leaves = [node for node in term if not isinstance(node, Constant | Operator)]
        if fitted.model.profiles and len(leaves) == 1 and isinstance(leaves[0], Column):
            return leaves[0].name
        return label_of(term, aliases)

    terms = [
        outcome.title(total.output) + short(name_of(effect.tree), 80)
        for total in sums
        for effect in total.effects
    ]
    chances = chances_of(fitted, frame).max(axis=1) if are_several(fitted) else []
    return {
        "chances": list(map(chance_text, chances)),
        "facts": _facts(assessment, frame),
        "terms": terms,
        "reasons": order.tolist(),
        "amounts": [
            [float(f"{v:.3g}") if np.isfinite(v) else None for v in row] for row in largest
        ],
        "isFactor": outcome.is_factor,
    }


def _facts(assessment: Assessment, frame: pd.DataFrame) -> list[tuple[str, list[Any]]]:
    fitted: Fitted = assessment.estimator._fitted
    if not fitted.model.head:
        return []
    held_out = assessment.predictions["predicted"]
    facts = prediction_of(fitted.model).facts(
        fitted.transform(Table(frame)),
        assessment._problem.target.loc[frame.index],
        held_out.reindex(frame.index) if len(held_out) else None,
        partial(short, longest=24),
    )
    return [(name, v if isinstance(v, list) else numbers_of(v)) for name, v in facts.items()]
