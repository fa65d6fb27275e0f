"""The ridge on a term of a spectrum: how much noise in the readings would move it.

Ridge regression fits as if each reading were noisy, and its best penalty says how noisy. The same
noise is charged to each term here. So a slope of two neighbours, which needs a huge weight,
loses to a wide window that says the same, and terms cannot cancel down to the noise.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints, Operator
from symbed.formula.tree import Column, Constant, Statistic, Tree
from symbed.tables.training import Training

# The best penalty hardly depends on the number of rows, so these are enough.
_ROWS = 400
_PENALTIES = np.logspace(-10, 0, 41)


class Noise:
    def __init__(
        self,
        training: Training,
        sequences: Sequence[Ints],
        values: Floats,
        targets: Floats,
        read: Callable[[Tree], Floats],
    ) -> None:
        """`values`, `targets` and `read` are for the same rows."""
        self._read = read
        # For each column of a spectrum, the root of the noise's sum of squares.
        self.sizes: dict[str, float] = {}
        present = [np.flatnonzero(~np.isnan(target)) for target in targets]
        samples = [
            (t, rows[:: -(-len(rows) // _ROWS)])
            for t, rows in zip(targets, present, strict=True)
            if len(rows)
        ]
        for run in sequences:
            size = min(_root_penalty(values[rows][:, run], t[rows]) for t, rows in samples)
            self.sizes |= {training.names[at]: size for at in training.positions[run]}

    def _size(self, node: Any) -> float:
        if isinstance(node, Column):
            return self.sizes.get(node.name, 0.0)
        if not (isinstance(node, Statistic) and node.is_range):
            return 0.0
        width = len(node.members)
        share = 12 / (width**3 - width) if node.name == "slope" else 1 / width
        return float(self.sizes.get(node.members[0], 0.0) * share**0.5)

    def reaches(self, tree: Tree) -> bool:
        return bool(self.sizes) and any(map(self._size, tree))

    def ridge(self, tree: Tree) -> float:
        """On the standardised term. It is 0 for one that reads no spectrum."""
        sizes = {node: size for node in tree if self.sizes and (size := self._size(node))}
        if not sizes:
            return 0.0
        if len(tree) == 1:
            with np.errstate(all="ignore"):
                return float(min((sizes[tree[0]] / deviation(self._read(tree), 0)) ** 2, 1e9))
        known: Any = {n: self._read((n,)) for n in tree if not isinstance(n, Operator | Constant)}
        values, ridge = compute(tree, known), 0.0
        with np.errstate(all="ignore"):
            spread = deviation(values, 0)
            for node, size in sizes.items():
                low, high = (
                    compute(tree, known | {node: known[node] + side * size / len(values) ** 0.5})
                    for side in (-1, 1)
                )
                ridge += (((high - low) / (2 * spread)) ** 2).sum()
        return float(np.nan_to_num(ridge, nan=1e9, posinf=1e9))


def _root_penalty(readings: Floats, target: Floats) -> float:
    """The root of the ridge penalty that best predicts left-out rows, or of the likeliest one.

    On few rows, either can miss the signal and be far too large, so the smaller is taken.
    """
    readings, target = readings - readings.mean(axis=0), target - target.mean()
    unit, target = np.abs(readings).max() or 1.0, target / (np.abs(target).max() or 1.0)
    axes, spreads, _ = np.linalg.svd(readings / unit, full_matrices=False)
    penalties = (spreads[0] ** 2 or 1.0) * _PENALTIES
    kept = spreads**2 / (spreads**2 + penalties[:, None])
    residuals = target - (kept * (target @ axes)) @ axes.T
    leverages = 1 / len(target) + kept @ (axes**2).T
    errors = ((residuals / np.maximum(1 - leverages, 1e-14)) ** 2).sum(axis=1)
    rests = np.maximum(target @ target - kept @ (target @ axes) ** 2, 1e-300)
    losses = (len(target) - 1) * np.log(rests) - np.log(1 - kept).sum(axis=1)
    return float(unit * np.sqrt(penalties[min(errors.argmin(), losses.argmin())]))
