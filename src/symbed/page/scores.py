"""The held-out scores: the few large figures with which a page opens, and their tables."""

from typing import Any

from symbed.assessment.assess import Assessment
from symbed.assessment.scores import best_method
from symbed.assessment.verdict import leading_measure
from symbed.errors import count_text
from symbed.explain.effects import sums_of
from symbed.model.model import Fitted
from symbed.outcomes.classes import Classes
from symbed.outcomes.measures import GUESS, OURS, R2, RMSE, meanings_of, score_text
from symbed.page.charts import calibration_chart
from symbed.page.survival import survival_view

# A value, and its caption.
Figure = tuple[str, str]
_MOST_CLASSES = 20


def scores_view(assessment: Assessment) -> dict[str, Any]:
    scores, predictions = assessment.scores, assessment.predictions
    outcome = assessment._problem.outcome
    headline, headline_meaning = _headline(assessment)
    confusion = None
    if isinstance(outcome, Classes) and len(predictions):
        confusion = outcome.confusion(predictions, _MOST_CLASSES)
    return {
        "headline": headline,
        "headline_meaning": headline_meaning,
        "meanings": meanings_of(scores["measure"]),
        "best_methods": {
            measure: best_method(rows["score"], measure)
            for measure, rows in scores.dropna(subset="score")
            .set_index("method")
            .groupby("measure")
        },
        "confusion": confusion,
        "calibration": calibration_chart(assessment.calibration),
        "survival": survival_view(outcome, predictions, "Held-out rows"),
    }


def _headline(assessment: Assessment) -> tuple[list[Figure], str]:
    """The held-out score, the best baseline's and the model's size; and what the score means."""
    fitted, scores = assessment._fitted, assessment.scores
    if not fitted.model.columns or fitted.model.profiles:
        return [], ""
    measure = leading_measure(scores, assessment._problem.outcome)
    # An error in the target's units means little at a glance.
    measure = R2 if measure == RMSE else measure
    by_method = scores[scores["measure"] == measure].set_index("method")["score"]
    if by_method.empty:
        return [_size(fitted)], ""
    figures = [(score_text(measure, by_method[OURS]), f"{measure} on held-out rows")]
    if len(baselines := by_method.drop([OURS, GUESS], errors="ignore")):
        best = best_method(baselines, measure)
        figures.append((score_text(measure, baselines[best]), f"{best}, the best baseline"))
    return [*figures, _size(fitted)], meanings_of([measure])[0]


def _size(fitted: Fitted) -> Figure:
    model, n_columns = fitted.model, sum(column.is_usable for column in fitted.columns)
    if model.glm and not model.is_one_equation:
        terms = {effect.tree for total in sums_of(model) for effect in total.effects}
        size = count_text(len(terms), "term")
    else:
        size = count_text(1 if model.glm else len(model.features), "formula")
    return size, f"in {len(model.columns):,} of {count_text(n_columns, 'column')}"
