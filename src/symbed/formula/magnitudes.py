"""Standard deviations and norms of values whose squares would overflow or underflow a double."""

from typing import Any

import numpy as np

from symbed.formula.operators import Floats

# A value, a weight or a term is kept within these sizes, which leaves room for sums of many.
SMALLEST, LARGEST = 1e-290, 1e300
# Beyond 2 to this power, either way, a fourth power is near the limits.
_ORDINARY_EXPONENT = 200


def unit_of(values: Any, axis: int | None = None) -> Any:
    """1 for ordinary sizes, and else a power of two near the largest. Dividing by it is exact."""
    sizes = np.maximum(np.max(values, axis, initial=0), -np.min(values, axis, initial=0))
    exponents = np.frexp(sizes)[1] - 1
    return np.ldexp(1.0, np.where(np.abs(exponents) > _ORDINARY_EXPONENT, exponents, 0))


def standard_deviation(values: Floats, axis: int | None = None) -> Any:
    """The standard deviation, at any size."""
    if ((units := unit_of(values, axis)) == 1).all():
        return values.std(axis)
    return (values / (units if axis is None else np.expand_dims(units, axis))).std(axis) * units


def euclidean_norm(values: Floats, axis: int | None = None) -> Any:
    """The Euclidean norm, at any size."""
    units = unit_of(values, axis)
    scaled = values / (units if axis is None else np.expand_dims(units, axis))
    return np.linalg.norm(scaled, axis=axis) * units
