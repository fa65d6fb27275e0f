"""A card in words, and what each cut-off does to the rows."""

from typing import Any

import numpy as np
from scipy.special import expit

from symbed.assessment.assess import Assessment
from symbed.assessment.rubrics.classes import Classes
from symbed.explain.card import card_of, question_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Tree, columns_of
from symbed.model.model import Fitted
from symbed.outcomes import prediction_of
from symbed.page.values import short

# Finer towards the ends, where a rare class has all its rows.
_CUT_OFFS = np.concatenate([np.arange(1, 10), np.arange(10, 991, 10), np.arange(991, 1000)]) / 1000


def card_view(assessment: Assessment, fitted: Fitted) -> dict[str, Any] | None:
    if not ((card := card_of(fitted)) and (rubric := assessment._problem.rubric)):
        return None
    target, outcome = short(rubric.name), prediction_of(fitted.model)
    trees = fitted.model.features
    questions = map(question_of, trees)
    exclusions = _exclusions(trees, fitted.transform(Table(assessment._problem.frame)))
    return {
        "lines": [
            (question, points, excluded)
            for question, (_, points), excluded in zip(
                questions, card.lines, exclusions, strict=True
            )
        ],
        "what": f"that {target} is {short(card.label)}"
        if rubric.classes
        else outcome.plotted(target, short).removeprefix("probability "),
        "probabilities": card.probabilities,
        "gaps": card.gaps,
    }


def _exclusions(conditions: tuple[Tree, ...], is_met: Floats) -> list[list[int]]:
    """For each condition, the others on a column of its own that no row meets together with it."""
    n_both, columns = is_met.T @ is_met, [set(columns_of(tree)) for tree in conditions]
    return [
        [int(other) for other in np.flatnonzero(counts == 0) if columns[other] & names]
        for counts, names in zip(n_both, columns, strict=True)
    ]


def cut_off_view(assessment: Assessment) -> dict[str, Any] | None:
    """For two classes, on held-out rows. But a card's counts are its own, on its training rows.

    The folds' cards have other points, so their counts would not be those of the printed card.
    """
    fitted: Fitted = assessment.estimator._fitted
    model, rubric, probabilities = (
        fitted.model,
        assessment._problem.rubric,
        assessment._probabilities,
    )
    if not (isinstance(rubric, Classes) and len(rubric.classes) == 2 and len(probabilities)):
        return None
    label, rows = rubric.focus.label, rubric.target.index.get_indexer(probabilities.index)
    scores, cuts = probabilities.to_numpy(), _CUT_OFFS
    names, cut_probabilities = [f"a probability of {100 * cut:.3g}% or more" for cut in cuts], cuts
    if (points := model.points) and (card := card_of(fitted)):
        label, rows = rubric.classes[1], np.arange(len(rubric.target))
        scores = fitted.transform(Table(assessment._problem.frame)) @ np.array(points.each)
        cuts = np.array(list(card.probabilities))
        cut_probabilities = expit(points.slope * (cuts - 0.5) + points.intercept)
        names = [f"a total of {total} or more" for total in card.probabilities]
    is_positive, weights = rubric.target.to_numpy()[rows] == label, rubric.weights[rows]
    sizes = np.array([weights * is_positive, weights * ~is_positive])
    above, (positives, negatives) = sizes @ (scores[:, None] >= cuts), sizes.sum(axis=1)
    if not (positives and negatives):
        return None
    steps = [
        {
            "name": name,
            "hits": f"{hits:,.0f}",
            "misses": f"{abs(positives - hits):,.0f}",
            "alarms": f"{alarms:,.0f}",
            "passes": f"{abs(negatives - alarms):,.0f}",
            "sensitivity": f"{hits / positives:.0%}",
            "specificity": f"{abs(1 - alarms / negatives):.0%}",
            "precision": f"{hits / (hits + alarms):.0%}" if hits + alarms else "none picked",
        }
        for name, hits, alarms in zip(names, *above, strict=True)
    ]
    usual = rubric.focus.share if rubric.focus.is_rare and label == rubric.focus.label else 0.5
    return {
        "label": short(label),
        "other": short(next(other for other in rubric.classes if other != label)),
        "steps": steps,
        "start": int(np.abs(cut_probabilities - usual).argmin()),
    }
