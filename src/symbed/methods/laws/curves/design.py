"""What the design of an experiment says of its curve, before any response is seen."""

import re
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws.curves.series import Series

_DOSE = re.compile(r"dos(e|age|is)|conc|dilut|(^|[^a-z])[munµμp]m($|[^a-z])", re.IGNORECASE)
_TIME = re.compile(
    r"time|(^|[^a-z])(hours?|hrs?|h|minutes?|min|seconds?|sec|days?|weeks?)($|[^a-z])",
    re.IGNORECASE,
)
# A dilution series has at most this many doses. It spans the first ratio or, without a control of
# 0, the second: a shorter one is as likely to be of an enzyme's substrate.
_MOST_DOSES, _SPAN, _SPAN_WITHOUT_CONTROL = 24, 8, 100
# Samples after a dose are taken ever more seldom: the last gap is this many times the first.
_SLOWING = 3


class Design(NamedTuple):
    # Their names in the catalogue.
    curves: tuple[str, ...]
    # Whether it is only the spacing that speaks for them.
    is_tentative: bool = False


def design_of(series: Series) -> Design | None:
    """By the column's name and its values in the largest group."""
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
    is_grouped = series.category is not None
    if is_named or has_control or has_replicates or is_grouped:
        return Design(("hill",), is_tentative=not (is_named or has_control))
    return None


def _is_geometric(values: Floats) -> bool:
    """Whether they are more evenly spaced on a logarithmic scale."""
    linear, logarithmic = (np.diff(scale) for scale in (values, np.log(values)))
    return len(values) > 3 and logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean()
