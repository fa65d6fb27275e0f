"""Fits the weights of the axes' terms by BFGS, starting from the quadratic model's Hessian.

SciPy's BFGS does a line search. This one evaluates the loss once for each step, and gives up on a
move that cannot win, as the search tries hundreds of moves with a handful of steps each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.methods.embedding.loss import Loss, stripe_penalty


class Fit(NamedTuple):
    loss: float
    weights: list[Floats]
    # Axes by rows, and the loss's gradient there.
    points: Floats
    gradient: Floats


def ridged_inverse(hessian: Floats) -> Floats:
    """A small ridge lets collinear terms stand together."""
    return np.asarray(np.linalg.inv(hessian + 1e-5 * np.diag(hessian.diagonal())))


def fit_weights(
    loss: Loss,
    designs: Sequence[Floats],
    start: Sequence[Floats],
    steps: int,
    to_beat: float = np.inf,
    is_coarse: Bools | None = None,
) -> Fit:
    """`designs` are each axis's terms by rows. Terms that are coarse pay for drawing stripes."""
    sizes, terms = list(map(len, designs)), np.concatenate(designs)
    axes, borders = np.arange(len(sizes)), np.cumsum(sizes)[:-1]
    is_in_axis = np.repeat(axes, sizes) == axes[:, None]
    inverse = ridged_inverse(terms @ loss.hessian @ terms.T * (is_in_axis.T @ is_in_axis))

    def evaluate(weights: Floats) -> tuple[Fit, Floats]:
        """The fit at these weights, and the gradient by them."""
        points = is_in_axis * weights @ terms
        value, point_gradient = loss(points)
        gradient = (point_gradient @ terms.T * is_in_axis).sum(axis=0)
        if is_coarse is not None and is_coarse.any():
            is_smooth = is_in_axis & ~is_coarse
            penalty, by_points, by_smooth = stripe_penalty(points, is_smooth * weights @ terms)
            value += penalty
            by_weights = by_points @ terms.T * is_in_axis + by_smooth @ terms.T * is_smooth
            gradient += by_weights.sum(axis=0)
        return Fit(value, np.split(weights, borders), points, point_gradient), gradient

    best, gradient = evaluate(np.concatenate(start))
    step_size, is_scaled = 1.0, False
    for iteration in range(steps):
        step = -step_size * inverse @ gradient
        decrease = -step @ gradient
        # A quadratic loss would fall by half of the decrease. The first estimate is trusted least.
        optimistic_loss = best.loss - (1.5 if iteration else 3) * decrease / step_size
        if not decrease > 2e-5 or optimistic_loss > to_beat:
            break
        trial, trial_gradient = evaluate(np.concatenate(best.weights) + step)
        change = trial_gradient - gradient
        curvature = step @ change if trial.loss < np.inf else 0.0
        if curvature > 0:
            if not is_scaled:
                # The first step shows by what factor the quadratic model's Hessian is off.
                inverse = inverse / np.clip(curvature / (step_size * decrease), 0.25, 4)
                is_scaled = True
            secant = inverse @ change
            inverse += np.outer(step, (1 + change @ secant / curvature) * step - secant) / curvature
            inverse -= np.outer(secant, step) / curvature
        if trial.loss < best.loss:
            best, gradient = trial, trial_gradient
            step_size = 1.0 if curvature > 0 else 2 * step_size
        else:
            step_size *= 0.4
    return best
