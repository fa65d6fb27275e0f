"""The measures: what each means, and how their values are written."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import pandas as pd

from symbed.formula.operators import Floats

OURS = "Formulas"
VARIANCE, NEIGHBOURS, LABEL = "Variance kept", "Neighbours kept", "Label accuracy"
LABEL_R2, R2, RMSE, ACCURACY, BRIER = "Label R²", "R²", "RMSE", "Accuracy", "Brier score"
AUC, RECALL, PRECISION = "AUC", "Recall", "Precision"
CLUSTER_VARIANCE, CLUSTER_LABEL = "Variance by cluster", "Label by cluster"
CLUSTER_LABEL_R2, GIVEN_CLUSTER, GIVEN_PLACE = "Label R² by cluster", "Your cluster", "Your map R²"
DEVIANCE, CONCORDANCE, MEAN_R2 = "Poisson deviance", "Concordance", "Mean R²"
LOG_LOSS, CLASS_ERROR, TWEEDIE_D2 = "Log loss", "Error in classes", "Tweedie D²"
# Each row's loss, and what it is measured against. A score is made from the ratio of their sums.
Loss = tuple[Floats, Floats]
# In standard errors.
CLEAR = 2.0
# A larger error says no more, and its square could overflow.
LARGEST_ERROR = 1e100


class Measure(NamedTuple):
    meaning: str
    # An amount is in the target's units, and is the root of its ratio.
    form: Literal["percent", "decimal", "amount"] = "percent"
    # Whether the score is the ratio itself, and not 1 less the ratio.
    is_loss: bool = False
    # What a model with that score does, if a verdict can lead with it.
    phrase: str = ""
    # Whether it can have no row to count, as precision has if the class is never predicted.
    may_be_empty: bool = False


class _Measures(dict[str, Measure]):
    def __missing__(self, name: str) -> Measure:
        """One of several targets has the measures of any."""
        measure, _, target = name.partition(" of ")
        if not target:
            raise KeyError(name)
        return self[measure]


def of_target(measure: str, target: str) -> str:
    return f"{measure} of {target}"


_ALL = {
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
MEASURES = _Measures(_ALL)

# Rounding may change a gap by this share of it. A smaller gap than the other is round-off.
_DISTORTION, _NO_GAP = 1 / 3, 1e-7


def meanings_of(measures: Iterable[str]) -> list[str]:
    """A sentence for each. A measure of several targets is explained once."""
    names = dict.fromkeys(name.partition(" of ")[0] for name in measures)
    return [f"{name}: {MEASURES[name].meaning}" for name in names]


def is_amount(column: Any) -> bool:
    """Whether a series holds amounts, and not a few codes."""
    return bool(column.dtype.kind in "fiu" and column.nunique() > 20)


def shown(measure: str, score: float, error: float) -> str:
    """For a table."""
    if MEASURES[measure].form == "amount":
        return f"{_number(score, 3)} ± {_number(error, 2)}"
    unit, places, sign = (1, 3, "") if MEASURES[measure].form == "decimal" else (100, 1, "%")
    while 1 - score > _NO_GAP and round(unit * score, places) == unit:
        places += 1
    return f"{unit * score:z.{places}f}{sign} ± {unit * error:.{places}f}"


def side_by_side(
    measure: str, scores: Sequence[float], ours: int = 0, most_extra: int = 7
) -> list[str]:
    """With enough digits to keep the gaps from the score at `ours`, and from a perfect one."""
    perfect = 0.0 if MEASURES[measure].is_loss else 1.0
    for extra in range(most_extra + 1):
        if MEASURES[measure].form == "amount":
            texts = [_number(score, 3 + extra) for score in scores]
        else:
            form = f".{3 + extra}f" if MEASURES[measure].form == "decimal" else f".{extra}%"
            texts = [format(score, form) for score in scores]
        read = [float(text.rstrip("%").replace(",", "")) / 100 ** ("%" in text) for text in texts]
        exact = list(zip(scores, read, strict=True))
        pairs = product(exact, [exact[ours], (perfect, perfect)])
        if all(
            abs((a - b) - (c - d)) <= _DISTORTION * abs(a - b) + _NO_GAP * max(abs(a), abs(b))
            for (a, c), (b, d) in pairs
        ):
            break
    return texts


def texts_of(table: pd.DataFrame, measure: str, *methods: str) -> list[str]:
    """`table` holds the scores by measure and method."""
    return side_by_side(measure, [table.score[measure, method] for method in methods])


def _number(value: float, digits: int) -> str:
    text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    return f"{float(text):,.0f}" if "e+" in text and value < 1e12 else text
