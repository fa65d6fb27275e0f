"""A curve's constants as they are reported, with what the field derives from them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats
from symbed.model.curve import Estimate

# What the field says beside a constant, as a factor and a power of it.
_DERIVED = {
    "time constant": ("half-life", math.log(2), 1),
    "growth time": ("doubling time", math.log(2), 1),
    "width (SD)": ("full width at half height", math.sqrt(8 * math.log(2)), 1),
    "half width": ("full width at half height", 2, 1),
    "angular frequency": ("period", math.tau, -1),
}


def estimates_of(
    names: Sequence[tuple[str, str | None]], values: Floats, errors: Floats, is_determined: Bools
) -> Iterator[Estimate]:
    """`names` are each constant's label and level."""
    figures = zip(values.tolist(), errors.tolist(), is_determined.tolist(), strict=True)
    for (label, level), (value, error, is_known) in zip(names, figures, strict=True):
        yield Estimate.of(label, level, value, error, is_known)
        for known in (known for known in _DERIVED if label.startswith(known) and value):
            name, factor, power = _DERIVED[known]
            derived, share = factor * value**power, abs(error / value)
            digits = int(np.clip(np.nan_to_num(2.5 - np.log10(share + 1e-15)), 2, 15))
            short = to_digits(derived, digits)
            yield Estimate.of(
                label.replace(known, name), level, short, abs(derived) * share, is_known
            )
