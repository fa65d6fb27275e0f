"""What marks a class or a cluster: the columns in which it is clearly high or low."""

import math

import numpy as np

from symbed.formula.operators import Floats

# It gives a ridge near 1 for ten columns, which is a standard normal prior, and near 7 for 1,000.
_RIDGE = 0.15


def contrasts(values: Floats, memberships: Floats) -> Floats:
    """Groups by columns: the mean inside, less the mean outside. Both arguments are by rows."""
    inside, sizes = memberships @ values.T, memberships.sum(axis=1, keepdims=True)
    outside = (inside.sum(axis=0) - inside) / np.maximum(sizes.sum() - sizes, 1e-9)
    return np.asarray(inside / np.maximum(sizes, 1e-300) - outside)


def marker_ridge(n_columns: int) -> float:
    """The ridge on a standardised marker. It grows with the columns, as more then help by luck."""
    return _RIDGE * math.log(n_columns + 2) ** 2
