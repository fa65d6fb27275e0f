"""The `?` constants of one typed formula for a number, with their standard errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import (
    Constant,
    Tree,
    Unknown,
    call,
    columns_of,
    unknowns_of,
    with_unknowns,
)
from symbed.model.curve import Curve, Estimate
from symbed.nonlinear.estimates import estimated
from symbed.nonlinear.guesses import Guesses
from symbed.nonlinear.noise import ADDITIVE, Noise
from symbed.nonlinear.patterns import Pattern
from symbed.nonlinear.rounding import rounded

# Starts are sought in this many rows.
_MOST_ROWS = 500


class TypedCurve(NamedTuple):
    curve: Curve
    # With its constants, if it is the whole equation; and else nothing.
    equation: Tree


def has_plain_unknowns(tree: Tree) -> bool:
    """Whether it has some, and none inside a statistic, a table or a broken line."""
    n_bare = sum(isinstance(node, Unknown) for node in tree)
    return 0 < n_bare == len(unknowns_of(tree))


@np.errstate(all="ignore")
def typed_curve(
    typed: Tree, fitted: Tree, read: Callable[[Tree], Floats], y: Floats, weights: Floats
) -> TypedCurve | None:
    """`fitted` has the values that the constants took beside a slope and an intercept.

    A formula with a factor of its own is the whole equation, and is fitted without those.
    """
    start = np.array(
        [
            new.value
            for old, new in zip(typed, fitted, strict=True)
            if isinstance(old, Unknown) and isinstance(new, Constant)
        ]
    )
    pattern, roots = Pattern(typed, read), np.sqrt(weights)
    doubled = np.where(np.isin(np.arange(len(start)), pattern.linear), 2, 1) * start
    is_whole = bool(pattern.linear) and np.allclose(
        pattern.values(doubled), 2 * pattern.values(start), 1e-9, 0
    )
    if is_whole:
        every = slice(None, None, -(-len(y) // _MOST_ROWS))

        def read_some(tree: Tree) -> Floats:
            return read(tree)[every]

        other = Pattern(typed, read_some).best(
            y[every], roots[every], Guesses(read_some, y[every])
        )[0]
        polished = [pattern.polished(each, y, roots) for each in (start, other)]
        # The first start holds any guesses of the user's, so it wins a tie.
        start = polished[polished[1][1] < polished[0][1] * (1 - 1e-3)][0]
    else:
        pattern = Pattern(call("add", call("mul", typed, (Unknown(),)), (Unknown(),)), read)
        line = np.linalg.lstsq(np.column_stack([read(fitted) * roots, roots]), y * roots)[0]
        start = np.append(start, line)
    fit = estimated(pattern, start, Noise(y, weights, ADDITIVE, float(np.abs(y).mean()) or 1.0))
    if not np.isfinite(fit.values).all():
        return None
    values = rounded(fit) if is_whole else start[:-2]
    estimates = (
        Estimate.of(
            f"constant {index + 1}",
            None,
            float(value),
            error,
            error < abs(value) or index in pattern.linear,
        )
        for index, (value, error) in enumerate(zip(values, fit.errors.tolist(), strict=False))
    )
    remaining = iter(values)
    equation = with_unknowns(typed, lambda _: next(remaining)) if is_whole else ()
    return TypedCurve(
        Curve("your formula", ", ".join(columns_of(typed)[:3]), tuple(estimates)), equation
    )
