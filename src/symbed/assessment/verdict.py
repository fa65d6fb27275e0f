"""The held-out scores in plain words."""

from collections.abc import Iterator

import pandas as pd

from symbed.assessment.baselines import FACTORS, GUESS
from symbed.assessment.rubrics import Rubric
from symbed.assessment.scores import LOWER_IS_BETTER, best_method
from symbed.errors import counted
from symbed.explain.clusters import count_in_words
from symbed.formula.tree import columns_of
from symbed.model.model import Fitted, Scatter
from symbed.outcomes.measures import (
    CLEAR,
    CLUSTER_LABEL,
    CLUSTER_LABEL_R2,
    CLUSTER_VARIANCE,
    GIVEN_CLUSTER,
    GIVEN_PLACE,
    LABEL,
    OURS,
    VARIANCE,
    texts_of,
)

# The first of these that was scored speaks for the clusters.
_OF_CLUSTERS = {
    GIVEN_CLUSTER: "Unseen rows get your cluster {} of the time",
    CLUSTER_LABEL: "An unseen row's cluster gives its label {} of the time",
    CLUSTER_LABEL_R2: "An unseen row's cluster gives its label with an R² of {}",
    CLUSTER_VARIANCE: "Their means keep {} of the variance of unseen rows",
}


def leading_measure(scores: pd.DataFrame, rubric: Rubric | None) -> str:
    """The one that the verdict speaks in."""
    return rubric.leading_measure(set(scores["measure"])) if rubric else VARIANCE


def verdict_on(
    fitted: Fitted,
    scores: pd.DataFrame,
    rubric: Rubric | None,
    why_not: str,
    predictions: pd.DataFrame,
    n_draws: int,
    n_checked: int | None = None,
) -> str:
    """`n_draws` is the number of independent rows among the `predictions`.

    `n_checked` is the number of columns that the baselines saw, if that is not all.
    """
    model, usable = fitted.model, sum(c.is_usable for c in fitted.columns)
    if rubric and model.head and not model.n_features:
        return _nothing(scores, rubric.null_text)
    if not model.columns and model.kind == "scales":
        return "No columns go together clearly enough to make a scale, so the one output is 0."
    if model.profiles:
        return " ".join(filter(None, _clusters(fitted, scores, why_not, usable, n_checked)))
    count = 1 if model.is_one_equation else len(model.features) - bool(model.exposure)
    subject = "This formula uses" if count == 1 else f"These {count} formulas use"
    if model.head and not model.is_one_equation:
        count, subject = 1, "The model uses"
    subject = f"This is a law: {_leaves(model.scatter)}. It uses" if model.scatter else subject
    start = f"{subject} {len(model.columns):,} of {counted(usable, 'column')}"
    s = "s" * (count == 1)
    if scores.empty:
        return f"{start}. Nothing was checked on unseen rows: {why_not}"
    table = scores.set_index(["measure", "method"]).sort_index()
    if rubric is None:
        joint = (
            f". Of the {n_checked:,} columns checked, the map keeps"
            if n_checked
            else f" and keep{s}"
        )
        return f"{start}{joint} {_variance_kept(table, n_checked or usable)}{_label_kept(table)}"

    measure = leading_measure(scores, rubric)
    rivals = table.loc[measure].drop([OURS, GUESS])
    best = best_method(rivals.score, measure)
    ours, theirs, guess = texts_of(table, measure, OURS, best, GUESS)
    verb, rest = rubric.claim(table, measure, ours, guess)
    name = (
        best
        if best.isupper() or best.startswith(("Poisson", "Tweedie"))
        else best[0].lower() + best[1:]
    )
    said = f"{start} and {verb}{s} {rest}; "
    seen = "the most promising columns" if n_checked else f"all {usable:,}"
    said += f"the best baseline, {name}, has {theirs} with {seen}."
    said += _comparison(rivals.lead[best]) + rubric.remarks(table, measure)
    is_guess = rubric.is_guess(table, measure, predictions, n_draws)
    return f"Nothing was found that clearly beats guessing. {said}" if is_guess else said


def _clusters(
    fitted: Fitted, scores: pd.DataFrame, why_not: str, usable: int, n_checked: int | None
) -> Iterator[str]:
    model, count = fitted.model, len(fitted.model.profiles)
    if count == 1:
        yield count_in_words(fitted) or "There is one cluster."
    else:
        markers = columns_of(sum((step.trees[0] for step in model.named[:count]), ()))
        columns = f"{len(markers):,} of {counted(usable, 'column')}"
        yield f"There are {count} clusters, told apart by {columns}."
    if scores.empty:
        yield f"Nothing was checked on unseen rows: {why_not}"
        return
    table = scores.set_index(["measure", "method"]).sort_index()
    if measure := next((name for name in _OF_CLUSTERS if name in table.index), None):
        yield _beside_best(table, measure, _OF_CLUSTERS[measure])
    if GIVEN_PLACE in table.index:
        said = "Unseen rows are placed on your map with an R² of {}"
        yield _beside_best(table, GIVEN_PLACE, said)
    among = f"Of the {n_checked:,} columns checked, the map" if n_checked else "The map"
    yield f"{among} keeps {_variance_kept(table, n_checked or usable)}"


def _beside_best(table: pd.DataFrame, measure: str, claim: str) -> str:
    rivals = table.loc[measure].drop(OURS)
    best = rivals.score.idxmax()
    ours, theirs = texts_of(table, measure, OURS, best)
    said = f"{claim.format(ours)}, against {theirs} with {best.lower()}"
    if measure == CLUSTER_LABEL:
        said += f" and {texts_of(table, LABEL, GUESS)[0]} by guessing the commonest"
    return f"{said}.{_comparison(rivals.lead[best])}"


def _leaves(scatter: Scatter) -> str:
    size = scatter.size
    amount = f"{100 * size:.2g}% of the target" if scatter.is_relative else f"{size:.2g}"
    return f"it leaves only a scatter of {amount}" if size else "it fits exactly"


def _comparison(lead: float) -> str:
    if lead < -CLEAR:
        return " The baseline is clearly better."
    if lead < 0:
        return " The baseline is slightly better, by a margin that could be chance."
    return "" if lead > CLEAR else " The difference could be chance."


def _variance_kept(table: pd.DataFrame, usable: int) -> str:
    ours, pca = table.loc[VARIANCE, OURS], table.loc[VARIANCE, "PCA"]
    factors = [FACTORS] * ((VARIANCE, FACTORS) in table.index)
    text, other, *rest = texts_of(table, VARIANCE, OURS, "PCA", *factors)
    also = "".join(f", and factor analysis {score}" for score in rest)
    said = f"{text} of the variance of unseen rows; PCA keeps {other} with all {usable:,}{also}."
    if ours.score < CLEAR * ours.error:
        said += " That is no better than guessing each column's mean."
    elif pca.lead < 0:
        said += f" PCA does {'clearly better' if pca.lead < -CLEAR else 'slightly better'}."
    return said


def _label_kept(table: pd.DataFrame) -> str:
    if LABEL not in table.index:
        return ""
    ours, pca, guess = texts_of(table, LABEL, OURS, "PCA", GUESS)
    return (
        f" A row's neighbours give its label {ours} of the time, against {pca} with PCA and "
        f"{guess} by guessing the commonest."
    )


def _nothing(scores: pd.DataFrame, guess: str) -> str:
    said = f"Nothing was found that predicts the target, so the model always gives {guess}."
    losses = scores[scores["measure"].isin(LOWER_IS_BETTER) & (scores["method"] != GUESS)]
    if losses.empty:
        return said
    if (winners := losses[losses["lead"] < -CLEAR]).empty:
        return f"{said} No baseline does clearly better on unseen rows."
    return f"{said} {winners.sort_values('score')['method'].iloc[0]} does clearly better."
