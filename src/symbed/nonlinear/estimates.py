"""A formula's likeliest constants, with their standard errors."""

from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.nonlinear.least_squares import descended, slopes_at
from symbed.nonlinear.noise import Noise
from symbed.nonlinear.patterns import Pattern


class Estimates(NamedTuple):
    pattern: Pattern
    constants: Floats
    errors: Floats
    noise: Noise
    values: Floats


def estimated(
    pattern: Pattern, start: Floats, noise: Noise, is_free: Bools | None = None
) -> Estimates:
    """The likeliest constants near `start`. Those that are not free get no standard error."""
    free = np.flatnonzero(np.ones(len(start)) if is_free is None else is_free)
    units = np.diag(np.where(start, np.abs(start), 1.0))[free]

    def residuals(steps: Floats) -> Floats:
        constants = start + steps @ units
        found = noise.misses(pattern.values(constants.T[..., None]))
        return np.nan_to_num(found, nan=1e6, posinf=1e6, neginf=-1e6)

    steps, errors = np.zeros(len(free)), np.zeros(len(start))
    if len(free):
        steps = descended(residuals, steps, 1e-7, 30)
        jacobian, count = slopes_at(residuals, steps), len(noise.sizes)
        lengths = np.linalg.norm(jacobian, axis=1) + 1e-300
        unit = jacobian / lengths[:, None]
        inverse = np.linalg.inv(unit @ unit.T + 1e-13 * np.eye(len(free)))
        variance = noise.error(residuals(steps)) * noise.n / max(count - len(free), 1)
        errors[free] = np.sqrt(np.abs(inverse.diagonal()) * variance) / lengths * units.sum(axis=1)
    constants = start + steps @ units
    return Estimates(pattern, constants, errors, noise, pattern.values(constants))
