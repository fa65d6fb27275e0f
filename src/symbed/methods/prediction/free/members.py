"""The committee's members that are not formulas. Each is cross-validated on the same folds.

Columns are standardised, and the real rows come first. Scores are outputs by rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from symbed.formula.operators import Floats, Ints
from symbed.kernels.primitives import Singles
from symbed.runtime.run import Run

_RIDGES = 10.0 ** np.arange(-7, 2.1, 0.5)
# A stop does not cut a member to fewer steps than make it of use.
_STEPS, _FEWEST_STEPS = 150, 20


class Member(NamedTuple):
    # For each real row, from a fit without its fold.
    held_out: Floats
    # For all rows.
    scores: Floats


def kernel_ridge(kernel: Floats, targets: Floats, weights: Floats, folds: Ints) -> Member:
    """`kernel` is real rows by all rows. The ridge is chosen by leaving one row out."""
    n, roots = len(weights), np.sqrt(weights)
    levels = (targets @ weights / weights.sum())[:, None]
    # The added constant stands for an intercept.
    scale, kernel = kernel.trace() / n, kernel + kernel.trace() / n
    sizes, vectors = np.linalg.eigh(kernel[:, :n] * np.outer(roots, roots))
    along, squared = (targets - levels) * roots @ vectors, vectors**2

    def error(inverse: Floats) -> float:
        return float(((along * inverse @ vectors.T / (squared @ inverse)) ** 2).sum())

    inverse = min((1 / (np.maximum(sizes, 0) + scale * ridge) for ridge in _RIDGES), key=error)
    duals, held_out = along * inverse @ vectors.T, targets.copy()
    for fold in np.unique(folds):
        own = folds == fold
        block = vectors[own] * inverse @ vectors[own].T
        held_out[:, own] -= np.linalg.solve(block, duals[:, own].T).T / roots[own]
    return Member(held_out, duals * roots @ kernel + levels)


def kernels(standard: Floats, n: int, is_linear: bool, is_curved: bool) -> Iterator[Floats]:
    products, lengths = standard[:n] @ standard.T, (standard**2).sum(axis=1)
    if is_linear:
        yield products
    if is_curved:
        distances = np.maximum(lengths[:n, None] + lengths - 2 * products, 0)
        yield np.exp(-1.5 * distances / distances.mean())


def fista(
    standard: Floats, targets: Floats, weights: Floats, folds: Ints, is_sparse: bool, run: Run
) -> Member:
    """The lasso or ridge, logistic for several outputs, at the best of some strengths.

    FISTA's steps fit every fold and strength at once, as one matrix product.
    """
    n, outputs = len(weights), len(targets)
    design = np.column_stack([standard, np.ones(len(standard))]).astype(np.float32)
    real, levels = design[:n], (targets @ weights / weights.sum())[:, None]
    # The last fit holds nothing out.
    shares = weights * (folds != np.arange(folds.max() + 2)[:, None])
    shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)[:, None, None]
    strongest = np.abs((targets - levels) * weights @ real).max() / weights.sum()
    if is_sparse:
        strengths = strongest * np.geomspace(0.7, 0.01, 12 if outputs == 1 else 3)
    else:
        strengths = np.array([30, 3, 0.3]) / n
    probe = np.ones(real.shape[1]) + np.arange(real.shape[1]) % 3
    for _ in range(12):
        probe = (real @ (probe / np.linalg.norm(probe)) * shares.max(axis=0).ravel()) @ real
    rate = float((0.9 if outputs == 1 else 1.8) / np.linalg.norm(probe))
    cuts = (
        rate * strengths[:, None, None] * (np.arange(real.shape[1]) < standard.shape[1])
    ).astype(np.float32)
    slopes = ahead = np.zeros((len(shares), len(strengths), outputs, real.shape[1]), np.float32)
    shape, wanted = (*slopes.shape[:3], n), targets.astype(np.float32)

    def scored(slopes: Singles) -> Singles:
        return (slopes.reshape(-1, real.shape[1]) @ real.T).reshape(shape)

    def predicted(scores: Singles) -> Singles:
        if outputs == 1:
            return scores
        # The floor keeps clear of subnormal numbers.
        return softmax(np.maximum(scores, scores.max(axis=2, keepdims=True) - 30), axis=2)

    for step in range(_STEPS):
        if run.stopped and step >= _FEWEST_STEPS:
            break
        misses = (predicted(scored(ahead)) - wanted) * shares
        moved = ahead - rate * (misses.reshape(-1, n) @ real).reshape(slopes.shape)
        moved = moved - np.clip(moved, -cuts, cuts) if is_sparse else moved / (1 + cuts)
        slopes, ahead = moved, moved + step / (step + 3) * (moved - slopes)
    held_out = np.take_along_axis(scored(slopes), folds[None, None, None], axis=0)
    best = (((predicted(held_out)[0] - targets) ** 2).sum(axis=1) @ weights).argmin()
    return Member(held_out[0, best].astype(float), (slopes[-1, best] @ design.T).astype(float))
