"""The ridge on a term of a spectrum: how much noise in the readings would move it.

Ridge regression fits as if each reading were noisy, and its best penalty says how noisy. The same
noise is charged to each term here. So a slope of two neighbours, which needs a huge coefficient,
loses to a wide window that says the same, and terms cannot cancel down to the noise.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Ints, Operator
from symbed.formula.tree import Column, Constant, Node, Statistic, Tree
from symbed.glm.ridge import press
from symbed.tables.sampling import evenly_spaced
from symbed.tables.training import Training

# The best penalty hardly depends on the number of rows, so these are enough.
_ROWS = 400


class Noise:
    """`values`, `targets` and `read` are for the same rows."""

    def __init__(
        self,
        training: Training,
        sequences: Sequence[Ints],
        values: Floats,
        targets: Floats,
        read: Callable[[Tree], Floats],
    ) -> None:
        self._read = read
        # For each column of a spectrum, the root of the noise's sum of squares.
        self.sizes: dict[str, float] = {}
        samples = []
        for target in targets:
            if len(rows := np.flatnonzero(~np.isnan(target))):
                samples.append((target, rows[evenly_spaced(len(rows), _ROWS)]))
        for run in sequences:
            size = min(_root_penalty(values[rows][:, run], y[rows]) for y, rows in samples)
            self.sizes |= {training.names[position]: size for position in training.positions[run]}

    def _size(self, node: Node) -> float:
        if isinstance(node, Column):
            return self.sizes.get(node.name, 0.0)
        if not (isinstance(node, Statistic) and node.is_range):
            return 0.0
        width = len(node.members)
        variance = 12 / (width**3 - width) if node.name == "slope" else 1 / width
        return float(self.sizes.get(node.members[0], 0.0) * variance**0.5)

    def reaches(self, tree: Tree) -> bool:
        return bool(self.sizes) and any(map(self._size, tree))

    def ridge(self, tree: Tree) -> float:
        """The ridge on the standardised term, by the delta method. It is huge if that fails."""
        if not self.reaches(tree):
            return 0.0
        sizes = {node: size for node in tree if (size := self._size(node))}
        with np.errstate(all="ignore"):
            if len(tree) == 1:
                return float(
                    min((sizes[tree[0]] / standard_deviation(self._read(tree), 0)) ** 2, 1e9)
                )
            leaves = (node for node in tree if not isinstance(node, Operator | Constant))
            known: Any = {leaf: self._read((leaf,)) for leaf in leaves}
            values, ridge = compute(tree, known), 0.0
            spread = standard_deviation(values, 0)
            for node, size in sizes.items():
                step = size / len(values) ** 0.5
                low = compute(tree, known | {node: known[node] - step})
                high = compute(tree, known | {node: known[node] + step})
                ridge += (((high - low) / (2 * spread)) ** 2).sum()
        return float(np.nan_to_num(ridge, nan=1e9, posinf=1e9))


def _root_penalty(readings: Floats, target: Floats) -> float:
    """The root of the best ridge penalty, by leave-one-out error or by marginal likelihood.

    On few rows, either can miss the signal and be far too large, so the smaller is taken.
    """
    readings, target = readings - readings.mean(axis=0), target - target.mean()
    unit, target = np.abs(readings).max() or 1.0, target / (np.abs(target).max() or 1.0)
    axes, singular_values, _ = np.linalg.svd(readings / unit, full_matrices=False)
    eigenvalues, projections = singular_values**2, target @ axes
    penalties = (eigenvalues[0] or 1.0) * np.logspace(-10, 0, 41)
    shrinkages = eigenvalues / (eigenvalues + penalties[:, None])
    errors = press(axes, shrinkages, target[:, None])
    unexplained = np.maximum(target @ target - shrinkages @ projections**2, 1e-300)
    deviances = (len(target) - 1) * np.log(unexplained) - np.log(1 - shrinkages).sum(axis=1)
    return float(unit * np.sqrt(penalties[min(errors.argmin(), deviances.argmin())]))
