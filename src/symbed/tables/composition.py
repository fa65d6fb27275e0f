"""Compositions: columns that are parts of a whole, of which only the ratios count.

A part is a column with a floor. A search sees each row's parts divided by their geometric mean,
which changes no ratio, so nothing that it does can depend on a row's total.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from symbed.errors import SymbedError, count_text, listing, notes
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import SMALLEST
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column, Tree, numeric_columns_of
from symbed.model.columns import TrainingColumn
from symbed.model.model import Model
from symbed.tables.inputs import centred_logs, places_of_parts
from symbed.tables.training import Training

# A part that is no count and has no zero gets this share of its smallest value as a floor. That is
# low enough for new rows with another unit or total to stay above it.
_FAR_BELOW = 1e-3
# A logarithm or a term that varies by less than this shows only rounding error.
_TOLERANCE = 1e-9


def with_parts(
    training: Training, composition: bool | Collection[Any], exposure: str | None = None
) -> Training:
    """Treats the listed columns as parts or, for True, all the numeric ones but the exposure."""
    numeric = [c.name for c in training.columns if c.kind == "number" and c.name != exposure]
    members = composition if isinstance(composition, Collection) else numeric
    names = set(training.numeric_names("composition", members))
    if exposure in names:
        raise SymbedError(f"The exposure {exposure!r} cannot be a part of the composition too.")
    asked = [column for column in training.columns if column.name in names]
    if negative := [column.name for column in asked if column.low < 0]:
        raise SymbedError(
            f"A part of a composition cannot be negative, as in {listing(negative)}. "
            "List only the parts (--composition-of)."
        )
    floors = _floors(training, [c for c in asked if c.high > max(c.low, SMALLEST)])
    if len(floors) < 2:
        raise SymbedError(f"A composition needs 2 numeric columns that vary, not {len(floors)}.")
    columns = tuple(replace(c, floor=floors.get(c.name, 0.0)) for c in training.columns)
    places = places_of_parts(columns)
    values = as_ratios(columns, training.values)
    if np.ptp(np.log(values[:, places]), axis=0).max() < _TOLERANCE:
        raise SymbedError("The composition's parts have the same ratios in every row.")
    _note_zeros(training.values[:, places] == 0, list(floors.values()))
    return replace(training, columns=columns, values=values)


def as_ratios(columns: Sequence[TrainingColumn], inputs: Floats) -> Floats:
    """The inputs, with each part divided by the geometric mean of its row's parts."""
    values, places = log_ratios(columns, inputs), places_of_parts(columns)
    values[:, places] = np.exp(np.clip(values[:, places], -300, 300))
    return np.asfortranarray(values)


def _floors(training: Training, parts: list[TrainingColumn]) -> dict[str, float]:
    """Simple replacement of zeros: each counts as half of the least that could be detected."""
    floors, cells = {}, training.values[:, [training.places[Column(c.name)] for c in parts]].T
    if training.gaps:
        # A median that fills a gap may lie between two counts.
        cells = np.where([training.gaps.get(c.name, cells[0] < 0) for c in parts], 0, cells)
    is_whole, has_ones = not (cells % 1).any(), (cells == 1).any()
    for column, values in zip(parts, cells, strict=True):
        if is_whole and (has_ones or column.low):
            floor = 0.5
        elif not (floor := column.low * _FAR_BELOW):
            floor = values[values > 0].min(initial=column.high) / 2
        floors[column.name] = max(to_digits(floor, 2), 1e-300)
    return floors


def _note_zeros(is_zero: Bools, floors: list[float]) -> None:
    if is_zero.any():
        used = np.array(floors)[is_zero.any(axis=0)]
        ends = " to ".join(dict.fromkeys(f"{end:g}" for end in (used.min(), used.max())))
        cells = f"{is_zero.sum():,} of {count_text(is_zero.size, 'cell')}"
        notes.info("A part is 0 in %s. There it counts as its floor: %s.", cells, ends)
    if count := int(is_zero.all(axis=1).sum()):
        notes.warning("Every part is 0 in %s, whose ratios say nothing.", count_text(count, "row"))


def log_ratios(columns: Sequence[TrainingColumn], inputs: Floats) -> Floats:
    """A table's inputs, with centred log-ratios for any parts: what a decoder rebuilds."""
    if not len(places := places_of_parts(columns)):
        return inputs
    floors = np.full(inputs.shape[1], -np.inf)
    floors[places] = [column.floor for column in columns if column.floor]
    return centred_logs(np.maximum(inputs, floors), places)


def as_shares(columns: Sequence[TrainingColumn], ratios: Floats) -> Floats:
    """Undoes `log_ratios`, but for the total: each row's parts add up to 1."""
    if not len(places := places_of_parts(columns)):
        return ratios
    shares = ratios.copy(order="K")
    shares[:, places] = softmax(ratios[:, places], axis=1)
    return shares


def with_floors(model: Model, columns: Sequence[TrainingColumn]) -> Model:
    """Gives the model its parts' floors in their own units, as the search saw only ratios."""
    floors = {column.name: column.floor for column in columns if column.floor}
    used = {name: floors[name] for name in model.columns if name in floors}
    return replace(model, floors={**model.floors, **used}) if used else model


def follows_total(training: Training, tree: Tree) -> bool:
    """Whether a user's term changes when all of a row's parts are doubled."""
    if set(training.part_names).isdisjoint(numeric_columns_of(tree)):
        return False
    rows = training.subset(np.arange(min(len(training.values), 1000)))
    before = rows.reader()(tree).copy()
    rows.values[:, training.parts] *= 2
    return not np.allclose(rows.reader()(tree), before, _TOLERANCE, _TOLERANCE, equal_nan=True)
