"""How far an embedding is from a standard normal, from its first four moments."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.kernels.jit import helper, kernel

# A difference that is smaller than this share of a value's size is taken for rounding error. It is
# far above a double's precision, as a deep tree piles up errors.
ROUNDING_ERROR = 1e-9


@helper()
def mean_and_deviation(values: Floats) -> tuple[float, float]:
    """The standard deviation is 0 for a constant axis, and not finite for one that overflows."""
    mean = squares = 0.0
    for k in range(len(values)):
        mean += values[k]
    mean /= len(values)
    for k in range(len(values)):
        squares += (values[k] - mean) ** 2
    deviation = np.sqrt(squares / len(values))
    return mean, 0.0 if deviation < ROUNDING_ERROR * abs(mean) else deviation


@kernel("f8(f8[:, ::1], b1)")
def divergence(embedding: Floats, standardise: bool) -> float:
    """The Kullback–Leibler divergence, in nats, of an embedding that is stored as axes by rows.

    It is the divergence of the nearest normal distribution, which is a variational autoencoder's
    term, plus each axis's negentropy by the Gram–Charlier expansion. With `standardise`, the axes'
    means and variances do not count.
    """
    n_axes, n_rows = embedding.shape
    standard, total = np.zeros((n_axes, n_rows)), 0.0
    for axis in range(n_axes):
        mean, deviation = mean_and_deviation(embedding[axis])
        for row in range(n_rows if deviation else 0):
            standard[axis, row] = (embedding[axis, row] - mean) / deviation
        cubes = fourths = 0.0
        for row in range(n_rows):
            cubes += standard[axis, row] ** 3
            fourths += standard[axis, row] ** 4
        # The squared skewness over 12, plus the squared excess kurtosis over 48.
        total += (cubes / n_rows) ** 2 / 12 + (fourths / n_rows - 3) ** 2 / 48
        if not standardise:
            total += (mean**2 + deviation**2 - 1) / 2 - np.log(deviation + ROUNDING_ERROR)
    correlations = standard @ standard.T / n_rows
    for axis in range(n_axes):
        correlations[axis, axis] = 1 + ROUNDING_ERROR
    return float(total - np.linalg.slogdet(correlations)[1] / 2)
