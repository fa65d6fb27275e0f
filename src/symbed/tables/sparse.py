"""Training rows from a sparse matrix. Of a large one, only promising columns are made dense.

With a target, they are chosen by sure independence screening: by their marginal correlations with
it. Without one, they are chosen by their communalities in the leading principal components.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from symbed.errors import notes
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.table import Table
from symbed.formula.tree import Column
from symbed.model.columns import TrainingColumn
from symbed.tables.description import numeric_column, require_columns
from symbed.tables.target import Target
from symbed.tables.training import Training, check_and_report, sample_of

# At most 80 MB is made dense. The limit on rows then leaves room for 500 columns.
MOST_CELLS, _MOST_ROWS = 10_000_000, 20_000
# This many stored cells are copied at a time, so that the matrix is never copied whole.
_BLOCK = 1_000_000
# The components only rank the columns, so a few rough ones serve.
_COMPONENTS, _ITERATIONS = 12, 4
# A column that is set in this share of the rows counts half: an embedding sees few rows.
_RARE = 0.005


def is_too_large(table: Table, order: Ints) -> bool:
    return table.sparse is not None and len(sample_of(order)) * len(table.names) > MOST_CELLS


def screen_columns(
    table: Table, order: Ints, target: Target | None, wanted: Collection[str]
) -> tuple[Training, Ints]:
    """A `Training` that describes every column, but holds only the `wanted` and the best.

    `order` shuffles the rows that have a target, or all if there is none. It also gives its sample.
    """
    require_columns(table)
    if target and target.repeats is not None:
        table = Table(table.by_columns[target.rows], table.names)
        target = replace(target, kept=np.ones(table.n_rows, bool), repeats=None)
    kept = target.kept if target else np.ones(table.n_rows, bool)
    sample = np.sort(order[:_MOST_ROWS])
    columns = tuple(_describe_columns(table, kept))
    fills = np.array([column.fill for column in columns])
    stored = rows_of(table, np.flatnonzero(kept)[sample])
    is_wanted = np.array([name in wanted for name in table.names])
    is_wanted[best_columns(table, stored, columns, target, MOST_CELLS // len(sample))] = True
    places = np.flatnonzero(is_wanted)
    values = stored[:, places].toarray(order="F")
    is_missing = np.isnan(values)
    np.copyto(values, fills[places], where=is_missing)
    chosen = [columns[place] for place in places]
    gaps = {c.name: rows for c, rows in zip(chosen, is_missing.T, strict=True) if c.n_missing}
    if len(places) < len(columns):
        notes.info("Searching %s of the %s columns.", f"{len(places):,}", f"{len(columns):,}")
    leaves = tuple(Column(column.name) for column in chosen)
    training = Training(columns, values, leaves, gaps, len(columns) - len(places))
    check_and_report(training)
    return training, sample


def best_columns(
    table: Table, stored: Any, columns: Sequence[TrainingColumn], target: Target | None, count: int
) -> Ints:
    """The places of the `count` best columns. Without a target, `stored` rows are used."""
    fills = np.array([column.fill for column in columns])
    scores = (
        _marginal_scores(table, fills, target)
        if target
        else _communalities(fill_missing(stored, fills))
    )
    scores[[column.low == column.high for column in columns]] = -1
    return np.argsort(-scores, kind="stable")[:count]


def rows_of(table: Table, rows: Ints) -> Any:
    """These rows as a sparse matrix of float64, stored by columns."""
    return table.by_columns[rows].astype(np.float64, copy=False)


def fill_missing(matrix: Any, fills: Floats) -> Any:
    """A matrix that is stored by columns, in float64 and with its NaN cells filled."""
    cells = np.where(np.isnan(matrix.data), np.repeat(fills, np.diff(matrix.indptr)), matrix.data)
    return _with_cells(matrix, cells)


def moments(matrix: Any, shares: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation. The rows' `shares` add up to 1."""
    means, squares = shares @ matrix, shares @ _with_cells(matrix, matrix.data**2)
    variances = squares - means**2
    return means, np.sqrt(np.where(variances > 1e-12 * squares, variances, 0))


def _with_cells(matrix: Any, cells: Floats) -> Any:
    return sparse.csc_array((cells, matrix.indices, matrix.indptr), matrix.shape)


def _describe_columns(table: Table, kept: Bools) -> Iterator[TrainingColumn]:
    matrix, n_rows = table.by_columns, int(kept.sum())
    for name, start, end in zip(table.names, matrix.indptr, matrix.indptr[1:], strict=False):
        cells = matrix.data[start:end]
        if np.isinf(cells).any():
            table.refuse_infinity(table.numbers(name), name)
        cells = cells if n_rows == table.n_rows else cells[kept[matrix.indices[start:end]]]
        # Once zeros are the majority, more of them change neither the range nor the median.
        zeros = np.zeros(min(n_rows - len(cells), len(cells) + 1))
        yield numeric_column(name, np.concatenate([cells, zeros]))


def _marginal_scores(table: Table, fills: Floats, target: Target) -> Floats:
    """How well each column, or its being nonzero, correlates with the target in all rows."""
    outputs = target.matrix(np.arange(len(target.values)))
    outputs = np.vstack([outputs, rankdata(target.values)]) if target.is_amount else outputs
    shares = np.zeros(table.n_rows)
    shares[target.kept] = weights = target.weights / target.weights.sum()
    outputs = outputs - (outputs @ weights)[:, None]
    responses = np.zeros((table.n_rows, len(outputs)))
    deviations = np.sqrt(outputs**2 @ weights)
    responses[target.kept] = (outputs * weights * _inverse(deviations)[:, None]).T

    def squared_correlations(block: Any) -> Floats:
        correlations = (block.T @ responses) * _inverse(moments(block, shares)[1])[:, None]
        return (correlations**2).sum(axis=1)

    matrix, scores = table.by_columns, []
    width = max(1, _BLOCK * len(fills) // max(1, matrix.nnz))
    for start in range(0, len(fills), width):
        block = fill_missing(matrix[:, start : start + width], fills[start : start + width])
        is_nonzero = _with_cells(block, 1.0 * (block.data != 0))
        scores.append(np.maximum(squared_correlations(block), squared_correlations(is_nonzero)))
    return np.concatenate(scores)


def _communalities(matrix: Any) -> Floats:
    """Each standardised column's sum of squared loadings, by randomised subspace iteration."""
    n_rows, n_columns = matrix.shape
    means, spreads = moments(matrix, np.full(n_rows, 1 / n_rows))
    density = np.diff(matrix.indptr) / n_rows
    factors = (_inverse(spreads) * np.sqrt(density / (density + _RARE)))[:, None]
    loadings = np.random.default_rng(0).normal(size=(n_columns, _COMPONENTS))
    for _ in range(_ITERATIONS):
        weights = factors * loadings
        scores = np.linalg.qr(matrix @ weights - means @ weights)[0]
        loadings = factors * (matrix.T @ scores - np.outer(means, scores.sum(axis=0)))
    return (loadings**2).sum(axis=1)


def _inverse(spreads: Floats) -> Floats:
    return 1 / np.where(spreads, spreads, np.inf)
