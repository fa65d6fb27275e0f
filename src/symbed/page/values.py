"""Names, numbers and columns, cut to the size that the page's data holds."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.outcomes.measures import is_amount

_MOST_LEVELS = 30


def short(text: object, longest: int = 40) -> str:
    whole = str(text)
    return whole if len(whole) <= longest else whole[: longest - 1] + "…"


def level_text(level: object) -> str:
    return f"{level:.10g}" if isinstance(level, float) else str(level)


def numbers_of(values: Any, digits: int = 4) -> Any:
    """Lists for JSON, with enough digits to tell points apart, however far from zero they lie."""
    values = np.asarray(values, dtype=float)
    is_finite = np.isfinite(values)
    finite = np.where(is_finite, values, 0)
    is_far_from_zero = is_finite.any() and np.ptp(values[is_finite]) < 0.1 * np.abs(finite).max()
    powers = np.floor(np.log10(np.abs(finite) + (finite == 0)))
    decimals = (9 if is_far_from_zero else digits) - 1 - powers
    # A price of 14,918 is not shown as 14,920.
    decimals = np.where(powers < 9, np.maximum(decimals, 0), decimals).clip(max=300)
    units = 10.0 ** np.abs(decimals)
    with np.errstate(over="ignore"):
        rounded = np.where(
            decimals < 0, np.rint(finite / units) * units, np.rint(finite * units) / units
        )
    # Whole numbers are written without a point, and those that are not finite as null.
    cells, is_whole = rounded.astype(object), (rounded % 1 == 0) & (np.abs(rounded) < 1e15)
    cells[is_whole] = rounded[is_whole].astype(np.int64)
    cells[~is_finite] = None
    return cells.tolist()


def column_of(values: Any) -> dict[str, Any]:
    """A series for the script: its numbers, or its levels and a code for each row."""
    if is_amount(values):
        return {"name": short(values.name), "values": numbers_of(values)}
    if values.dtype.kind == "M":
        # The month is enough to colour by.
        values = values.dt.strftime("%Y-%m" if values.dt.year.nunique() <= 2 else "%Y")
    codes, levels = pd.factorize(values, sort=True)
    if len(levels) > _MOST_LEVELS:
        by_count = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
        common = np.sort(by_count[: _MOST_LEVELS - 1])
        new_codes = np.full(len(levels), len(common))
        new_codes[common] = np.arange(len(common))
        codes, levels = np.where(codes < 0, -1, new_codes[codes]), [*levels[common], "(others)"]
    texts = [short(level_text(level)) for level in levels]
    column = {"name": short(values.name), "levels": texts, "values": codes.tolist()}
    # A few numbers are coloured as levels, but compared as numbers.
    return column | {"numbers": numbers_of(levels)} if values.dtype.kind in "fiu" else column
