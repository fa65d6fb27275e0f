"""How `family="auto"` comes to model proportions, and amounts that are often 0.

The target alone says which family suits it. But a law, a dose-response curve or a hinge can have
the same values as either, so least squares is kept if it finds one.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from symbed.constraints.request import Request
from symbed.errors import hushed, notes
from symbed.estimators.searches import Found, Rows
from symbed.formula.operators import Floats
from symbed.glm.gaussian import Gaussian
from symbed.model.head import Family
from symbed.model.model import Model
from symbed.tables.target import Target
from symbed.tables.training import Training

if TYPE_CHECKING:
    from symbed.runtime.run import Run

Search = Callable[[Rows, Rows, Request, int, "Run"], Found]

# Proportions crowd against a bound: this share of the rows is this near to 1.
_CROWDED_SHARE, _NEAR_ONE = 0.05, 0.1
# Amounts have this share of zeros, and so many other values.
_ZERO_SHARE, _FEWEST_AMOUNTS = 0.2, 10
# Whole numbers are counts if a tenth of those above 0 are no larger than this.
_SMALL_COUNT = 5
# The R² from which a law or a curve is kept.
_CLOSE_FIT = 0.9
# Any other least-squares model is kept if its squared error is under this share of the family's.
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
    search: Search, sample: Rows, whole: Rows, request: Request, seed: int, run: "Run"
) -> tuple[Found, Target]:
    """What the search finds, and the target in the family that was taken."""
    training, target = sample
    by_least_squares = search(sample, whole, request, seed, run)
    if target.family != "gaussian" or not _leaves_family_open(request):
        return by_least_squares, target
    family, model = suitable_family(target.values), by_least_squares[0]
    is_close_law = model.kind != "effects" and (model.score or 0) >= _CLOSE_FIT
    if family == "gaussian" or is_close_law:
        return by_least_squares, target
    suited = replace(target, family=family)
    # The first search has given the notes on the table.
    with hushed():
        in_all_rows = Rows(whole.training, replace(whole.target, family=family))
        in_family = search(Rows(training, suited), in_all_rows, request, seed, run)
    error = _squared_error(model, training, target)
    if error < _FAR_BETTER * _squared_error(in_family[0], training, target):
        return by_least_squares, target
    notes.info("%s family='gaussian' (--family gaussian) overrides that.", _NOTES[family])
    return in_family, suited


def _leaves_family_open(request: Request) -> bool:
    """Patterns, units and curves describe the target as it is, and a link needs `exp`."""
    is_auto = request.may_count and request.target_scale == "auto"
    has_units = request.units.known or not np.isnan(request.units.target).all()
    is_described = request.patterns or has_units or request.curve
    return is_auto and not is_described and {"log", "exp"} <= request.operators


def _squared_error(model: Model, training: Training, target: Target) -> float:
    assert model.head is not None
    scores = model.head.scores(np.column_stack(list(map(training.reader(), model.features))))
    return float(Gaussian.head_errors(scores, target) @ target.weights)
