"""Whether a fitted curve is what its name says, and not its parts bent to mimic something else."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from symbed.formula.algebra import summands_of
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Operator
from symbed.formula.tree import Constant, Tree, call, fold, with_unknowns
from symbed.methods.laws import settings
from symbed.methods.laws.curves.catalogue import EXPONENTS, POSITIVE
from symbed.nonlinear.estimates import Estimates

# A wave comes round at least so often; and on a slope, so often.
_CYCLES = 1.25, 3
# The ranges of a curve's terms add up to at most this many times its own; or the second number
# of times, if every constant is so many standard errors from 0.
_CANCELLING, _PINNED = (2.5, 10.0), 4
# A factor this far above the curve's values only makes up for another that is as tiny.
_HUGE = 1e40


def is_sound(fit: Estimates, labels: list[str], axis: Tree, read: Callable[[Tree], Floats]) -> bool:
    """`labels` has one for each of its constants."""
    if not (np.isfinite(fit.values).all() and np.isfinite(fit.errors).all()):
        return False
    x, constants = read(axis), iter(fit.constants)
    if not (all(_shown(fit, labels, axis, x)) and _has_clear_peaks(fit, labels, x)):
        return False
    if any(
        value <= 0 for label, value in zip(labels, fit.constants, strict=True) if label in POSITIVE
    ):
        return False
    slow, fast = (
        fit.constants[[end in label for label in labels]] for end in ("elimination", "absorption")
    )
    # With a constant for each level, a swap of the two cannot be undone afterwards.
    if len(slow) + len(fast) > 2 and (slow < fast).any():
        return False
    pairs = zip(labels, fit.constants, strict=True)
    if any(abs(value) > settings.POWER for label, value in pairs if label in EXPONENTS):
        return False
    if np.abs(fit.constants[fit.pattern.linear]).max() > _HUGE * np.abs(fit.values).max():
        return False
    tree = with_unknowns(fit.pattern.tree, lambda _: next(constants))
    ranges = sum(float(np.ptp(read(term.tree))) for term in summands_of(tree))
    is_pinned = bool((_PINNED * fit.errors < np.abs(fit.constants)).all())
    cancels = ranges > _CANCELLING[is_pinned] * float(np.ptp(fit.values))
    return not (cancels or _has_pole(tree, axis, read))


def _shown(fit: Estimates, labels: list[str], axis: Tree, x: Floats) -> Iterator[bool]:
    """Whether the rows show each of its scales, landmarks and waves."""
    distinct = np.unique(x)
    low, high = np.quantile(distinct, [0.04, 0.96])
    cycles = _CYCLES["slope" in labels]
    slowest, fastest = cycles * math.tau / np.ptp(x), math.pi / np.median(np.diff(distinct))
    for role, value, error in zip(fit.pattern.roles, fit.constants, fit.errors, strict=True):
        match role.name:
            case "width":
                yield max(error, np.diff(distinct).min() / 5) < value
            case "size" if role.subject == axis:
                yield error < abs(value)
            case "place" if role.subject == axis:
                yield low <= value <= high
            case "frequency":
                yield slowest < value < fastest


def _has_clear_peaks(fit: Estimates, labels: list[str], x: Floats) -> bool:
    """Each holds three values, shows both flanks and stands apart. All point the same way."""
    heights, centres, widths = (
        fit.constants[[word in label for label in labels]] for word in ("height", "centre", "width")
    )
    if not len(centres):
        return True
    if 1 not in (len(centres), len(widths)) and len(centres) != len(widths):
        return False
    centres, widths = np.broadcast_arrays(centres, widths)
    if ((np.abs(np.unique(x)[:, None] - centres) < 2 * widths).sum(axis=0) < 3).any():
        return False
    has_flanks = (x.min() < centres - widths).all() and (centres + widths < x.max()).all()
    n_peaks = len({label for label in labels if "centre" in label})
    pairs = combinations(zip(centres, widths, strict=True), 2) if n_peaks == len(centres) else ()
    are_apart = all(abs(a - b) > max(first, second) for (a, first), (b, second) in pairs)
    return bool(has_flanks and are_apart and (n_peaks == 1 or np.ptp(np.sign(heights)) == 0))


def _has_pole(tree: Tree, axis: Tree, read: Callable[[Tree], Floats]) -> bool:
    """Whether a divisor reaches 0 among the rows, or within their range above them."""
    x, divisors = read(axis), list[Tree]()

    def apply(operator: Operator, parts: list[Tree]) -> Tree:
        if operator.name == "quotient" and axis[0] in parts[1]:
            divisors.append(parts[1])
        if operator.name == "pow" and axis[0] in parts[0] and read(parts[1]).min() < 0:
            divisors.append(parts[0])
        return call(operator.name, *parts)

    fold(tree, lambda leaf: (leaf,), apply)
    grid = x.min() + np.ptp(x) * np.append(np.linspace(0, 1, 200), np.linspace(1, 2, 50))
    for divisor in divisors:
        leaves = (node for node in divisor if not isinstance(node, Operator | Constant))
        known: Any = {leaf: read((leaf,))[:30, None] for leaf in leaves} | {axis[0]: grid}
        if not ((values := compute(divisor, known)) * values[..., :1] > 0).all():
            return True
    return False
