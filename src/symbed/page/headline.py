"""The few large figures with which a page opens."""

from typing import NamedTuple

from symbed.assessment.assess import Assessment
from symbed.assessment.baselines import GUESS
from symbed.assessment.scores import best_method
from symbed.assessment.verdict import leading_measure
from symbed.errors import counted
from symbed.explain.effects import sums_of
from symbed.model.model import Fitted
from symbed.outcomes.measures import OURS, R2, RMSE, meanings_of, shown


class Figure(NamedTuple):
    value: str
    caption: str


def headline_view(assessment: Assessment) -> tuple[list[Figure], str]:
    """The held-out score, the best baseline's and the model's size; and what the score means."""
    fitted, scores = assessment.estimator._fitted, assessment.scores
    if not fitted.model.columns or fitted.model.profiles:
        return [], ""
    measure = leading_measure(scores, assessment._problem.rubric) if len(scores) else ""
    # An error in the target's units means little at a glance.
    measure = R2 if measure == RMSE else measure
    if (rows := scores[scores["measure"] == measure].set_index("method")).empty:
        return [_size(fitted)], ""

    def figure(method: str, caption: str) -> Figure:
        text = shown(measure, rows.score[method], rows.error[method])
        return Figure(text.partition(" ±")[0], caption)

    figures = [figure(OURS, f"{measure} on held-out rows")]
    if len(rivals := rows.score.drop([OURS, GUESS], errors="ignore")):
        best = best_method(rivals, measure)
        figures.append(figure(best, f"{best}, the best baseline"))
    return [*figures, _size(fitted)], meanings_of([measure])[0]


def _size(fitted: Fitted) -> Figure:
    model, usable = fitted.model, sum(column.is_usable for column in fitted.columns)
    if model.head and not model.is_one_equation:
        size = counted(len({e.tree for total in sums_of(model) for e in total.effects}), "term")
    else:
        size = counted(1 if model.head else len(model.features), "formula")
    return Figure(size, f"in {len(model.columns):,} of {counted(usable, 'column')}")
