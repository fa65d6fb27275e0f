"""Finds outliers among new rows, and the columns to blame, by a factor model of the training rows.

A row is an outlier if one input is far from what the others predict, or if its Mahalanobis distance
is large. A row with empty cells is judged by the marginal distribution of its other inputs.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted
from symbed.model.trust import TrainingSummary, old_file_error

# In standard deviations. A larger one would say no more, and its square could overflow.
_LARGEST_DEVIATION = 1e9
# For drift, values further out count as this far, so that a few cannot move a mean.
DRIFT_CLIP = 4.0
# To keep the list short, so many columns at most are blamed, each with this share of the top blame.
_MOST_BLAMED, _BLAMED_SHARE = 5, 0.6


def training_summary_of(fitted: Fitted) -> TrainingSummary:
    if fitted.usual is None:
        raise old_file_error("summary of its training rows")
    return fitted.usual


def unusual_rows(fitted: Fitted, table: Table) -> pd.DataFrame:
    """Score each row by the columns that `table` has. A `score` above 1 is unusual."""
    usual = training_summary_of(fitted)
    if not usual.columns:
        nothing = {"score": 0.0, "is_unusual": False, "columns": [[] for _ in range(table.n_rows)]}
        return pd.DataFrame(nothing)
    if not (names := sorted({*usual.columns} & {*table.names})):
        raise SymbedError("The table has none of the columns that the model watches.")
    parts = [_score_rows(usual, standard_inputs(fitted, part)) for part in table.parts(names)]
    return pd.concat(parts, ignore_index=True)


def standard_inputs(fitted: Fitted, table: Table) -> Floats:
    """Rows by the summary's standardised inputs, with NaN for empty cells and absent columns."""
    usual, present = training_summary_of(fitted), set(table.names)
    inputs = np.full((table.n_rows, len(usual.columns)), np.nan, order="F")
    for cells, name, level in zip(inputs.T, usual.columns, usual.levels, strict=True):
        if name in present and level is None:
            cells[:] = table.numbers(name)
        elif name in present and level is not None:
            cells[:] = np.where(table.is_missing(name), np.nan, table.indicator(name, level))
    floors = floors_in(fitted.columns, usual.columns)
    with np.errstate(all="ignore"):
        deviations = log_inputs(inputs, usual.shifts, floors) - usual.centres
        standardised = centre_log_parts(deviations, floors > 0) / usual.spreads
    return np.clip(standardised, -_LARGEST_DEVIATION, _LARGEST_DEVIATION)


def level_counts(codes: Ints, is_empty: Bools, n_levels: int) -> Ints:
    """The rows in each level, then in any other (the code -1), and last the empty ones."""
    places = np.where(is_empty, n_levels + 1, np.where(codes < 0, n_levels, codes))
    return np.bincount(places, minlength=n_levels + 2)


def floors_in(columns: Sequence[TrainingColumn], names: Collection[str]) -> Floats:
    """The floor of each of these columns, which is 0 unless it is a part of a composition."""
    floors = {column.name: column.floor for column in columns}
    return np.array([floors[name] for name in names])


def log_inputs(inputs: Floats, shifts: Sequence[float | None], floors: Floats) -> Floats:
    """Take logarithms of parts and of skewed inputs. A value far below the range stays extreme."""
    result = inputs.copy(order="K")
    for cells, shift, floor in zip(result.T, shifts, floors, strict=True):
        if floor:
            cells[:] = np.log(np.maximum(cells, floor))
        elif shift is not None:
            cells[:] = np.log(np.maximum(cells + shift, 1e-300))
    return result


def centre_log_parts(deviations: Floats, is_part: Bools) -> Floats:
    """Centre each row's log parts, as in the centred log-ratio: only their ratios count."""
    if not is_part.any():
        return deviations
    parts = deviations[:, is_part]
    counts = np.maximum((~np.isnan(parts)).sum(axis=1), 1)
    return deviations - np.outer(np.nansum(parts, axis=1) / counts, is_part)


def precision_products(inputs: Floats, loadings: Floats, noises: Floats) -> tuple[Floats, Floats]:
    """Each complete row times the precision matrix, and the diagonal of that matrix.

    Their quotient is an input's residual, given all the others. The precision of the factor model
    comes from the Woodbury identity, and is never formed.
    """
    scaled = loadings / noises[:, None]
    scoring = np.linalg.solve(np.eye(loadings.shape[1]) + loadings.T @ scaled, scaled.T)
    diagonal = 1 / noises - np.einsum("ik,ki->i", scaled, scoring)
    return inputs / noises - inputs @ scaled @ scoring, np.maximum(diagonal, 1e-3)


def _missingness_patterns(is_present: Bools) -> Iterator[tuple[Any, Bools]]:
    """For each pattern of empty cells: the index of its rows' other cells, and their inputs."""
    is_complete = is_present.all(axis=1)
    # Most rows are complete, and those need no grouping. A slice also saves copying them.
    yield slice(None) if is_complete.all() else is_complete, np.ones(is_present.shape[1], bool)
    incomplete = np.flatnonzero(~is_complete)
    patterns = pd.DataFrame(np.packbits(is_present[incomplete], axis=1))
    for members in patterns.groupby(list(patterns.columns), sort=False).indices.values():
        rows = incomplete[members]
        yield np.ix_(rows, is_present[rows[0]]), is_present[rows[0]]


def _score_rows(usual: TrainingSummary, inputs: Floats) -> pd.DataFrame:
    loadings = np.reshape(usual.loadings, (len(usual.columns), -1))
    noises, limits, is_present = np.array(usual.noises), np.array(usual.limits), ~np.isnan(inputs)
    # For each cell: its standardised residual as a share of its limit, and its contribution to the
    # row's squared Mahalanobis distance. Both are 0 for an empty cell.
    residuals, contributions = np.zeros((2, *inputs.shape))
    for cells, is_used in _missingness_patterns(is_present):
        products, diagonal = precision_products(inputs[cells], loadings[is_used], noises[is_used])
        residuals[cells] = np.abs(products) / (np.sqrt(diagonal) * limits[is_used])
        contributions[cells] = products * inputs[cells]
    # A mean of few squares varies more, so the divisor lies between the inputs present and all.
    divisors = np.sqrt(is_present.sum(axis=1) * len(noises)) + 1e-9
    distances = np.sqrt(np.maximum(contributions.sum(axis=1), 0) / divisors) / usual.most_distance
    largest_residuals = residuals.max(axis=1)
    scores = np.maximum(largest_residuals, distances)

    outliers = np.flatnonzero(scores > 1)
    # A row that is far out only as a whole blames what adds most to its distance.
    has_outlying_cell = largest_residuals[outliers, None] > 1
    blame = np.where(has_outlying_cell, residuals[outliers], contributions[outliers])
    rankings = np.argsort(-blame, kind="stable")
    n_blamed = (blame >= _BLAMED_SHARE * blame.max(axis=1, keepdims=True)).sum(axis=1)
    columns: list[list[str]] = [[] for _ in scores]
    for row, ranking, count in zip(outliers, rankings, n_blamed, strict=True):
        names = dict.fromkeys(usual.columns[index] for index in ranking[:count])
        columns[row] = list(names)[:_MOST_BLAMED]
    return pd.DataFrame({"score": scores, "is_unusual": scores > 1, "columns": columns})
