"""A curve's constants as they are reported, with what the field derives from them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats
from symbed.model.curve import Estimate

# A sentence names the curves that fit about as well, and can carry this many.
_MOST_RIVALS = 3
# A constant's label, and its level if it differs by a category.
Name = tuple[str, str | None]
# What the field states beside a constant: its name, and its factor and power of that constant.
_DERIVED = {
    "time constant": ("half-life", math.log(2), 1),
    "growth time": ("doubling time", math.log(2), 1),
    "width (SD)": ("full width at half height", math.sqrt(8 * math.log(2)), 1),
    "half width": ("full width at half height", 2, 1),
    "angular frequency": ("period", math.tau, -1),
}


def estimates_of(
    names: Sequence[Name], values: Floats, standard_errors: Floats, are_determined: Bools
) -> tuple[Estimate, ...]:
    """Each constant, and what is derived from it with a standard error by the delta method."""
    estimates = []
    figures = zip(values.tolist(), standard_errors.tolist(), are_determined.tolist(), strict=True)
    for (label, level), (value, error, is_determined) in zip(names, figures, strict=True):
        estimates.append(Estimate.of(label, level, value, error, is_determined))
        for source, (name, factor, power) in _DERIVED.items():
            if label.startswith(source) and value:
                derived, relative_error = factor * value**power, abs(error / value)
                digits = int(np.clip(np.nan_to_num(2.5 - np.log10(relative_error + 1e-15)), 2, 15))
                figure = to_digits(derived, digits), abs(derived) * relative_error, is_determined
                estimates.append(Estimate.of(label.replace(source, name), level, *figure))
    return tuple(estimates)


def rival_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MOST_RIVALS]
