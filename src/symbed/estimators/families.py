"""How `family="auto"` comes to model proportions, and amounts that are often 0.

The target alone says which family suits it. But a law, a dose-response curve or a hinge can have
the same values as either, so least squares is kept if it finds one.
"""

import numpy as np

from symbed.constraints.request import Request
from symbed.errors import mute_notes, notes
from symbed.estimators.base import Fitting, SearchResult
from symbed.estimators.searches import Rows, Search
from symbed.formula.operators import Floats
from symbed.model.glm import Family
from symbed.tables.target import Target

# Least squares suits values between 0 and 1 unless they crowd against a bound, as they do when
# this share of the rows is this near to 1, or is 0.
_CROWDED_SHARE, _NEAR_ONE = 0.05, 0.1
# Amounts have a mass at 0, and enough other values not to be a rating or a code.
_ZERO_SHARE, _FEWEST_AMOUNTS = 0.2, 10
# Counts go on from 0 with 1, 2 and 3, while rounded amounts jump. So whole numbers are counts if a
# tenth of the positive ones are no larger than this.
_SMALL_COUNT = 5
# A law or a curve with this R² leaves another family little to explain.
_CLOSE_FIT = 0.9
# Least squares has an edge on its own loss, so any other such model must halve the family's.
_FAR_BETTER = 0.5

_NOTES: dict[Family, str] = {
    "proportion": "The target holds proportions, so it is modelled on the logit scale, and "
    "predictions stay within 0 and 1.",
    "tweedie": "The target holds amounts that are often 0, so it is modelled by Tweedie "
    "regression, and predictions stay positive.",
}


def suitable_family(values: Floats) -> Family:
    """It is "gaussian" unless the values are clearly proportions, or amounts with many zeros."""
    if values.min() < 0:
        return "gaussian"
    if _are_proportions(values):
        return "proportion"
    return "tweedie" if _are_amounts_with_zeros(values) else "gaussian"


def _are_proportions(values: Floats) -> bool:
    if values.max() > 1 or len(np.unique(values)) < 3:
        return False
    is_min_max_scaled = np.sum(values == 0) == np.sum(values == 1) == 1
    is_crowded = np.mean(values >= 1 - _NEAR_ONE) >= _CROWDED_SHARE
    # Tweedie regression could pass 1 where such a target comes near to it.
    has_zeros = np.mean(values == 0) >= _CROWDED_SHARE and values.max() >= 0.5
    return bool((is_crowded or has_zeros) and not is_min_max_scaled)


def _are_amounts_with_zeros(values: Floats) -> bool:
    positive = values[values > 0]
    if np.mean(values == 0) < _ZERO_SHARE or len(np.unique(positive)) < _FEWEST_AMOUNTS:
        return False
    are_counts = not (positive % 1).any() and np.quantile(positive, 0.1) <= _SMALL_COUNT
    return not are_counts


def search_in_suitable_family(
    search: Search, fitting: Fitting, sample: Rows, rows: Rows, request: Request
) -> tuple[SearchResult, Target]:
    """What the search finds, and the sample's target in the family that was taken."""
    result, target = search(fitting, sample, rows, request), sample.target
    if target.family != "gaussian" or not _leaves_family_open(request):
        return result, target
    family, model = suitable_family(target.values), result.model
    is_close_law = model.kind != "effects" and (model.score or 0) >= _CLOSE_FIT
    if family == "gaussian" or is_close_law:
        return result, target
    suited = sample.in_family(family)
    # The first search has given the notes on the table.
    with mute_notes():
        rival = search(fitting, suited, rows.in_family(family), request)
    if sample.loss(model, "gaussian") < _FAR_BETTER * sample.loss(rival.model, "gaussian"):
        return result, target
    notes.info("%s family='gaussian' (--family gaussian) overrides that.", _NOTES[family])
    return rival, suited.target


def _leaves_family_open(request: Request) -> bool:
    """Patterns, units and curves describe the target as it is, and a link needs `exp`."""
    is_auto = request.may_count and request.target_scale == "auto"
    has_units = request.units.known or not np.isnan(request.units.target).all()
    is_described = request.patterns or has_units or request.curve
    return is_auto and not is_described and {"log", "exp"} <= request.operators
