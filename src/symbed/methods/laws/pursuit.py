"""Sparse regression on a dictionary of atoms: orthogonal least squares with a beam, and swaps.

It minimises `(n - k)/2 * log(RSS)`, for `k` coefficients, plus the penalties of the chosen atoms.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.nonlinear.least_squares import TINY, orthonormal_basis


class Selection(NamedTuple):
    # The penalised loss, less that of the empty selection.
    score: float
    atoms: tuple[int, ...]


def pursue(
    atoms: Any, penalties: Floats, y: Floats, forced: Floats, depth: int, beam: int
) -> list[Selection]:
    """The `beam` best sets of each size up to `depth`, the best first.

    `atoms` is atoms by rows in single precision, and is overwritten. `forced` is in every fit.
    """
    search = _BeamSearch(atoms, penalties, y, forced, beam)
    most_atoms = min(depth, search.freedom // 3) if len(atoms) else 0
    for size in range(1, most_atoms + 1):
        search.extend(search.best(size - 1))
        if size > 1:
            # A swap drops an atom from one of the best sets, and adds the best other.
            for _ in range(3):
                leaders = search.best(size)[: 1 + beam // 2]
                search.extend([chosen - {atom} for chosen in leaders for atom in sorted(chosen)])
        if size > 2 and search.lowest(size) > search.lowest(size - 1) > search.lowest(size - 2):
            break
    sets = [chosen for size in range(depth + 1) for chosen in search.best(size)]
    return sorted(Selection(search.scores[chosen], tuple(sorted(chosen))) for chosen in sets)


def shortlist(selections: list[Selection], count: int) -> list[Selection]:
    """The best few, and the best two of smaller sizes, whose numbers may yet be tuned."""
    best_by_size = {len(selection.atoms): selection for selection in reversed(selections)}
    smaller = [best for size, best in best_by_size.items() if size < len(selections[0].atoms)]
    return list(dict.fromkeys([*selections[:count], *sorted(smaller)[:2]]))


class _BeamSearch:
    def __init__(self, atoms: Any, penalties: Floats, y: Floats, forced: Floats, beam: int) -> None:
        self._atoms, self._penalties, self._beam = atoms, penalties, beam
        basis = orthonormal_basis(forced) if len(forced) else forced
        self.freedom = len(y) - len(basis)
        # The forced predictors are regressed out of the atoms, in blocks to bound the memory.
        before = np.einsum("ij,ij->i", atoms, atoms)
        if len(basis):
            single = basis.astype(np.float32)
            for block in np.split(atoms, range(1000, len(atoms), 1000)):
                block -= block @ single.T @ single
        after = np.einsum("ij,ij->i", atoms, atoms)
        # An atom that they explain gets an infinite sum of squares, so that it gains nothing.
        self._squares = np.where(after > 1e-9 * before + 1e-30, after, np.inf).astype(np.float32)
        residuals = y - basis @ y @ basis
        self._y = residuals / math.sqrt(float(residuals @ residuals) + 1e-12 * float(y @ y) + TINY)
        self.scores: dict[frozenset[int], float] = {frozenset(): 0.0}
        self._extended: set[frozenset[int]] = set()

    def best(self, size: int) -> list[frozenset[int]]:
        sets = (chosen for chosen in self.scores if len(chosen) == size)
        return sorted(sets, key=self.scores.__getitem__)[: self._beam]

    def lowest(self, size: int) -> float:
        return min((self.scores[chosen] for chosen in self.best(size)), default=0)

    def extend(self, parents: list[frozenset[int]]) -> None:
        """Scores the best atoms to add to each parent, from one product of matrices."""
        parents = [parent for parent in dict.fromkeys(parents) if parent not in self._extended]
        if not parents:
            return
        self._extended.update(parents)
        # A parent's probes are an orthonormal basis of its atoms, and then its residuals.
        probes = []
        for parent in parents:
            basis = np.linalg.qr(self._atoms[sorted(parent)].T.astype(float))[0].T
            probes.append(np.vstack([basis, self._y - basis @ self._y @ basis]))
        products = np.vstack(probes).astype(np.float32) @ self._atoms.T
        blocks = np.split(products, np.cumsum(list(map(len, probes)))[:-1])
        penalties = self._penalties.astype(np.float32)
        for parent, probe, block in zip(parents, probes, blocks, strict=True):
            error, freedom = float(probe[-1] @ probe[-1]), self.freedom - len(parent)
            parent_penalty = self._penalties[sorted(parent)].sum()
            self.scores[parent] = max(freedom, 1) / 2 * math.log(error + 1e-10) + parent_penalty
            # Single precision resolves about five digits of a sum of squares.
            squares = self._squares - (block[:-1] ** 2).sum(axis=0)
            gains = block[-1] ** 2 / np.where(squares > 1e-5 * self._squares, squares, np.inf)
            errors = np.maximum(error - gains, 1e-5 * error) + np.float32(1e-10)
            scores = max(freedom - 1, 1) / 2 * np.log(errors) + penalties
            best = np.argpartition(scores, min(self._beam, len(scores) - 1))[: self._beam]
            for atom in best[gains[best] > 0].tolist():
                self.scores.setdefault(parent | {atom}, float(scores[atom] + parent_penalty))
