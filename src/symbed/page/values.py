"""Names, numbers and columns, cut to the size that the page's data holds."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.outcomes.measures import is_amount

_MOST_LEVELS, _LONGEST = 30, 40


def short(text: object, longest: int = _LONGEST) -> str:
    return whole if len(whole := str(text)) <= longest else whole[: longest - 1] + "…"


def numbers_of(values: Any, digits: int = 4) -> Any:
    """Lists for JSON, with enough digits to tell points apart, however far from zero they lie."""
    values = np.asarray(values, dtype=float)
    is_finite = np.isfinite(values)
    finite = np.where(is_finite, values, 0)
    is_far = is_finite.any() and np.ptp(values[is_finite]) < 0.1 * np.abs(finite).max()
    powers = np.floor(np.log10(np.abs(finite) + (finite == 0)))
    decimals = (9 if is_far else digits) - 1 - powers
    # A price of 14,918 is not shown as 14,920.
    decimals = np.where(powers < 9, np.maximum(decimals, 0), decimals).clip(max=300)
    units = 10.0 ** np.abs(decimals)
    with np.errstate(over="ignore"):
        short = np.where(
            decimals < 0, np.rint(finite / units) * units, np.rint(finite * units) / units
        )
    cells, is_whole = short.astype(object), (short % 1 == 0) & (np.abs(short) < 1e15)
    cells[is_whole], cells[~is_finite] = short[is_whole].astype(np.int64), None
    return cells.tolist()


def column_of(values: Any) -> dict[str, Any]:
    if is_amount(values):
        return {"name": short(values.name), "values": numbers_of(values)}
    if values.dtype.kind == "M":
        # The month is enough to colour by.
        values = values.dt.strftime("%Y-%m" if values.dt.year.nunique() <= 2 else "%Y")
    codes, levels = pd.factorize(values, sort=True)
    if len(levels) > _MOST_LEVELS:
        common = np.sort(
            np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _MOST_LEVELS - 1]
        )
        places = np.full(len(levels) + 1, len(common))
        places[common], places[-1] = np.arange(len(common)), -1
        codes, levels = places[codes], [*levels[common], "(others)"]
    texts = [short(f"{level:.10g}" if isinstance(level, float) else level) for level in levels]
    column = {"name": short(values.name), "levels": texts, "values": codes.tolist()}
    # A few numbers are coloured as levels, but compared as numbers.
    return column | {"numbers": numbers_of(levels)} if values.dtype.kind in "fiu" else column
