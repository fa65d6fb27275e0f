"""Fills a budget of nodes with terms, greedily, on a quadratic model of the loss."""

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.kernels.jit import kernel
from symbed.kernels.linear import add_multiple
from symbed.kernels.primitives import random_stream, uniform


@kernel("i8[::1](f8[:, ::1], f8[::1], i8, i8[::1], f8[::1], i8, i8)")
def refill(
    gram: Floats, linear: Floats, kept: int, nodes: Ints, prices: Floats, budget: int, seed: int
) -> Ints:
    """The terms to use, by a pivoted Cholesky factorisation. The first `kept` come first.

    A set of terms lowers the loss by `linear @ inv(gram) @ linear / 2`, less its prices.
    """
    count, stream = len(linear), random_stream(seed)
    linear, left, factor = linear.copy(), np.empty(count), np.empty((count, count))
    chosen, found, thrift = np.empty(count, np.int64), 0, uniform(stream)
    for t in range(count):
        left[t] = gram[t, t]
    for turn in range(count):
        best, highest = -1, 0.0
        for t in range(turn if turn < kept else kept, turn + 1 if turn < kept else count):
            if nodes[t] <= budget and left[t] > 1e-5 * gram[t, t]:
                gain = linear[t] ** 2 / left[t] / 2 - prices[t]
                # A formula always gets a first term.
                gain = max(gain, 1e-12) if turn < kept or found == 0 else gain
                merit = gain * (1 + 0.3 * uniform(stream)) / nodes[t] ** thrift
                if merit > highest:
                    best, highest = t, merit
        if best < 0:
            if turn < kept:
                continue
            break
        row, root = factor[found], np.sqrt(left[best])
        for t in range(count):
            row[t] = gram[best, t] / root
        for k in range(found):
            add_multiple(row, -factor[k, best] / root, factor[k])
        add_multiple(linear, -linear[best] / root, row)
        for t in range(count):
            left[t] -= row[t] ** 2
        chosen[found], found, budget = best, found + 1, budget - nodes[best]
    return chosen[:found]
