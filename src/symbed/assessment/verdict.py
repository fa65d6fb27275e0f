"""The held-out scores in plain words."""

import pandas as pd

from symbed.assessment.baselines import FACTORS, GUESS
from symbed.assessment.scores import LOWER_IS_BETTER, shown
from symbed.assessment.trials import ACCURACY, BRIER, LABEL, OURS, R2, RMSE, VARIANCE
from symbed.model.model import Fitted

# Standard errors.
_CLEAR = 2.0


def verdict_on(fitted: Fitted, scores: pd.DataFrame, why_not: str) -> str:
    model, usable = fitted.model, sum(c.kind in ("number", "category") for c in fitted.columns)
    if model.head and not model.columns:
        return _nothing(scores, "the most common class" if model.head.classes else "the mean")
    if not model.columns and fitted.estimator == "FormulaScales":
        return "No columns go together clearly enough to make a scale, so the one output is 0."
    count = len(model.features)
    subject = "This formula uses" if count == 1 else f"These {count} formulas use"
    start, s = f"{subject} {len(model.columns):,} of {usable:,} columns", "s" * (count == 1)
    if scores.empty:
        return f"{start}. Nothing was checked on unseen rows: {why_not}"
    table = scores.set_index(["measure", "method"]).sort_index()
    if VARIANCE in table.index:
        ours, pca = table.loc[VARIANCE, OURS], table.loc[VARIANCE, "PCA"]
        factors = table.score.get((VARIANCE, FACTORS))
        also = "" if factors is None else f", and factor analysis {shown(VARIANCE, factors)}"
        said = (
            f"{start} and keep{s} {shown(VARIANCE, ours.score)} of the variance of unseen rows; "
            f"PCA keeps {shown(VARIANCE, pca.score)} with all {usable:,}{also}."
        )
        if ours.score < _CLEAR * ours.error:
            said += " That is no better than guessing each column's mean."
        elif pca.lead < 0:
            said += f" PCA does {'clearly better' if pca.lead < -_CLEAR else 'slightly better'}."
        if LABEL in table.index:
            own, other = (shown(LABEL, table.loc[LABEL, name].score) for name in (OURS, "PCA"))
            said += (
                f" A row's neighbours give its label {own} of the time, against {other} with PCA."
            )
        return said

    measure = ACCURACY if ACCURACY in table.index else RMSE
    own, rivals = table.loc[measure], table.loc[measure].drop([OURS, GUESS])
    best = rivals.score.idxmin() if measure in LOWER_IS_BETTER else rivals.score.idxmax()
    name, lead = best if best.isupper() else best.lower(), rivals.lead[best]
    theirs = shown(measure, rivals.score[best])
    if measure == ACCURACY:
        said = f"{start} and get{s} {shown(measure, own.score[OURS])} of unseen rows right"
    else:
        error, fit = (shown(kind, table.loc[kind, OURS].score) for kind in (RMSE, R2))
        said = f"{start} and predict{s} unseen rows with an RMSE of {error} (R² {fit})"
    said += f"; the best baseline, {name}, has {theirs} with all {usable:,}."
    if table.loc[BRIER if measure == ACCURACY else RMSE, GUESS].lead < _CLEAR:
        return f"Nothing was found that clearly beats guessing. {said}"
    if lead < -_CLEAR:
        return f"{said} The baseline is clearly better."
    if lead < 0:
        return f"{said} The baseline is slightly better, by a margin that could be chance."
    return said if lead > _CLEAR else f"{said} The difference could be chance."


def _nothing(scores: pd.DataFrame, guess: str) -> str:
    said = f"Nothing was found that predicts the target, so the model always gives {guess}."
    losses = scores[scores["measure"].isin(LOWER_IS_BETTER) & (scores["method"] != GUESS)]
    if losses.empty:
        return said
    if (winners := losses[losses["lead"] < -_CLEAR]).empty:
        return f"{said} No baseline does clearly better on unseen rows."
    return f"{said} {winners.sort_values('score')['method'].iloc[0]} does clearly better."
