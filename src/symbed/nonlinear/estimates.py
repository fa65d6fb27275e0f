"""The maximum-likelihood estimates of a formula's constants, with their standard errors."""

from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.nonlinear.least_squares import TINY, jacobian_at, levenberg_marquardt
from symbed.nonlinear.noise import Noise
from symbed.nonlinear.patterns import Pattern


class Estimates(NamedTuple):
    pattern: Pattern
    constants: Floats
    standard_errors: Floats
    noise: Noise
    # The fitted value of each row.
    values: Floats


def estimate(
    pattern: Pattern, start: Floats, noise: Noise, is_free: Bools | None = None
) -> Estimates:
    """Fits the free constants from `start`. The others stay, and have a standard error of 0.

    The covariance is the residual variance times the inverse of J'J, for the Jacobian J.
    """
    free = np.arange(len(start)) if is_free is None else np.flatnonzero(is_free)
    # A step of 1 moves a free constant by its own size.
    units = np.diag(np.where(start, np.abs(start), 1.0))[free]

    def residuals(steps: Floats) -> Floats:
        constants = start + steps @ units
        values = pattern.values(constants.T[..., None])
        return np.nan_to_num(noise.residuals(values), nan=1e6, posinf=1e6, neginf=-1e6)

    steps, errors = np.zeros(len(free)), np.zeros(len(start))
    if len(free):
        steps = levenberg_marquardt(residuals, steps, tolerance=1e-7, max_steps=30, step_bound=100)
        jacobian = jacobian_at(residuals, steps)
        norms = np.linalg.norm(jacobian, axis=1) + TINY
        scaled = jacobian / norms[:, None]
        inverse = np.linalg.inv(scaled @ scaled.T + 1e-13 * np.eye(len(free)))
        freedom = max(len(noise.scales) - len(free), 1)
        variance = noise.mean_square(residuals(steps)) * noise.n / freedom
        errors[free] = np.sqrt(np.abs(inverse.diagonal()) * variance) / norms * units.sum(axis=1)
    constants = start + steps @ units
    return Estimates(pattern, constants, errors, noise, pattern.values(constants))
