"""The matrices that the baselines learn from. They hold every column that symbed gets."""

from collections.abc import Sequence

import numpy as np

from symbed.formula.calendar import EPOCH, from_days, part_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.tables.composition import log_ratios
from symbed.tables.training import inputs_of

_FOLDS = 5


def baseline_inputs(
    columns: Sequence[TrainingColumn], tables: Sequence[Table], responses: Floats | None
) -> list[Floats]:
    """For the training rows and the unseen ones. `responses` are the former's, by outputs."""
    blocks = [[log_ratios(columns, inputs_of(columns, table))] for table in tables]
    for column in columns:
        if column.kind == "date":
            for block, table in zip(blocks, tables, strict=True):
                block.append(_calendar(column, table))
        elif column.kind == "many levels" and column.levels and responses is not None:
            seen, unseen = (table.codes(column.name, column.levels) + 1 for table in tables)
            encoded = _target_encoded(seen, unseen, responses, len(column.levels) + 1)
            for block, means in zip(blocks, encoded, strict=True):
                block.append(means)
    return [np.hstack(block) if block[1:] else block[0] for block in blocks]


def baseline_width(columns: Sequence[TrainingColumn]) -> int:
    """About how many columns `baseline_inputs` gives."""
    return sum(48 if column.kind == "date" else max(1, column.n_inputs) for column in columns)


def _calendar(column: TrainingColumn, table: Table) -> Floats:
    """The parts as numbers, for trees, and as indicators, for linear models."""
    dates = table.dates(column.name)
    dates = np.where(np.isnat(dates), from_days(column.fill), dates)
    parts = [part_of(dates, "days", EPOCH), part_of(dates, "yearday")]
    for part, values in (("weekday", range(1, 8)), ("month", range(1, 13)), ("hour", range(24))):
        parts.append(numbers := part_of(dates, part))
        parts += [1.0 * (numbers == value) for value in values]
    return np.column_stack(parts)


def _target_encoded(seen: Ints, unseen: Ints, responses: Floats, n_levels: int) -> list[Floats]:
    """Each level's shrunk mean response. A training row gets that of the other folds."""

    def means(codes: Ints, values: Floats) -> Floats:
        counts = np.bincount(codes, minlength=n_levels)[:, None]
        sums = np.column_stack([np.bincount(codes, v, n_levels) for v in values.T])
        # The levels' variance, as a share of the rows', by the method of moments.
        between = (sums**2 / np.maximum(counts, 1)).sum(axis=0) / (values.var(axis=0) + 1e-300)
        share = np.clip((between - np.count_nonzero(counts)) / len(codes), 1e-3, 0.9)
        return np.asarray(sums / (counts + 1 / share - 1))

    centred = responses - responses.mean(axis=0)
    folds, encoded = np.arange(len(seen)) % _FOLDS, np.empty(responses.shape)
    for fold in range(_FOLDS):
        encoded[folds == fold] = means(seen[folds != fold], centred[folds != fold])[
            seen[folds == fold]
        ]
    return [encoded, means(seen, centred)[unseen]]
