"""The embedding's loss and its gradient, and quasi-Newton steps on the weights of its terms.

Rows i and j are tied by q = 1/(1 + their squared distance). One pass over all pairs gives the
t-SNE divergence, and the error of predicting each row from the others, weighted by a power of q.
"""

from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.kernels.jit import arguments, helper, kernel, record
from symbed.kernels.linear import add_multiple, dot, factorise, solve
from symbed.kernels.primitives import (
    Singles,
    address_of,
    aligned,
    keep_alive,
    rough_log,
    singles_at,
)
from symbed.kernels.products import LINEAR, multiply, multiply_transposed

_BAND = 8
_ZERO, _ONE = np.float32(0), np.float32(1)


class Batches(NamedTuple):
    """Batches of `n_rows` rows, each padded with zeros to whole vectors."""

    # Batches by rows by rows: symmetric.
    affinities: Singles
    # Batches by components by rows. The last component is 1 in every real row.
    components: Singles
    n_rows: int
    # The variance that lies beyond the components.
    unseen: float
    # q is raised to the power 2 to the power of this.
    squarings: int
    # The weights of the neighbours' error, the divergence, the linear error and axes' overlap.
    mix: Floats


_BATCHES = record(Batches, "f4[:, :, ::1]", "f4[:, :, ::1]", "i8", "f8", "i8", "f8[::1]")


@helper()
def _pairwise(z: Singles, batches: Batches, batch: int, gradient: Floats) -> float:
    dims, width = z.shape
    n, targets = batches.n_rows, batches.components[batch]
    m, real = len(targets), singles_at(address_of(targets[len(targets) - 1]))
    memory = np.zeros((3 * _BAND + 2 + dims) * width + 16, np.float32)
    ties, size = aligned(memory), 4 * _BAND * width
    powers, slopes, spare = ties + size, ties + 2 * size, ties + 3 * size
    attraction, pushed = singles_at(spare), spare + 8 * width
    sums, forces = np.empty(_BAND * m, np.float32), np.zeros((3, dims, width))
    error = total = stretch = 0.0
    for first in range(0, n, _BAND):
        band = min(_BAND, n - first)
        for i in range(first, first + band):
            q = singles_at(ties + 4 * (i - first) * width)
            k = singles_at(powers + 4 * (i - first) * width)
            p = singles_at(address_of(batches.affinities[batch, i]))
            for j in range(width):
                q[j] = _ONE
            for axis in range(dims):
                row, here = singles_at(address_of(z) + 4 * axis * width), z[axis, i]
                for j in range(width):
                    q[j] += (here - row[j]) * (here - row[j])
            logs = ties_sum = _ZERO
            for j in range(width):
                logs += p[j] * rough_log(q[j])
                tie = real[j] / q[j]
                ties_sum += tie
                q[j], k[j] = tie, tie * tie
            q[i] = k[i] = _ZERO
            for _ in range(batches.squarings - 1):
                for j in range(width):
                    # The floor keeps clear of subnormal numbers.
                    k[j] = max(k[j], np.float32(1e-15)) * k[j]
            stretch, total = stretch + np.float64(logs), total + np.float64(ties_sum) - 1

        out = singles_at(address_of(sums))
        multiply_transposed(powers, address_of(targets), (band, m, width), 4 * width, out)
        for i in range(band):
            scale, back = 1 / (sums[i * m + m - 1] + 1e-30), 0.0
            for c in range(m - 1):
                guess = scale * sums[i * m + c]
                miss = guess - targets[c, first + i]
                error, back = error + miss * miss, back - scale * miss * guess
                sums[i * m + c] = scale * miss
            sums[i * m + m - 1] = back
        shape, source = (band, m, width), address_of(targets)
        multiply(address_of(sums), (4 * m, 4), shape, source, slopes, 4 * width, LINEAR, slopes)

        for i in range(first, first + band):
            q = singles_at(ties + 4 * (i - first) * width)
            k = singles_at(powers + 4 * (i - first) * width)
            slope = singles_at(slopes + 4 * (i - first) * width)
            p = singles_at(address_of(batches.affinities[batch, i]))
            for j in range(width):
                slope[j] *= k[j] * q[j]
                attraction[j] = p[j] * q[j]
            for axis in range(dims):
                row, here = singles_at(address_of(z) + 4 * axis * width), z[axis, i]
                others, own, drawn, push = (
                    singles_at(pushed + 4 * axis * width),
                    _ZERO,
                    _ZERO,
                    _ZERO,
                )
                for j in range(width):
                    gap = here - row[j]
                    own += slope[j] * gap
                    others[j] -= slope[j] * gap
                    drawn += attraction[j] * gap
                    push += q[j] * q[j] * gap
                forces[0, axis, i], forces[1, axis, i], forces[2, axis, i] = own, drawn, push

    error += n * batches.unseen
    by_error = -4 * 2**batches.squarings * batches.mix[0] / error
    for axis in range(dims):
        others = singles_at(pushed + 4 * axis * width)
        for i in range(n):
            forces[0, axis, i] += others[i]
        # Not one loop over `batch * width + i`: LLVM would choose, by where the arrays happen to
        # lie, between two versions of it that round differently.
        own_gradient = gradient[axis, batch * width : batch * width + n]
        own_gradient[:] = 0.0
        add_multiple(own_gradient, by_error, forces[0, axis])
        add_multiple(own_gradient, 4 * batches.mix[1], forces[1, axis])
        add_multiple(own_gradient, -4 * batches.mix[1] / total, forces[2, axis])
    keep_alive(memory)
    return batches.mix[0] * np.log(error / n) + batches.mix[1] * (stretch + np.log(total / n**2))


@helper()
def _linear(z: Floats, batches: Batches, batch: int, gradient: Floats) -> float:
    """The error of a linear decoder, and how far the centred axes `z` repeat each other."""
    (dims, width), n, targets = z.shape, batches.n_rows, batches.components[batch]
    factor, dual, own = np.empty((dims, dims)), np.zeros((dims, width)), np.empty(dims)
    overlap, column = 0.0, np.empty(dims)
    for a in range(dims):
        for b in range(a + 1):
            factor[a, b] = dot(z[a], z[b])
        own[a] = factor[a, a] = factor[a, a] * (1 + 1e-7)
    factorise(factor)
    for a in range(dims):
        overlap += np.log(own[a] / factor[a, a] ** 2)
        for b in range(dims):
            column[b] = a == b
        solve(factor, column)
        for b in range(dims):
            add_multiple(dual[a], column[b], z[b])
    error, slopes, rest = n * batches.unseen, np.zeros((dims, width)), np.empty(width)
    for c in range(len(targets) - 1):
        for r in range(width):
            rest[r] = targets[c, r]
        for a in range(dims):
            column[a] = dot(dual[a], rest)
        for a in range(dims):
            add_multiple(rest, -column[a], z[a])
        error += dot(rest, rest)
        for a in range(dims):
            add_multiple(slopes[a], column[a], rest)
    for a in range(dims):
        out = gradient[a, batch * width : (batch + 1) * width]
        add_multiple(out, -2 * batches.mix[2] / error, slopes[a])
        add_multiple(out, 2 * batches.mix[3] / own[a], z[a])
        add_multiple(out, -2 * batches.mix[3], dual[a])
    return batches.mix[2] * np.log(error / n) + batches.mix[3] * overlap


@helper()
def _loss(terms: Floats, axes: Ints, weights: Floats, batches: Batches, gradient: Floats) -> float:
    """The mean over batches. `gradient` is that of their sum, for each axis and row."""
    n_batches, _, width = batches.components.shape
    total, singles = 0.0, np.empty((len(gradient), width), np.float32)
    for batch in range(n_batches):
        z = np.zeros((len(gradient), width))
        for t in range(len(terms)):
            add_multiple(z[axes[t]], weights[t], terms[t, batch * width : (batch + 1) * width])
        for axis in range(len(z)):
            mean = 0.0
            for r in range(batches.n_rows):
                mean += z[axis, r] / batches.n_rows
            for r in range(width):
                singles[axis, r] = z[axis, r] = z[axis, r] - mean if r < batches.n_rows else 0.0
        total += _pairwise(singles, batches, batch, gradient) + _linear(z, batches, batch, gradient)
    return total / n_batches


@kernel(arguments("f8[:, ::1]", "i8[::1]", "f8[::1]", "f8[:, ::1]", _BATCHES, "i8", "f8"))
def descend(
    terms: Floats,
    axes: Ints,
    weights: Floats,
    inverse: Floats,
    batches: Batches,
    steps: int,
    bar: float,
) -> tuple[float, Floats, float]:
    """Improve `weights` in place by BFGS, from `inverse`, a guess at the inverse Hessian.

    It gives up once the loss is unlikely to get under `bar`. It returns the loss, its gradient
    for each axis and row, and the curvature along the first step over the guess's.
    """
    count, n_batches = len(weights), len(batches.components)
    shape = axes[-1] + 1, terms.shape[1]
    gradient, trial_gradient = np.zeros(shape), np.zeros(shape)
    slopes, change, step = np.zeros(count), np.empty(count), np.zeros(count)
    trial, bent = weights.copy(), np.empty(count)
    loss, length, promise, curvature = np.inf, 1.0, 0.0, 0.0
    for number in range(steps + 1):
        trial_loss = _loss(terms, axes, trial, batches, trial_gradient)
        if not np.isfinite(trial_loss):
            if number == 0:
                break
            length *= 0.1
        else:
            for t in range(count):
                change[t] = dot(terms[t], trial_gradient[axes[t]]) / n_batches - slopes[t]
            turn = dot(step, change)
            if turn > 0:
                if curvature == 0:
                    curvature = turn / (length * promise)
                    for t in range(count):
                        for u in range(count):
                            inverse[t, u] /= min(max(curvature, 0.25), 4.0)
                for t in range(count):
                    bent[t] = dot(inverse[t], change)
                extra = (1 + dot(change, bent) / turn) / turn
                for t in range(count):
                    add_multiple(inverse[t], extra * step[t] - bent[t] / turn, step)
                    add_multiple(inverse[t], -step[t] / turn, bent)
            if trial_loss < loss:
                loss, length = trial_loss, 1.0 if turn > 0 or number == 0 else 2 * length
                gradient, trial_gradient = trial_gradient, gradient
                for t in range(count):
                    weights[t], slopes[t] = trial[t], slopes[t] + change[t]
            else:
                length *= 0.4
        for t in range(count):
            step[t] = -length * dot(inverse[t], slopes)
            trial[t] = weights[t] + step[t]
        promise = -dot(step, slopes)
        if not promise > 2e-5 or loss - (2.0 if number == 0 else 1.5) * promise / length > bar:
            break
    return loss, gradient, curvature
