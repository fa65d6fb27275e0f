"""The names of the measures, and how their values are written."""

from collections.abc import Sequence
from itertools import product

from symbed.formula.operators import Floats

OURS = "Formulas"
VARIANCE, NEIGHBOURS, LABEL = "Variance kept", "Neighbours kept", "Label accuracy"
LABEL_R2, R2, RMSE, ACCURACY, BRIER = "Label R²", "R²", "RMSE", "Accuracy", "Brier score"
AUC, RECALL, PRECISION = "AUC", "Recall", "Precision"
# Each row's loss, and what it is measured against. A score is made from the ratio of their sums.
Loss = tuple[Floats, Floats]

_DECIMAL = (R2, LABEL_R2, BRIER, AUC)
# Rounding may change a gap by this share of it. A smaller gap than the other is round-off.
_DISTORTION, _NO_GAP = 1 / 3, 1e-7


def shown(measure: str, score: float, error: float) -> str:
    """For a table."""
    if measure == RMSE:
        return f"{_number(score, 3)} ± {_number(error, 2)}"
    unit, places, sign = (1, 3, "") if measure in _DECIMAL else (100, 1, "%")
    while 1 - score > _NO_GAP and round(unit * score, places) == unit:
        places += 1
    return f"{unit * score:.{places}f}{sign} ± {unit * error:.{places}f}"


def side_by_side(
    measure: str, scores: Sequence[float], ours: int = 0, most_extra: int = 7
) -> list[str]:
    """With enough digits to keep the gaps from the score at `ours`, and from a perfect one."""
    perfect = 0.0 if measure in (RMSE, BRIER) else 1.0
    for extra in range(most_extra + 1):
        if measure == RMSE:
            texts = [_number(score, 3 + extra) for score in scores]
        else:
            form = f".{3 + extra}f" if measure in _DECIMAL else f".{extra}%"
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


def _number(value: float, digits: int) -> str:
    text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    return f"{float(text):,.0f}" if "e+" in text and value < 1e12 else text
