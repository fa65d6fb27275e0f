"""Rows in time order: reading the times, and noticing an order that was not declared."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.errors import SymbedError
from symbed.formula.date_spellings import NoDatesError, read_dates, read_seconds
from symbed.formula.operators import Floats

# An autocorrelation is warned of if it is large enough to flatter a score, and is so many standard
# errors that shuffled rows all but never reach it.
_LEAST_CORRELATION, _CLEAR = 0.2, 4.5


def ranks_of(times: Any) -> Rows:
    """Ranks numbers, dates, dates as text, or a categorical by its order. Ties rank alike."""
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


def order_in_words(target: Any, errors: Floats | None, units: Rows) -> str:
    """A warning if the held-out errors or the targets have a rank autocorrelation at lag 1.

    Neighbours of one unit do not count, as they are kept together already.
    """
    series = {} if errors is None else {"errors": errors}
    if target is not None:
        ranks = pd.factorize(target, sort=True)[0]
        if _is_sorted(target, ranks):
            return ""
        series["targets"] = ranks.astype(float)
    for noun, values in series.items():
        pairs = pd.DataFrame({"row": values[1:], "previous": values[:-1]})
        pairs = pairs[np.diff(units) != 0].dropna()
        if len(pairs) < 3:
            continue
        correlation = pairs.corr("spearman").iloc[0, 1]
        if correlation > max(_LEAST_CORRELATION, _CLEAR / np.sqrt(len(pairs))):
            return (
                f"Neighbouring rows have clearly alike {noun} (correlation {correlation:.2f}), so "
                "these scores may be too good for later rows. If the rows are in time order, pass "
                "--time; if they come in batches, --group."
            )
    return ""


def _is_sorted(target: Any, ranks: Rows) -> bool:
    """A table that is sorted by its target, or by class, says nothing of time."""
    n_changes = np.count_nonzero(np.diff(ranks))
    is_by_class = n_changes == ranks.max() and 5 * n_changes < len(ranks)
    return bool(is_by_class or target.is_monotonic_increasing or target.is_monotonic_decreasing)
