"""Which columns matter, and which of them act as more than a power: a sparse polynomial's view."""

import math
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws.pursuit import basis_of
from symbed.methods.laws.sample import Sample

_MOST_TERMS, _MOST_PAIRED, _BLOCK = 30, 250, 500


class Finding(NamedTuple):
    # In the order in which they were found.
    relevant: list[int]
    inner: list[int]
    # The share of the variance that is left, on rows that are left out one at a time.
    unexplained: float


def _units(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-300)


class Survey:
    def __init__(self, sample: Sample) -> None:
        n = len(sample.target)
        self._even = even = (
            np.argsort(np.argsort(sample.values, axis=1), axis=1) * (2 / (n - 1)) - 1
        )
        # A few columns at a time, as the shapes of a wide table are large enough by themselves.
        shapes = np.empty((5, *even.shape))
        for start in range(0, len(even), _BLOCK):
            block = slice(start, start + _BLOCK)
            line, squares = even[block], even[block] * even[block]
            legendre = [line, squares, line * (squares - 0.6), squares * (squares - 6 / 7)]
            shapes[:, block] = list(map(_units, [sample.logs[block], *legendre]))
        self._logs, self._shapes = shapes[0], shapes.reshape(-1, n)

    def of(self, target: Floats, known: list[int]) -> Finding:
        """`known` columns have their logarithms in the fit from the start."""
        (p, n), relevant, inner = self._even.shape, list(known), list[int]()
        basis = basis_of(np.vstack([np.ones(n), self._logs[known]]))
        rest = target - basis @ target @ basis
        whole = float(np.var(target)) * n + 1e-300
        while len(basis) < min(_MOST_TERMS + len(known), n // 2) and rest @ rest > 1e-20 * whole:
            for columns, values, price in self._proposals(rest, relevant):
                new = [at for at in dict.fromkeys(columns) if at not in relevant]
                added, errors, left = basis, [float(rest @ rest)], rest
                for row in (*self._logs[new], values):
                    row = row - added @ row @ added
                    if (length := np.linalg.norm(row)) > 1e-6:
                        added = np.vstack([added, row / length])
                        left = left - (added[-1] @ left) * added[-1]
                    errors.append(float(left @ left) + 1e-300)
                gains = (
                    (n - len(added)) / 2 * np.log(np.divide([errors[0], errors[-2]], errors[-1]))
                )
                if gains[0] > price + len(new) * (1.5 + math.log(p)):
                    basis, rest, relevant = added, left, relevant + new
                    inner += [at for at in columns if at not in inner and gains[1] > price]
                    break
            else:
                break
        leverages = np.minimum((basis**2).sum(axis=0), 0.9)
        return Finding(relevant, inner, float(((rest / (1 - leverages)) ** 2).sum() / whole))

    def _proposals(
        self, rest: Floats, relevant: list[int]
    ) -> list[tuple[list[int], Floats, float]]:
        """The shapes and products that follow `rest` best, among known columns and among all."""
        even, p, found = self._even, len(self._even), []
        ties = np.abs(self._shapes @ rest).reshape(-1, p)
        for places in (relevant, list(range(p))):
            if not places:
                continue
            shape, at = divmod(int(ties[:, places].argmax()), len(places))
            found.append(([places[at]], self._shapes[shape * p + places[at]], 4.0))
            firsts = places if len(places) <= _MOST_PAIRED else relevant or [0]
            weighted = np.vstack([even[firsts], 1.7 * (even[relevant] ** 2 - 1 / 3)]) * rest
            first, at = divmod(int(np.abs(weighted @ even[places].T).argmax()), len(places))
            column = [*firsts, *relevant][first]
            own = even[column] ** 2 - 1 / 3 if first >= len(firsts) else even[column]
            found.append(([column, places[at]], _units(own * even[places[at]]), 5.5))
        return sorted(found, key=lambda own: -abs(own[1] @ rest))
