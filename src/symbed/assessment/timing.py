"""Rows in time order: reading the times, and noticing an order that was not declared."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.errors import SymbedError
from symbed.formula.operators import Floats

# Neighbours are clearly alike if their correlation is above this, and so many standard errors.
_ALIKE, _CLEAR = 0.2, 4.5


def ranks_of(times: Any) -> Rows:
    """Of numbers, dates, dates as text, or a categorical's own order. Equal times rank alike."""
    if times.isna().any():
        raise SymbedError(f"The time {times.name!r} is missing in {times.isna().sum():,} rows.")
    if isinstance(times.dtype, pd.CategoricalDtype):
        times = times.cat.codes if times.cat.ordered else times.astype(times.cat.categories.dtype)
    if pd.api.types.infer_dtype(times) == "string":
        return _ranks_of_texts(times.str.strip())
    return pd.factorize(times, sort=True)[0]


def _ranks_of_texts(texts: Any) -> Rows:
    """Day and month may come either way round, if the dates or their order settle which."""
    readings = [
        pd.to_numeric(texts, "coerce"),
        pd.to_datetime(texts, "coerce", utc=True, format="ISO8601"),
    ]
    if not any(reading.notna().all() for reading in readings):
        with warnings.catch_warnings(action="ignore"):
            readings = [pd.to_datetime(texts, "coerce", first, utc=True) for first in (False, True)]
    if not (whole := [pd.factorize(r, sort=True)[0] for r in readings if r.notna().all()]):
        stray = texts[min(readings, key=lambda reading: reading.isna().sum()).isna()].iloc[0]
        raise SymbedError(f"The time {texts.name!r} must hold numbers or dates, not {stray!r}.")
    whole = [ranks for ranks in whole if (np.diff(ranks) >= 0).all()] or whole
    if not np.array_equal(whole[0], whole[-1]):
        raise SymbedError(
            f"In {texts.name!r}, {texts.iloc[0]!r} may have its day or its month first. Write the "
            "dates as year-month-day."
        )
    return whole[0]


def order_in_words(target: Any, errors: Floats | None, units: Rows) -> list[str]:
    """`errors` are held-out ones, or NaN. Rows of one unit are kept together already."""
    series = {"errors": errors}
    if target is not None:
        ranks = pd.factorize(target, sort=True)[0]
        # A table that is sorted by its target, or by class, says nothing of time.
        if _is_sorted(target, ranks):
            return []
        series["targets"] = ranks.astype(float)
    for what, values in series.items():
        if values is None:
            continue
        pairs = pd.DataFrame({"a": values[1:], "b": values[:-1]})[np.diff(units) != 0].dropna()
        likeness = pairs.corr("spearman").iloc[0, 1] if len(pairs) > 2 else 0.0
        if likeness > max(_ALIKE, _CLEAR / np.sqrt(len(pairs) or 1)):
            return [
                f"Neighbouring rows have clearly alike {what} (correlation {likeness:.2f}), so "
                "these scores may be too good for later rows. If the rows are in time order, pass "
                "--time; if they come in batches, --group."
            ]
    return []


def _is_sorted(target: Any, ranks: Rows) -> bool:
    is_grouped = np.count_nonzero(np.diff(ranks)) == ranks.max() and 5 * ranks.max() < len(ranks)
    return bool(is_grouped or target.is_monotonic_increasing or target.is_monotonic_decreasing)
