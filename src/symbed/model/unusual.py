"""Finds rows that the training rows cannot account for, and the columns to blame."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted
from symbed.model.trust import Usual, too_old

# In standard deviations. Further says no more, and its square could overflow.
_FURTHEST = 1e9
# For drift, values further out count as this far, so that a few cannot move a mean.
CLIPPED = 4.0
# At most so many columns are blamed, each at least this share as odd as the oddest.
_MOST_BLAMED, _BLAMED_SHARE = 5, 0.6


def usual_of(fitted: Fitted) -> Usual:
    if fitted.usual is None:
        raise too_old("summary of its training rows")
    return fitted.usual


def unusual_rows(fitted: Fitted, table: Table) -> pd.DataFrame:
    """By the columns that `table` has. A `score` above 1 is unusual."""
    usual = usual_of(fitted)
    if not usual.columns:
        nothing = {"score": 0.0, "is_unusual": False, "columns": [[] for _ in range(table.n_rows)]}
        return pd.DataFrame(nothing)
    if not (names := sorted({*usual.columns} & {*table.names})):
        raise SymbedError("The table has none of the columns that the model watches.")
    parts = [_judged(usual, standard_inputs(fitted, part)) for part in table.parts(names)]
    return pd.concat(parts, ignore_index=True)


def standard_inputs(fitted: Fitted, table: Table) -> Floats:
    """Rows by the summary's inputs, with NaN for empty cells and absent columns."""
    usual, present = usual_of(fitted), set(table.names)
    inputs = np.full((table.n_rows, len(usual.columns)), np.nan, order="F")
    for cells, name, level in zip(inputs.T, usual.columns, usual.levels, strict=True):
        if name in present and level is None:
            cells[:] = table.numbers(name)
        elif name in present and level is not None:
            cells[:] = np.where(table.is_missing(name), np.nan, table.indicator(name, level))
    floors = floors_in(fitted.columns, usual.columns)
    with np.errstate(all="ignore"):
        moves = logged(inputs, usual.shifts, floors) - usual.centres
        return np.clip(without_totals(moves, floors > 0) / usual.spreads, -_FURTHEST, _FURTHEST)


def level_counts(codes: Ints, is_empty: Bools, n_levels: int) -> Ints:
    """The rows in each level, then in any other (the code -1), and last the empty ones."""
    places = np.where(is_empty, n_levels + 1, np.where(codes < 0, n_levels, codes))
    return np.bincount(places, minlength=n_levels + 2)


def floors_in(columns: Sequence[TrainingColumn], names: Collection[str]) -> Floats:
    floors = {column.name: column.floor for column in columns}
    return np.array([floors[name] for name in names])


def logged(inputs: Floats, shifts: Sequence[float | None], floors: Floats) -> Floats:
    """A value far below a skewed input's range keeps its order, and so stays odd."""
    result = inputs.copy(order="K")
    for cells, shift, floor in zip(result.T, shifts, floors, strict=True):
        if floor:
            cells[:] = np.log(np.maximum(cells, floor))
        elif shift is not None:
            cells[:] = np.log(np.maximum(cells + shift, 1e-300))
    return result


def without_totals(moves: Floats, is_part: Bools) -> Floats:
    """Only the ratios of a composition's parts count."""
    if not is_part.any():
        return moves
    parts = moves[:, is_part]
    counts = np.maximum((~np.isnan(parts)).sum(axis=1), 1)
    return moves - np.outer(np.nansum(parts, axis=1) / counts, is_part)


def surprises(inputs: Floats, loadings: Floats, noises: Floats) -> tuple[Floats, Floats]:
    """For rows without gaps: the precision times each row, and that precision's diagonal.

    Their quotient is how far an input is from what the others predict.
    """
    scaled = loadings / noises[:, None]
    along = np.linalg.solve(np.eye(loadings.shape[1]) + loadings.T @ scaled, scaled.T)
    diagonal = 1 / noises - np.einsum("ik,ki->i", scaled, along)
    return inputs / noises - inputs @ scaled @ along, np.maximum(diagonal, 1e-3)


def _judged(usual: Usual, inputs: Floats) -> pd.DataFrame:
    loadings = np.reshape(usual.loadings, (len(usual.columns), -1))
    noises, is_present = np.array(usual.noises), ~np.isnan(inputs)
    limits, is_complete = np.array(usual.limits), is_present.all(axis=1)
    # All the rows at once, and then again those with gaps, by their pattern.
    pulls, diagonal = surprises(inputs, loadings, noises)
    oddness, shares = np.abs(pulls) / (np.sqrt(diagonal) * limits), pulls * inputs
    incomplete = np.flatnonzero(~is_complete)
    oddness[incomplete] = shares[incomplete] = 0
    patterns = pd.DataFrame(np.packbits(is_present[incomplete], axis=1))
    for places in patterns.groupby(list(patterns.columns), sort=False).indices.values():
        has = is_present[incomplete[places[0]]]
        cells = np.ix_(incomplete[places], has)
        pulls, diagonal = surprises(inputs[cells], loadings[has], noises[has])
        oddness[cells] = np.abs(pulls) / np.sqrt(diagonal) / limits[has]
        shares[cells] = pulls * inputs[cells]
    # With few columns, a mean of squares strays further.
    counts = np.sqrt(is_present.sum(axis=1) * len(noises)) + 1e-9
    distances = np.sqrt(np.maximum(shares.sum(axis=1), 0) / counts) / usual.most_distance
    scores = np.maximum(peaks := oddness.max(axis=1), distances)
    flagged = np.flatnonzero(scores > 1)
    # A row that is far out as a whole blames what adds most to its distance.
    blame = np.where((peaks[flagged] > 1)[:, None], oddness[flagged], shares[flagged])
    n_blamed = (blame >= _BLAMED_SHARE * blame.max(axis=1, keepdims=True)).sum(axis=1)
    columns: list[list[str]] = [[] for _ in range(len(scores))]
    for row, ranked, count in zip(
        flagged, np.argsort(-blame, kind="stable"), n_blamed, strict=True
    ):
        names = dict.fromkeys(usual.columns[place] for place in ranked[:count])
        columns[row] = list(names)[:_MOST_BLAMED]
    return pd.DataFrame({"score": scores, "is_unusual": scores > 1, "columns": columns})
