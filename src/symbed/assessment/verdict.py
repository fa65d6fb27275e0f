"""The held-out scores in plain words."""

import pandas as pd

from symbed.assessment.maps import FACTORS
from symbed.assessment.scores import best_method
from symbed.errors import count_text
from symbed.explain.clusters import count_in_words
from symbed.formula.tree import columns_of
from symbed.model.model import Fitted, Model
from symbed.outcomes import Prediction
from symbed.outcomes.measures import (
    CLEAR,
    CLUSTER_LABEL,
    CLUSTER_LABEL_R2,
    CLUSTER_VARIANCE,
    GIVEN_CLUSTER,
    GIVEN_PLACE,
    GUESS,
    LABEL,
    OURS,
    VARIANCE,
    measure_named,
    texts_of,
)

# The first of these that was scored speaks for the clusters.
_CLUSTER_CLAIMS = {
    GIVEN_CLUSTER: "Unseen rows get your cluster {} of the time",
    CLUSTER_LABEL: "An unseen row's cluster gives its label {} of the time",
    CLUSTER_LABEL_R2: "An unseen row's cluster gives its label with an R² of {}",
    CLUSTER_VARIANCE: "Their means keep {} of the variance of unseen rows",
}
_LAYOUT_CLAIM = "Unseen rows are placed on your map with an R² of {}"


def leading_measure(scores: pd.DataFrame, outcome: Prediction | None) -> str:
    """The measure that the verdict speaks in."""
    return outcome.leading_measure(set(scores["measure"])) if outcome else VARIANCE


def verdict_on(
    fitted: Fitted,
    outcome: Prediction | None,
    scores: pd.DataFrame,
    predictions: pd.DataFrame,
    n_units: int,
    n_checked: int | None,
    why_not: str,
) -> str:
    """`n_units` is the number of independent rows among the `predictions`.

    `n_checked` is the number of columns that the baselines saw, if that is not all of them.
    `why_not` says why there are no scores, if there are none.
    """
    model, n_columns = fitted.model, sum(column.is_usable for column in fitted.columns)
    if outcome and model.glm and not model.n_features:
        return _null_model_in_words(scores, outcome.null_text)
    if not model.columns and model.kind == "scales":
        return "No columns go together clearly enough to make a scale, so the one output is 0."
    if model.profiles:
        opening, ending = _clusters_in_words(fitted, n_columns), ""
    else:
        subject, ending = _subject_of(model)
        opening = (
            f"{subject} use{ending} {len(model.columns):,} of {count_text(n_columns, 'column')}"
        )
    if scores.empty:
        stop = "" if model.profiles else "."
        return f"{opening}{stop} Nothing was checked on unseen rows: {why_not}"

    measure = leading_measure(scores, outcome)
    scores = scores.set_index(["measure", "method"]).sort_index()
    if outcome is None:
        variance = _variance_kept(scores, n_checked or n_columns)
        the_map = f"Of the {n_checked:,} columns checked, the map" if n_checked else "The map"
        if model.profiles:
            return " ".join([opening, *_cluster_claims(scores), f"{the_map} keeps {variance}"])
        joint = f". {the_map} keeps" if n_checked else f" and keep{ending}"
        return f"{opening}{joint} {variance}{_label_kept(scores)}"

    baselines = scores.loc[measure].drop([OURS, GUESS])
    best = best_method(baselines.score, measure)
    ours, theirs, guess = texts_of(scores, measure, OURS, best, GUESS)
    verb, claim = outcome.claim(scores, measure, ours, guess)
    is_proper_name = best.isupper() or best.startswith(("Poisson", "Tweedie"))
    name = best if is_proper_name else best[0].lower() + best[1:]
    every_column = f"all {n_columns:,}" if n_columns > 1 else "that column"
    columns = "the most promising columns" if n_checked else every_column
    text = (
        f"{opening} and {verb}{ending} {claim}; the best baseline, {name}, has {theirs} with "
        f"{columns}.{_comparison(baselines.lead[best])}{outcome.remarks(scores, measure)}"
    )
    if outcome.is_like_guessing(scores, measure, predictions, n_units):
        return f"Nothing was found that clearly beats guessing. {text}"
    return text


def _subject_of(model: Model) -> tuple[str, str]:
    """The subject of the verdict, and the ending of its verbs."""
    if scatter := model.scatter:
        size = scatter.size
        amount = f"{100 * size:.2g}% of the target" if scatter.is_relative else f"{size:.2g}"
        fit = f"it leaves only a scatter of {amount}" if size else "it fits exactly"
        return f"This is a law: {fit}. It", "s"
    if model.glm and not model.is_one_equation:
        return "The model", "s"
    if model.is_one_equation or len(model.features) == 1:
        return "This formula", "s"
    return f"These {len(model.features)} formulas", ""


def _null_model_in_words(scores: pd.DataFrame, null_text: str) -> str:
    text = f"Nothing was found that predicts the target, so the model always gives {null_text}."
    is_loss = scores["measure"].map(lambda name: measure_named(name).is_loss).astype(bool)
    baselines = scores[is_loss & (scores["method"] != GUESS)]
    if baselines.empty:
        return text
    winners = baselines[baselines["lead"] < -CLEAR]
    if winners.empty:
        return f"{text} No baseline does clearly better on unseen rows."
    return f"{text} {winners.sort_values('score')['method'].iloc[0]} does clearly better."


def _comparison(lead: float) -> str:
    if lead < -CLEAR:
        return " The baseline is clearly better."
    if lead < 0:
        return " The baseline is slightly better, by a margin that could be chance."
    return "" if lead > CLEAR else " The difference could be chance."


def _clusters_in_words(fitted: Fitted, n_columns: int) -> str:
    count = len(fitted.model.profiles)
    if count == 1:
        return count_in_words(fitted) or "There is one cluster."
    markers = columns_of(sum((step.trees[0] for step in fitted.model.named[:count]), ()))
    columns = f"{len(markers):,} of {count_text(n_columns, 'column')}"
    return f"There are {count} clusters, told apart by {columns}."


def _cluster_claims(scores: pd.DataFrame) -> list[str]:
    claims = [claim for claim in _CLUSTER_CLAIMS.items() if claim[0] in scores.index][:1]
    if GIVEN_PLACE in scores.index:
        claims.append((GIVEN_PLACE, _LAYOUT_CLAIM))
    sentences = []
    for measure, claim in claims:
        baselines = scores.loc[measure].drop(OURS)
        best = best_method(baselines.score, measure)
        ours, theirs = texts_of(scores, measure, OURS, best)
        text = f"{claim.format(ours)}, against {theirs} with {best.lower()}"
        if measure == CLUSTER_LABEL:
            text += f" and {texts_of(scores, LABEL, GUESS)[0]} by guessing the commonest"
        sentences.append(f"{text}.{_comparison(baselines.lead[best])}")
    return sentences


def _variance_kept(scores: pd.DataFrame, n_columns: int) -> str:
    methods = [method for method in (OURS, "PCA", FACTORS) if (VARIANCE, method) in scores.index]
    ours, pca, *factors = texts_of(scores, VARIANCE, *methods)
    text = f"{ours} of the variance of unseen rows; PCA keeps {pca} with all {n_columns:,}"
    text += f", and factor analysis {factors[0]}." if factors else "."
    lead = scores.lead[VARIANCE, "PCA"]
    if scores.score[VARIANCE, OURS] < CLEAR * scores.error[VARIANCE, OURS]:
        text += " That is no better than guessing each column's mean."
    elif lead < 0:
        text += f" PCA does {'clearly' if lead < -CLEAR else 'slightly'} better."
    return text


def _label_kept(scores: pd.DataFrame) -> str:
    if LABEL not in scores.index:
        return ""
    ours, pca, guess = texts_of(scores, LABEL, OURS, "PCA", GUESS)
    return (
        f" A row's neighbours give its label {ours} of the time, against {pca} with PCA and "
        f"{guess} by guessing the commonest."
    )
