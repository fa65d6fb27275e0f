"""A score card as questions, and the confusion matrix at each cut-off."""

from typing import Any

import numpy as np
from scipy.special import expit

from symbed.assessment.assess import Assessment
from symbed.explain.card import card_of, question_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Tree, columns_of
from symbed.model.model import Fitted
from symbed.outcomes.classes import Classes
from symbed.page.values import short

# The steps are finer towards the ends, where a rare class has all its rows.
_CUT_OFFS = np.concatenate([np.arange(1, 10), np.arange(10, 991, 10), np.arange(991, 1000)]) / 1000


def card_view(assessment: Assessment, fitted: Fitted) -> dict[str, Any] | None:
    """Of the saved model or a smaller one, if that is a card."""
    card, outcome = card_of(fitted), assessment._problem.outcome
    if not (card and outcome):
        return None
    target, conditions = short(outcome.target_name), fitted.model.features
    exclusions = _exclusions(conditions, fitted.transform(Table(assessment._problem.frame)))
    points = [line[1] for line in card.lines]
    if outcome.classes:
        event = f"that {target} is {short(card.label)}"
    else:
        event = outcome.axis_label(target, short).removeprefix("probability ")
    return {
        "lines": list(zip(map(question_of, conditions), points, exclusions, strict=True)),
        "event": event,
        "probabilities": card.probabilities,
        "gaps": card.gaps,
    }


def _exclusions(conditions: tuple[Tree, ...], is_met: Floats) -> list[list[int]]:
    """For each condition, the others that share a column with it and that no row meets with it."""
    n_both, columns = is_met.T @ is_met, [set(columns_of(tree)) for tree in conditions]
    return [
        [int(other) for other in np.flatnonzero(counts == 0) if columns[other] & names]
        for counts, names in zip(n_both, columns, strict=True)
    ]


def cut_off_view(assessment: Assessment) -> dict[str, Any] | None:
    """For two classes, on held-out rows. But a card's counts are its own, on its training rows.

    The folds' cards have other points, so their counts would not be those of the printed card.
    """
    fitted, outcome = assessment._fitted, assessment._problem.outcome
    held_out = assessment._probabilities
    if not (isinstance(outcome, Classes) and len(outcome.classes) == 2 and len(held_out)):
        return None
    if (points := fitted.model.points) and (card := card_of(fitted)):
        label, rows = outcome.classes[1], np.arange(len(outcome.target))
        scores = fitted.transform(Table(assessment._problem.frame)) @ np.array(points.each)
        cuts = np.array(list(card.probabilities))
        probabilities = expit(points.slope * (cuts - 0.5) + points.intercept)
        names = [f"a total of {total} or more" for total in card.probabilities]
    else:
        label, rows, scores = outcome.focus.label, held_out.index.to_numpy(), held_out.to_numpy()
        cuts = probabilities = _CUT_OFFS
        names = [f"a probability of {100 * cut:.3g}% or more" for cut in cuts]
    is_positive = outcome.target.to_numpy()[rows] == label
    weights = outcome.weights[rows] * np.array([is_positive, ~is_positive])
    totals, flagged = weights.sum(axis=1), weights @ (scores[:, None] >= cuts)
    if not totals.all():
        return None
    steps = [
        _confusion(name, counts, totals) for name, counts in zip(names, flagged.T, strict=True)
    ]
    is_rare = outcome.focus.is_rare and label == outcome.focus.label
    start = outcome.focus.share if is_rare else 0.5
    return {
        "label": short(label),
        "other": short(next(other for other in outcome.classes if other != label)),
        "steps": steps,
        "start": int(np.abs(probabilities - start).argmin()),
    }


def _confusion(name: str, flagged: Floats, totals: Floats) -> dict[str, str]:
    """`flagged` and `totals` are the weights of the positive rows, and of the negative ones."""
    (true_positives, false_positives), (positives, negatives) = flagged, totals
    # Round-off must not show as -0.
    false_negatives, true_negatives = np.abs(totals - flagged)
    return {
        "name": name,
        "true_positives": f"{true_positives:,.0f}",
        "false_negatives": f"{false_negatives:,.0f}",
        "false_positives": f"{false_positives:,.0f}",
        "true_negatives": f"{true_negatives:,.0f}",
        "sensitivity": f"{true_positives / positives:.0%}",
        "specificity": f"{abs(1 - false_positives / negatives):.0%}",
        "precision": f"{true_positives / flagged.sum():.0%}" if flagged.any() else "none picked",
    }
