"""A card in words, and what each cut-off does to the held-out rows."""

from typing import Any

import numpy as np
from scipy.special import expit

from symbed.assessment.assess import Assessment
from symbed.assessment.rubrics.classes import Classes
from symbed.explain.card import card_of, question_of
from symbed.explain.outcomes import prediction_of
from symbed.model.model import Fitted
from symbed.page.values import short

# Finer towards the ends, where a rare class has all its rows.
_CUT_OFFS = np.concatenate([np.arange(1, 10), np.arange(10, 991, 10), np.arange(991, 1000)]) / 1000


def card_view(assessment: Assessment, fitted: Fitted) -> dict[str, Any] | None:
    if not ((card := card_of(fitted)) and (rubric := assessment._problem.rubric)):
        return None
    target, outcome = short(rubric.name), prediction_of(fitted.model)
    questions = map(question_of, fitted.model.features)
    return {
        "lines": list(zip(questions, (points for _, points in card.lines), strict=True)),
        "what": f"that {target} is {short(card.label)}"
        if rubric.classes
        else outcome.plotted(target, short).removeprefix("chance "),
        "chances": card.chances,
        "gaps": card.gaps,
    }


def cut_off_view(assessment: Assessment) -> dict[str, Any] | None:
    """For two classes. A card's cut-offs are its totals, by the chances that they stand for."""
    model, rubric, chances = (
        assessment.estimator._fitted.model,
        assessment._problem.rubric,
        assessment._chances,
    )
    if not (isinstance(rubric, Classes) and len(rubric.classes) == 2 and len(chances)):
        return None
    label, rows = rubric.focus.label, rubric.target.index.get_indexer(chances.index)
    if (points := model.points) and (card := card_of(assessment.estimator._fitted)):
        chances, label = chances if label == rubric.classes[1] else 1 - chances, rubric.classes[1]
        cuts = expit(points.slope * (np.array(list(card.chances)) - 0.5) + points.intercept)
        names = [f"a total of {total} or more" for total in card.chances]
    else:
        cuts, names = _CUT_OFFS, [f"a chance of {100 * cut:.3g}% or more" for cut in _CUT_OFFS]
    is_positive, weights = rubric.target.to_numpy()[rows] == label, rubric.weights[rows]
    sizes = np.array([weights * is_positive, weights * ~is_positive])
    above, (positives, negatives) = sizes @ (chances.to_numpy()[:, None] >= cuts), sizes.sum(axis=1)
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
        "start": int(np.abs(cuts - usual).argmin()),
    }
