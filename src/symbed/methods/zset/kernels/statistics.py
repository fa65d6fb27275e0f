"""The Z set's statistics, each over a random set of columns that one seed fixes."""

import numpy as np
from numpy.typing import NDArray

from symbed.formula.operators import Floats, Ints
from symbed.kernels.jit import helper, kernel
from symbed.kernels.primitives import random_stream, uniform

NAMES = ("mean", "median", "std", "var", "avgdev", "min", "max")
_MEAN, _MEDIAN, _STD, _VAR, _AVGDEV, _MIN, _MAX = range(len(NAMES))


@kernel("i8[::1](i8, i8)")
def members_of(seed: int, n_columns: int) -> Ints:
    """A size drawn from 1 to `n_columns`, and that many columns by Knuth's selection sampling."""
    stream = random_stream(seed)
    # The last slot is spare, so that the loop can write without a branch.
    members = np.empty(1 + int(uniform(stream) * n_columns) + 1, np.int64)
    n_chosen, size = 0, len(members) - 1
    for column in range(n_columns):
        members[n_chosen] = column
        n_chosen += uniform(stream) * (n_columns - column) < size - n_chosen
    return members[:size]


@helper()
def _medians(by_column: Floats, order: NDArray[np.uint32], members: Ints, out: Floats) -> None:
    """Walks each row's columns in sorted order, which is far cheaper than sorting the members."""
    is_member = np.zeros(len(by_column), np.uint8)
    for column in members:
        is_member[column] = 1
    for row in range(len(out)):
        seen, rank, total = 0, -1, 0.0
        for middle in ((len(members) + 1) // 2, len(members) // 2 + 1):
            while seen < middle:
                rank += 1
                seen += is_member[order[row, np.uint64(rank)]]
            total += by_column[order[row, rank], row]
        out[row] = total / 2


@kernel("f8[::1](i8, i8[::1], f8[:, ::1], u4[:, ::1])", exact=True)
def summarise(kind: int, members: Ints, by_column: Floats, order: NDArray[np.uint32]) -> Floats:
    """`NAMES[kind]` of the members in each row. `order` holds each row's columns, sorted."""
    n_rows = by_column.shape[1]
    out = by_column[members[0]].copy()
    if kind == _MEDIAN:
        _medians(by_column, order, members, out)
        return out
    for column in members[1:]:
        if kind == _MIN:
            for r in range(n_rows):
                out[r] = min(out[r], by_column[column, r])
        elif kind == _MAX:
            for r in range(n_rows):
                out[r] = max(out[r], by_column[column, r])
        else:
            for r in range(n_rows):
                out[r] += by_column[column, r]
    if kind in (_MIN, _MAX):
        return out
    for r in range(n_rows):
        out[r] /= len(members)
    if kind == _MEAN:
        return out
    spread = np.zeros(n_rows)
    for column in members:
        for r in range(n_rows):
            distance = by_column[column, r] - out[r]
            spread[r] += abs(distance) if kind == _AVGDEV else distance * distance
    for r in range(n_rows):
        spread[r] = np.sqrt(spread[r] / len(members)) if kind == _STD else spread[r] / len(members)
    return spread
