"""Keeps a model file from naming people by the rare levels of a column that it never reads."""

from dataclasses import replace

import msgspec

from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted

# The usual threshold of small-cell suppression. Commoner levels stay, to measure drift.
_FEWEST_ROWS = 5


def without_rare_levels(fitted: Fitted) -> Fitted:
    """Pool rare levels with the unseen ones. A map keeps all, as its decoder gives each."""
    if not (usual := fitted.usual) or fitted.model.decoder:
        return fitted
    used = {name for model in (fitted.model, *fitted.front) for name in model.columns}
    watched = set(zip(usual.columns, usual.levels, strict=True))
    columns, counts = [], dict(usual.counts)
    for column in fitted.columns:
        name = column.name
        if column.levels and name in counts and name not in used:
            *sizes, n_others, n_empty = counts.pop(name)
            kept = {
                level: size
                for level, size in zip(column.levels, sizes, strict=True)
                if size >= _FEWEST_ROWS or (name, level) in watched
            }
            if kept:
                counts[name] = *kept.values(), n_others + sum(sizes) - sum(kept.values()), n_empty
            column = _with_levels(column, tuple(kept))
        columns.append(column)
    return replace(fitted, columns=tuple(columns), usual=replace(usual, counts=counts))


def _with_levels(column: TrainingColumn, levels: tuple[str, ...]) -> TrainingColumn:
    if not levels:
        return TrainingColumn(column.name, "identifier")
    spellings = tuple(pair for pair in column.format.spellings if pair[1] in levels)
    form = msgspec.structs.replace(column.format, spellings=spellings)
    return replace(column, levels=levels, format=form)
