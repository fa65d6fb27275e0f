"""The measures of a model's quality: what each means, and how its values are written."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from symbed.formula.operators import Bools, Floats

# The methods that every table of scores has: the formulas, and the null model.
OURS, GUESS = "Formulas", "Guessing"
VARIANCE, NEIGHBOURS, LABEL = "Variance kept", "Neighbours kept", "Label accuracy"
LABEL_R2, R2, RMSE, ACCURACY, BRIER = "Label R²", "R²", "RMSE", "Accuracy", "Brier score"
AUC, RECALL, PRECISION = "AUC", "Recall", "Precision"
CLUSTER_VARIANCE, CLUSTER_LABEL = "Variance by cluster", "Label by cluster"
CLUSTER_LABEL_R2, GIVEN_CLUSTER, GIVEN_PLACE = "Label R² by cluster", "Your cluster", "Your map R²"
DEVIANCE, CONCORDANCE, MEAN_R2 = "Poisson deviance", "Concordance", "Mean R²"
LOG_LOSS, CLASS_ERROR, TWEEDIE_D2 = "Log loss", "Error in classes", "Tweedie D²"

# Each row's loss, and its reference: 1, or the null model's loss. A score is made from the ratio
# of their sums.
Loss = tuple[Floats, Floats]
# A difference is clear at so many standard errors, which is about the 5% level.
CLEAR = 2.0
# A larger error says no more, and its square could overflow.
LARGEST_ERROR = 1e100
# Rounding may change a gap between two scores by this share of it, which keeps their order.
_DISTORTION = 1 / 3
# A smaller gap is round-off.
_NO_GAP = 1e-7
# A column with no more distinct numbers than this is taken to hold codes.
_MOST_CODES = 20


class Measure(NamedTuple):
    meaning: str
    # An amount is in the target's units, and is the root of its ratio.
    form: Literal["percent", "decimal", "amount"] = "percent"
    # Whether the score is the ratio itself, so that lower is better, and not 1 less the ratio.
    is_loss: bool = False
    # What a model with that score does, if a verdict can lead with it.
    phrase: str = ""
    # Whether it can have no row to count, as precision has if the class is never predicted.
    may_be_empty: bool = False


_MEASURES = {
    VARIANCE: Measure(
        "How much of the columns' variation can be rebuilt from a row's position.",
        phrase="keeps {} of the variance of unseen rows",
    ),
    NEIGHBOURS: Measure("How many of a row's ten most similar rows stay among its ten nearest."),
    LABEL: Measure("How often a row's ten nearest rows give its label."),
    LABEL_R2: Measure(
        "How much of the label's variation a row's ten nearest rows explain: 1 is all.", "decimal"
    ),
    CLUSTER_VARIANCE: Measure(
        "How much of the columns' variation the clusters' means keep. This is what k-means aims "
        "at, with every column, whether or not its clusters stand apart."
    ),
    CLUSTER_LABEL: Measure("How often a row has the commonest label of its cluster."),
    CLUSTER_LABEL_R2: Measure(
        "How much of the label's variation its mean in each cluster explains: 1 is all.", "decimal"
    ),
    GIVEN_CLUSTER: Measure("How often a row is put in the cluster that you gave it."),
    GIVEN_PLACE: Measure(
        "How near a row is put to its place on your map: 1 is exactly, and 0 is no nearer than "
        "the middle.",
        "decimal",
    ),
    R2: Measure(
        "How much of the target's variation is explained: 1 is all, and 0 is none.", "decimal"
    ),
    RMSE: Measure(
        "The typical size of an error, in the target's own units. Lower is better.",
        "amount",
        is_loss=True,
        phrase="predicts unseen rows with an RMSE of {}",
    ),
    ACCURACY: Measure(
        "How often the predicted class is the right one.", phrase="gets {} of unseen rows right"
    ),
    BRIER: Measure(
        "How far the probabilities are from what happened: 0 is perfect, and lower is better.",
        "decimal",
        is_loss=True,
    ),
    AUC: Measure(
        "How often a row of the rarer class gets a higher probability of it than another row does: "
        "1 is always, and 0.5 is guessing.",
        "decimal",
        phrase="has an AUC of {} on unseen rows",
        may_be_empty=True,
    ),
    DEVIANCE: Measure(
        "How far the predicted counts are from the real ones, for each row. Chance alone gives "
        "about 1, and lower is better.",
        "decimal",
        is_loss=True,
        phrase="predicts unseen counts with a deviance of {}",
    ),
    TWEEDIE_D2: Measure(
        "How much of the Tweedie deviance of the mean is explained: 1 is all, and 0 is none. A few "
        "large amounts sway it less than they do R².",
        "decimal",
        phrase="has a Tweedie D² of {} on unseen rows",
    ),
    CONCORDANCE: Measure(
        "Harrell's C: of two rows, how often the one with the higher risk has its event first. 1 "
        "is always, and 0.5 is guessing.",
        "decimal",
        phrase="has a concordance of {} on unseen rows",
        may_be_empty=True,
    ),
    MEAN_R2: Measure(
        "How much of a target's variation is explained, on average: 1 is all, and 0 is none.",
        "decimal",
        phrase="has a mean R² of {} on unseen rows",
    ),
    LOG_LOSS: Measure(
        "How surprising the real classes are, given the probabilities. Lower is better.",
        "decimal",
        is_loss=True,
        phrase="has a log loss of {} on unseen rows",
    ),
    CLASS_ERROR: Measure("By how many classes a prediction is off, on average.", "decimal", True),
    RECALL: Measure(
        "Of the rows that are of the rare class, how many are predicted to be.", may_be_empty=True
    ),
    PRECISION: Measure(
        "Of the rows predicted to be of the rare class, how many are.", may_be_empty=True
    ),
}


def of_target(measure: str, target: str) -> str:
    """The name of a measure of one of several targets."""
    return f"{measure} of {target}"


def measure_named(name: str) -> Measure:
    return _MEASURES[name.partition(" of ")[0]]


def meanings_of(measures: Iterable[str]) -> list[str]:
    """A sentence for each measure. One of several targets is explained once."""
    names = dict.fromkeys(name.partition(" of ")[0] for name in measures)
    return [f"{name}: {_MEASURES[name].meaning}" for name in names]


def is_amount(column: Any) -> bool:
    """Whether a series holds amounts, and not a few codes."""
    return bool(column.dtype.kind in "fiu" and column.nunique() > _MOST_CODES)


def squares_of(errors: Floats) -> Floats:
    return np.minimum(np.abs(errors), LARGEST_ERROR) ** 2


def discordance(
    times: Floats, events: Bools, risks: Floats, weights: Floats, entries: Floats | None = None
) -> Loss:
    """1 less the concordance or AUC, spread over the rows so that its standard error is DeLong's.

    Rows are compared within a fold only, as each fold's model has its own intercept.
    """
    from symbed.glm.survival import pairs_of

    wrong, compared = np.array(pairs_of(times, events, risks, weights, entries)) / weights.sum()
    compared[compared < 1e-12] = 0
    return 2 * wrong - compared * (wrong @ weights) / (compared @ weights or 1), compared


def score_text(measure: str, score: float, error: float = np.nan) -> str:
    """A score, with its standard error if that is known. It is never rounded up to perfect."""
    form = measure_named(measure).form
    if form == "amount":
        text, error_text = _significant(score, 3), _significant(error, 2)
    else:
        scale, places, sign = (1, 3, "") if form == "decimal" else (100, 1, "%")
        while 1 - score > _NO_GAP and round(scale * score, places) == scale:
            places += 1
        text, error_text = f"{scale * score:z.{places}f}{sign}", f"{scale * error:.{places}f}"
    return text if np.isnan(error) else f"{text} ± {error_text}"


def side_by_side(
    measure: str, scores: Sequence[float], ours: int = 0, most_extra: int = 7
) -> list[str]:
    """Scores with enough digits to keep their gaps from the one at `ours`, and from perfection."""
    form = measure_named(measure).form
    perfect = 0.0 if measure_named(measure).is_loss else 1.0
    for extra in range(most_extra + 1):
        if form == "amount":
            texts = [_significant(score, 3 + extra) for score in scores]
        elif form == "decimal":
            texts = [f"{score:.{3 + extra}f}" for score in scores]
        else:
            texts = [f"{score:.{extra}%}" for score in scores]
        scale = 100 if form == "percent" else 1
        rounded = [float(text.rstrip("%").replace(",", "")) / scale for text in texts]
        pairs = list(zip(scores, rounded, strict=True))
        if all(_keeps_gap(a, b) for a, b in product(pairs, [pairs[ours], (perfect, perfect)])):
            break
    return texts


def texts_of(scores: pd.DataFrame, measure: str, *methods: str) -> list[str]:
    """These methods' scores `side_by_side`, from a table that is indexed by measure and method."""
    return side_by_side(measure, [scores.score[measure, method] for method in methods])


def _keeps_gap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Each argument is a score, and that score rounded."""
    gap, rounded_gap = first[0] - second[0], first[1] - second[1]
    round_off = _NO_GAP * max(abs(first[0]), abs(second[0]))
    return abs(gap - rounded_gap) <= _DISTORTION * abs(gap) + round_off


def _significant(value: float, digits: int) -> str:
    text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    return f"{float(text):,.0f}" if "e+" in text and value < 1e12 else text
