"""Rows in time order: reading the times, and noticing an order that was not declared."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.errors import SymbedError
from symbed.formula.date_spellings import NoDatesError, read_dates, read_seconds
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
        numbers, seconds = pd.to_numeric(times, "coerce"), read_seconds(times)
        if numbers.notna().all() or seconds is not None:
            return pd.factorize(numbers if seconds is None else seconds, sort=True)[0]
        try:
            times = read_dates(times, str(times.name))[0]
        except NoDatesError:
            stray = min(times[numbers.isna()], key=lambda text: sum(map(str.isdigit, text)))
            raise SymbedError(
                f"The time {times.name!r} must hold numbers or dates, not {stray!r}."
            ) from None
    return pd.factorize(times, sort=True)[0]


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
