"""Finds which columns matter, and which of them act as more than a power.

It fits a sparse polynomial by forward selection. The terms are the logarithms of the columns, and
Legendre polynomials and products of their ranks.
"""

import math
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws.sample import Sample
from symbed.nonlinear.least_squares import TINY, orthonormal_basis

# This many terms follow a smooth function of a few columns, and bound the time.
_MOST_TERMS = 30
# To bound the memory, a table of more columns is read in blocks, and not all its pairs are tried.
_WIDE = 250


class Finding(NamedTuple):
    # The columns that matter, in the order of their selection, and those that are more than powers.
    relevant: list[int]
    nonlinear: list[int]
    # The share of the variance that is left, by leave-one-out cross-validation.
    unexplained: float

    @property
    def is_empty(self) -> bool:
        """Whether the polynomial explains next to nothing."""
        return self.unexplained > 0.9


class _Term(NamedTuple):
    columns: list[int]
    values: Floats
    penalty: float


def _standardise(vectors: Floats) -> Floats:
    centred = vectors - vectors.mean(axis=-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + TINY)


class Survey:
    def __init__(self, sample: Sample) -> None:
        n_rows = len(sample.target)
        # The ranks run from -1 to 1, where Legendre's polynomials are orthogonal.
        self._ranks = np.argsort(np.argsort(sample.values, axis=1), axis=1) * (2 / (n_rows - 1)) - 1
        shapes = np.empty((5, *self._ranks.shape))
        for start in range(0, len(self._ranks), _WIDE):
            block = slice(start, start + _WIDE)
            x, squares = self._ranks[block], self._ranks[block] ** 2
            legendre = [x, squares, x * (squares - 3 / 5), squares * (squares - 6 / 7)]
            shapes[:, block] = list(map(_standardise, [sample.logs[block], *legendre]))
        self._logs, self._shapes = shapes[0], shapes.reshape(-1, n_rows)

    def fit(self, y: Floats, known: list[int] | None = None) -> Finding:
        """The logarithms of the `known` columns are in the fit from the start."""
        n_columns, n_rows = self._ranks.shape
        relevant, nonlinear = list(known or []), list[int]()
        most_terms = min(_MOST_TERMS + len(relevant), n_rows // 2)
        basis = orthonormal_basis(np.vstack([np.ones(n_rows), self._logs[relevant]]))
        residuals, total = y - basis @ y @ basis, float(np.var(y)) * n_rows + TINY
        while len(basis) < most_terms and residuals @ residuals > 1e-20 * total:
            for term in self._best_terms(residuals, relevant):
                # A new column brings its logarithm, so the term's own gain is what a power misses.
                new = [column for column in dict.fromkeys(term.columns) if column not in relevant]
                vectors = [*self._logs[new], term.values]
                wider, remainder, squares = _extend(basis, residuals, vectors)
                ratios = np.divide([squares[0], squares[-2]], squares[-1])
                total_gain, term_gain = (n_rows - len(wider)) / 2 * np.log(ratios)
                if total_gain > term.penalty + len(new) * (1.5 + math.log(n_columns)):
                    basis, residuals, relevant = wider, remainder, relevant + new
                    if term_gain > term.penalty:
                        nonlinear += [column for column in term.columns if column not in nonlinear]
                    break
            else:
                break
        leverages = np.minimum((basis**2).sum(axis=0), 0.9)
        press = ((residuals / (1 - leverages)) ** 2).sum()
        return Finding(relevant, nonlinear, float(press / total))

    def _best_terms(self, residuals: Floats, relevant: list[int]) -> list[_Term]:
        """The best shape and the best product, among the relevant columns and among all."""
        ranks, n_columns, terms = self._ranks, len(self._ranks), []
        correlations = np.abs(self._shapes @ residuals).reshape(-1, n_columns)
        squares = ranks[relevant] ** 2 - 1 / 3
        for columns in filter(None, (relevant, list(range(n_columns)))):
            shape, index = divmod(int(correlations[:, columns].argmax()), len(columns))
            column = columns[index]
            terms.append(_Term([column], self._shapes[shape * n_columns + column], penalty=4.0))

            # A column is multiplied by another, or by a relevant one's square at a like spread.
            paired = columns if len(columns) <= _WIDE else relevant or [0]
            products = np.vstack([ranks[paired], 1.7 * squares]) * residuals @ ranks[columns].T
            row, index = divmod(int(np.abs(products).argmax()), len(columns))
            first, second = [*paired, *relevant][row], columns[index]
            multiplier = ranks[first] if row < len(paired) else squares[row - len(paired)]
            values = _standardise(multiplier * ranks[second])
            terms.append(_Term([first, second], values, penalty=5.5))
        return sorted(terms, key=lambda term: -abs(term.values @ residuals))


def _extend(
    basis: Floats, residuals: Floats, vectors: list[Floats]
) -> tuple[Floats, Floats, list[float]]:
    """Gram–Schmidt. It gives the new basis and residuals, and the sum of squares at each stage."""
    squares = [float(residuals @ residuals)]
    for vector in vectors:
        orthogonal = vector - basis @ vector @ basis
        if (norm := np.linalg.norm(orthogonal)) > 1e-6:
            basis = np.vstack([basis, orthogonal / norm])
            residuals = residuals - (basis[-1] @ residuals) * basis[-1]
        squares.append(float(residuals @ residuals) + TINY)
    return basis, residuals, squares
