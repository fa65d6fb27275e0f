"""Fits the weights of the axes' terms by BFGS, from the quadratic model's Hessian."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.methods.embedding.loss import Loss, stripes


class Descent(NamedTuple):
    loss: float
    weights: list[Floats]
    # Axes by rows.
    points: Floats
    gradient: Floats


def descend(
    loss: Loss,
    designs: Sequence[Floats],
    start: Sequence[Floats],
    steps: int,
    bar: float = np.inf,
    is_coarse: Bools | None = None,
) -> Descent:
    """`designs` are each axis's terms by rows. It gives up if the loss will not get under `bar`.

    Terms that are coarse are kept from drawing stripes.
    """
    sizes, terms = list(map(len, designs)), np.concatenate(designs)
    is_own = np.repeat(np.arange(len(sizes)), sizes) == np.arange(len(sizes))[:, None]
    hessian = terms @ loss.metric @ terms.T * (is_own.T @ is_own)
    inverse = np.linalg.inv(hessian + 1e-5 * np.diag(hessian.diagonal()))

    ends = np.cumsum([0, *sizes]).tolist()

    def at(weights: Floats) -> tuple[Descent, Floats]:
        points = is_own * weights @ terms
        value, gradient = loss(points)
        slopes = (gradient @ terms.T * is_own).sum(axis=0)
        if is_coarse is not None and is_coarse.any():
            is_smooth = is_own & ~is_coarse
            penalty, by_points, by_smooth = stripes(points, is_smooth * weights @ terms)
            value += penalty
            slopes += (by_points @ terms.T * is_own + by_smooth @ terms.T * is_smooth).sum(axis=0)
        return Descent(value, [weights[a:b] for a, b in pairwise(ends)], points, gradient), slopes

    (best, slopes), length, is_scaled = at(np.concatenate(start)), 1.0, False
    for number in range(steps):
        step = -length * inverse @ slopes
        promise = -step @ slopes
        if not promise > 2e-5 or best.loss - (1.5 if number else 3) * promise / length > bar:
            break
        trial, new = at(np.concatenate(best.weights) + step)
        change = new - slopes
        turn = step @ change if trial.loss < np.inf else 0.0
        if turn > 0:
            if not is_scaled:
                inverse, is_scaled = inverse / np.clip(turn / (length * promise), 0.25, 4), True
            bent = inverse @ change
            inverse += np.outer(step, (1 + change @ bent / turn) * step - bent) / turn
            inverse -= np.outer(bent, step) / turn
        if trial.loss < best.loss:
            best, slopes, length = trial, new, 1.0 if turn > 0 else 2 * length
        else:
            length *= 0.4
    return best
