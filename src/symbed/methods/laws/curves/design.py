"""What the design of an experiment says of its curve, before any response is seen."""

import re
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws import settings
from symbed.methods.laws.curves.series import Series

_DOSE = re.compile(r"dos(e|age|is)|conc|dilut|(^|[^a-z])[munµμp]m($|[^a-z])", re.IGNORECASE)
_TIME = re.compile(
    r"time|(^|[^a-z])(hours?|hrs?|h|minutes?|min|seconds?|sec|days?|weeks?)($|[^a-z])",
    re.IGNORECASE,
)
# A dilution series fits in one row of a 384-well plate.
_MOST_DOSES = 24
# Four twofold doses span the first ratio. Without a control of 0 it takes the second, as a shorter
# series is as likely to be of an enzyme's substrate.
_SPAN, _SPAN_WITHOUT_CONTROL = 8, 100
# Samples after a dose are taken ever more seldom, so the last gap is this many times the first.
_SLOWING = 3


class Design(NamedTuple):
    # The short names of the curves that it implies.
    curves: tuple[str, ...]
    # Whether it is only the spacing that speaks for them.
    is_tentative: bool = False


def design_of(series: Series) -> Design | None:
    """Recognises a dilution series or a time course, by the column's name and its spacing."""
    x = series.x[series.codes == np.bincount(series.codes).argmax()]
    values = np.unique(x)
    if values[0] < 0 or len(values) > _MOST_DOSES:
        return None
    if _TIME.search(series.column):
        gaps = np.diff(values)
        is_slowing = gaps[-1] >= _SLOWING * gaps[0] and _is_geometric(values[values > 0])
        return Design(("absorption", "decay", "two-rates", "approach")) if is_slowing else None
    doses, has_control = values[values > 0], values[0] == 0
    is_named, has_replicates = bool(_DOSE.search(series.column)), len(x) >= 1.5 * len(values)
    is_wide = doses[-1] >= doses[0] * (_SPAN if has_control else _SPAN_WITHOUT_CONTROL)
    if not (is_wide and _is_geometric(doses)):
        return None
    if is_named or has_control or has_replicates or series.category is not None:
        return Design(("hill",), is_tentative=not (is_named or has_control))
    return None


def _is_geometric(values: Floats) -> bool:
    """Whether they are more evenly spaced on a logarithmic scale."""
    if len(values) < settings.FEWEST_VALUES:
        return False
    gaps, log_gaps = np.diff(values), np.diff(np.log(values))
    return bool(log_gaps.std() / log_gaps.mean() < gaps.std() / gaps.mean())
