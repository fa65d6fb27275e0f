"""Names, numbers and columns, cut to the size that the page's data holds."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.explain.measures import is_amount

_MOST_LEVELS, _LONGEST = 30, 40


def short(text: object, longest: int = _LONGEST) -> str:
    return whole if len(whole := str(text)) <= longest else whole[: longest - 1] + "…"


def numbers_of(values: Any) -> list[float | None]:
    """With enough digits to tell points apart, however far from zero they lie."""
    values = np.asarray(values, dtype=float)
    finite = values[np.isfinite(values)]
    is_far = len(finite) and np.ptp(finite) < 0.1 * np.abs(finite).max()
    # A price of 14,918 is not shown as 14,920.
    digits = np.maximum(9 if is_far else 4, np.log10(np.fmin(np.abs(values), 1e8) + 1) + 1)
    pairs = zip(values, digits.astype(int), strict=True)
    return [float(f"{v:.{n}g}") if np.isfinite(v) else None for v, n in pairs]


def column_of(values: Any) -> dict[str, Any]:
    if is_amount(values):
        return {"name": short(values.name), "values": numbers_of(values)}
    codes, levels = pd.factorize(values, sort=True)
    if len(levels) > _MOST_LEVELS:
        common = np.sort(
            np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _MOST_LEVELS - 1]
        )
        places = np.full(len(levels) + 1, len(common))
        places[common], places[-1] = np.arange(len(common)), -1
        codes, levels = places[codes], [*levels[common], "(others)"]
    texts = [short(f"{level:.10g}" if isinstance(level, float) else level) for level in levels]
    return {"name": short(values.name), "levels": texts, "values": codes.tolist()}
