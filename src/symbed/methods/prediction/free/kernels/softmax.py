"""Multinomial logistic regression on a few features, by Newton's method."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.kernels.jit import helper, kernel
from symbed.kernels.linear import add_multiple, dot, factorise, moments, solve
from symbed.kernels.primitives import address_of, exp, keep_alive, singles_at
from symbed.kernels.products import multiply_transposed


@helper()
def _loss(
    units: Floats, slopes: Floats, targets: Floats, weights: Floats, scores: Floats, chances: Floats
) -> float:
    """Sets `scores` and `chances`, and returns the weighted cross-entropy."""
    (classes, width), loss = targets.shape, 0.0
    top, total = np.full(width, -np.inf), np.zeros(width)
    for c in range(classes):
        for r in range(width):
            scores[c, r] = 0.0
        for j in range(len(units)):
            add_multiple(scores[c], slopes[c * len(units) + j], units[j])
        for r in range(width):
            top[r] = max(top[r], scores[c, r])
    for c in range(classes):
        for r in range(width):
            chances[c, r] = exp(max(scores[c, r] - top[r], -25.0))
            total[r] += chances[c, r]
    for c in range(classes):
        for r in range(width):
            chances[c, r] /= total[r]
            loss += weights[r] * targets[c, r] * (top[r] - scores[c, r])
    for r in range(width):
        loss += weights[r] * np.log(total[r])
    return loss


@helper()
def _hessian(units: Floats, chances: Floats, weights: Floats, ridge: float) -> Floats:
    """In float32, which is enough for a direction."""
    count, (classes, width) = len(units), chances.shape
    size = classes * count
    rows = np.empty((size + count, width), np.float32)
    for j in range(count):
        for r in range(width):
            rows[size + j, r] = np.sqrt(weights[r]) * units[j, r]
        for c in range(classes):
            for r in range(width):
                rows[c * count + j, r] = chances[c, r] * rows[size + j, r]
    hessian, products = np.empty((size, size)), np.empty(count * size, np.float32)
    for c in range(classes):
        own, end, out = (
            address_of(rows[c * count]),
            (c + 1) * count,
            singles_at(address_of(products)),
        )
        multiply_transposed(own, address_of(rows), (count, end, width), 4 * width, out)
        for j in range(count):
            for k in range(end):
                hessian[c * count + j, k] = -products[j * end + k]
        multiply_transposed(own, address_of(rows[size]), (count, count, width), 4 * width, out)
        for j in range(count):
            for k in range(count):
                hessian[c * count + j, c * count + k] += products[j * count + k]
            hessian[c * count + j, c * count + j] += ridge + 1e-5 * products[j * count + j]
    keep_alive(rows)
    return hessian


_MATRIX = "f8[:, ::1]"


@kernel(
    f"Tuple((f8, {_MATRIX}, {_MATRIX}, f8[::1]))({_MATRIX}, {_MATRIX}, f8[::1], {_MATRIX}, f8, f8)"
)
def fit_softmax(
    features: Floats, targets: Floats, weights: Floats, start: Floats, ridge: float, bar: float
) -> tuple[float, Floats, Floats, Floats]:
    """The penalised loss, the scores, the chances, and the slopes on standardised features.

    It begins near the scores in `start`, and gives up if the loss will not get under `bar`.
    """
    count, (classes, width) = len(features) + 1, targets.shape
    units, gram, row = np.ones((count, width)), np.empty((count, count)), np.empty(width)
    for j in range(count - 1):
        mean, spread = moments(features[j])
        for r in range(width):
            units[j, r] = (features[j, r] - mean) / (spread + 1e-300)
    slopes = np.empty(classes * count)
    for j in range(count):
        for r in range(width):
            row[r] = weights[r] * units[j, r]
        for k in range(j + 1):
            gram[j, k] = dot(row, units[k]) + (0.01 if j == k else 0.0)
        for c in range(classes):
            slopes[c * count + j] = dot(row, start[c])
    factorise(gram)
    for c in range(classes):
        solve(gram, slopes[c * count : (c + 1) * count])

    scores, chances = np.empty((classes, width)), np.empty((classes, width))
    gradient, loss, step = np.empty(len(slopes)), np.inf, np.zeros(len(slopes))
    for _ in range(40):
        trial = _loss(units, slopes, targets, weights, scores, chances)
        trial += 0.5 * ridge * dot(slopes, slopes)
        if not trial <= loss + 1e-9:
            add_multiple(slopes, 0.7, step)
            add_multiple(step, -0.7, step)
            continue
        fall, loss = loss - trial, trial
        if fall < 0.05:
            break
        for c in range(classes):
            for r in range(width):
                row[r] = weights[r] * (chances[c, r] - targets[c, r])
            for j in range(count):
                k = c * count + j
                step[k] = gradient[k] = dot(row, units[j]) + ridge * slopes[k]
        hessian = _hessian(units, chances, weights, ridge)
        factorise(hessian)
        solve(hessian, step)
        promise = dot(step, gradient)
        if not promise > 0.01 or loss - promise > bar:
            break
        add_multiple(slopes, -1.0, step)
    return loss, scores, chances, slopes
