"""Whether a fitted curve is what its name says, and not its parts bent to mimic something else."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from symbed.formula.algebra import summands_of
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Operator
from symbed.formula.tree import Constant, Tree
from symbed.methods.laws import settings
from symbed.methods.laws.curves.catalogue import EXPONENTS, POSITIVE
from symbed.nonlinear.constants import operations_in, set_unknowns
from symbed.nonlinear.estimates import Estimates
from symbed.nonlinear.guesses import Reader

# A wave must repeat itself, and more often where a slope could take the place of its ends.
_CYCLES, _CYCLES_ON_A_SLOPE = 1.25, 3
# The terms of a sum that rises and falls range about twice as widely as it does. Wider ones cancel,
# which is excused up to the second ratio if each constant is `_PRECISE` standard errors from 0.
_CANCELLING, _PRECISE_CANCELLING, _PRECISE = 2.5, 10.0, 4
# A factor this far above the curve's values only makes up for another that is as tiny.
_HUGE = 1e40


def is_sound(fit: Estimates, labels: list[str], axis: Tree, read: Reader) -> bool:
    """`labels` has one label for each of its constants."""
    if not (np.isfinite(fit.values).all() and np.isfinite(fit.standard_errors).all()):
        return False
    x, tree = read(axis), set_unknowns(fit.pattern.tree, fit.constants)
    return (
        all(_are_identified(fit, labels, axis, x))
        and _has_clear_peaks(fit, labels, x)
        and _has_plausible_constants(fit, labels)
        and not _terms_cancel(fit, tree, read)
        and not _has_pole(tree, axis, read)
    )


def is_step(values: Floats, x: Floats) -> bool:
    """Whether it has two plateaus, and too few values of `x` in its 10–90% rise to show a shape."""
    heights = values[np.unique(x, return_index=True)[1]]
    edges = heights.min() + np.ptp(heights) * np.array([0.1, 0.9])
    n_low, n_rising, n_high = np.bincount(np.searchsorted(edges, heights), minlength=3)
    return bool(n_rising < 2 < min(n_low, n_high))


def _constants_named(word: str, fit: Estimates, labels: list[str]) -> Floats:
    return fit.constants[[word in label for label in labels]]


def _are_identified(fit: Estimates, labels: list[str], axis: Tree, x: Floats) -> Iterator[bool]:
    """For each width, location and frequency, whether the rows are placed so as to show it."""
    distinct = np.unique(x)
    gaps, (low, high) = np.diff(distinct), np.quantile(distinct, [0.04, 0.96])
    fewest_cycles = _CYCLES_ON_A_SLOPE if "slope" in labels else _CYCLES
    slowest, nyquist = fewest_cycles * math.tau / np.ptp(x), math.pi / np.median(gaps)
    constants = zip(fit.pattern.roles, fit.constants, fit.standard_errors, strict=True)
    for role, value, standard_error in constants:
        match role.name:
            case "width":
                yield max(standard_error, gaps.min() / 5) < value
            case "numerator" if role.subject == axis:
                yield standard_error < abs(value)
            case "location" if role.subject == axis:
                yield low <= value <= high
            case "frequency":
                yield slowest < value < nyquist


def _has_clear_peaks(fit: Estimates, labels: list[str], x: Floats) -> bool:
    """Each peak holds three values, shows both flanks and stands apart. All point the same way."""
    centres = _constants_named("centre", fit, labels)
    widths = _constants_named("width", fit, labels)
    if not len(centres):
        return True
    if 1 not in (len(centres), len(widths)) and len(centres) != len(widths):
        return False
    centres, widths = np.broadcast_arrays(centres, widths)
    n_inside = (np.abs(np.unique(x)[:, None] - centres) < 2 * widths).sum(axis=0)
    has_flanks = (x.min() < centres - widths) & (centres + widths < x.max())
    if (n_inside < 3).any() or not has_flanks.all():
        return False
    n_peaks = len({label for label in labels if "centre" in label})
    if n_peaks > 1 and np.ptp(np.sign(_constants_named("height", fit, labels))):
        return False
    # Where the peaks differ by level, those of different levels may overlap.
    pairs = combinations(range(n_peaks), 2) if n_peaks == len(centres) else ()
    return all(abs(centres[a] - centres[b]) > max(widths[a], widths[b]) for a, b in pairs)


def _has_plausible_constants(fit: Estimates, labels: list[str]) -> bool:
    if (fit.constants[np.isin(labels, POSITIVE)] <= 0).any():
        return False
    if (np.abs(fit.constants[np.isin(labels, EXPONENTS)]) > settings.MOST_POWER).any():
        return False
    slow = _constants_named("elimination", fit, labels)
    fast = _constants_named("absorption", fit, labels)
    # With a constant for each level, a swap of the two cannot be undone afterwards.
    if len(slow) + len(fast) > 2 and (slow < fast).any():
        return False
    return bool(np.abs(fit.constants[fit.pattern.linear]).max() <= _HUGE * np.abs(fit.values).max())


def _terms_cancel(fit: Estimates, tree: Tree, read: Reader) -> bool:
    """Whether its terms range far more widely than their sum."""
    ranges = sum(float(np.ptp(read(term.tree))) for term in summands_of(tree))
    is_precise = (_PRECISE * fit.standard_errors < np.abs(fit.constants)).all()
    return ranges > (_PRECISE_CANCELLING if is_precise else _CANCELLING) * float(np.ptp(fit.values))


def _has_pole(tree: Tree, axis: Tree, read: Reader) -> bool:
    """Whether a divisor reaches 0 among the rows, or within one more range above them."""
    x, divisors = read(axis), []
    for name, operands in operations_in(tree):
        if name == "quotient" and axis[0] in operands[1]:
            divisors.append(operands[1])
        if name == "pow" and axis[0] in operands[0] and read(operands[1]).min() < 0:
            divisors.append(operands[0])
    grid = x.min() + np.ptp(x) * np.append(np.linspace(0, 1, 200), np.linspace(1, 2, 50))
    for divisor in divisors:
        # A few rows stand for the levels, each along the whole grid.
        leaves = (node for node in divisor if not isinstance(node, Operator | Constant))
        known: Any = {leaf: read((leaf,))[:30, None] for leaf in leaves} | {axis[0]: grid}
        values = compute(divisor, known)
        if not (values * values[..., :1] > 0).all():
            return True
    return False
