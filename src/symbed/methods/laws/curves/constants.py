"""Settles a curve's constants, with their standard errors, and rounds them."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats
from symbed.glm.patterns import Pattern
from symbed.glm.tuning import descended, slopes_at
from symbed.methods.laws.sample import Noise

# In standard errors: how far rounding may move a constant; and how far if the round value is so
# rare that only one in this many standard errors is as round.
_ROUNDING, _SNAPPING, _RARE = 0.2, 2.5, 25


class Settled(NamedTuple):
    pattern: Pattern
    constants: Floats
    errors: Floats
    noise: Noise
    values: Floats


def settled(pattern: Pattern, start: Floats, noise: Noise, is_free: Bools | None = None) -> Settled:
    """The likeliest constants near `start`. Those that are not free get no standard error."""
    free = np.flatnonzero(np.ones(len(start)) if is_free is None else is_free)
    units = np.diag(np.where(start, np.abs(start), 1.0))[free]

    def misses(steps: Floats) -> Floats:
        constants = start + steps @ units
        found = noise.misses(pattern.values(constants.T[..., None]))
        return np.nan_to_num(found, nan=1e6, posinf=1e6, neginf=-1e6)

    steps, errors = np.zeros(len(free)), np.zeros(len(start))
    if len(free):
        steps = descended(misses, steps, 1e-7, 30)
        jacobian, count = slopes_at(misses, steps), len(noise.sizes)
        lengths = np.linalg.norm(jacobian, axis=1) + 1e-300
        unit = jacobian / lengths[:, None]
        inverse = np.linalg.inv(unit @ unit.T + 1e-13 * np.eye(len(free)))
        variance = noise.error(misses(steps)) * noise.n / max(count - len(free), 1)
        errors[free] = np.sqrt(np.abs(inverse.diagonal()) * variance) / lengths * units.sum(axis=1)
    constants = start + steps @ units
    return Settled(pattern, constants, errors, noise, pattern.values(constants))


def in_usual_form(fit: Settled, y: Floats) -> Floats:
    """Of the constants that give the same curve, those with positive heights and small phases."""
    pattern, best = fit.pattern, fit.constants.copy()
    phases = [at for at in pattern.others if pattern.roles[at].name == "phase"]
    for at in phases:
        turned = best + math.pi * (np.arange(len(best)) == at)
        (trial,), _ = pattern.solved(turned[None], pattern.values(best), np.ones(len(y)))
        best = min(best, trial, key=lambda constants: (constants[pattern.linear] < 0).sum())
    best[phases] = (best[phases] + math.pi) % math.tau - math.pi
    for a, b in combinations(pattern.others, 2) if best[0] < 0 else ():
        swapped = best.copy()
        swapped[[a, b]] = best[[b, a]]
        (trial,), left = pattern.solved(swapped[None], fit.values, np.ones(len(y)))
        if trial[0] > 0 and np.abs(left).max() < 1e-9 * np.ptp(y):
            return np.asarray(trial)
    return best


def rounded(fit: Settled) -> Floats:
    """The least certain goes first, and the others then make up for its rounding."""
    is_free = np.ones(len(fit.constants), bool)
    while is_free.any():
        shares = np.where(is_free, fit.errors / (np.abs(fit.constants) + 1e-300), -1)
        at, constants = int(shares.argmax()), fit.constants.copy()
        constants[at], is_free[at] = _roundest(constants[at], fit.errors[at]), False
        fit = settled(fit.pattern, constants, fit.noise, is_free)
    return fit.constants


def _roundest(value: float, error: float) -> float:
    for digits in range(1, 16) if value else ():
        is_rare = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits) > _RARE * error
        slack = error * (_SNAPPING if is_rare else _ROUNDING * (digits > 1))
        if abs(to_digits(value, digits) - value) <= slack:
            return to_digits(value, digits)
    return value
