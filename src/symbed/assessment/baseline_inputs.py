"""The matrices that the baselines learn from. They hold every column that symbed gets."""

from collections.abc import Sequence

import numpy as np

from symbed.formula.calendar import EPOCH, from_days, part_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.tables.composition import log_ratios
from symbed.tables.inputs import inputs_of

# Target encoding is cross-fitted in so many folds, as scikit-learn's is.
_FOLDS = 5
_CYCLES = {"weekday": range(1, 8), "month": range(1, 13), "hour": range(24)}
_CALENDAR_WIDTH = 2 + sum(1 + len(values) for values in _CYCLES.values())


def baseline_inputs(
    columns: Sequence[TrainingColumn], tables: Sequence[Table], responses: Floats | None
) -> list[Floats]:
    """A matrix for each table. With `responses`, those are the training rows and the test rows."""
    blocks = [[log_ratios(columns, inputs_of(columns, table))] for table in tables]
    for column in columns:
        if column.kind == "date":
            extras = [_calendar(column, table) for table in tables]
        elif column.kind == "many levels" and column.levels and responses is not None:
            train, test = (table.codes(column.name, column.levels) + 1 for table in tables)
            extras = _encode_by_target(train, test, responses, len(column.levels) + 1)
        else:
            continue
        for block, extra in zip(blocks, extras, strict=True):
            block.append(extra)
    return [np.hstack(block) if len(block) > 1 else block[0] for block in blocks]


def baseline_width(columns: Sequence[TrainingColumn]) -> int:
    """About how many columns `baseline_inputs` gives."""
    return sum(_CALENDAR_WIDTH if c.kind == "date" else max(1, c.n_inputs) for c in columns)


def _calendar(column: TrainingColumn, table: Table) -> Floats:
    """A date's parts as numbers, for trees, and as indicators, for linear models."""
    dates = table.dates(column.name)
    dates = np.where(np.isnat(dates), from_days(column.fill), dates)
    parts = [part_of(dates, "days", EPOCH), part_of(dates, "yearday")]
    for cycle, values in _CYCLES.items():
        numbers = part_of(dates, cycle)
        parts += [numbers, *(numbers == value for value in values)]
    return np.column_stack(parts).astype(float)


def _encode_by_target(train: Ints, test: Ints, responses: Floats, n_levels: int) -> list[Floats]:
    """Cross-fitted target encoding: a training row gets its level's mean in the other folds."""
    centred = responses - responses.mean(axis=0)
    folds, encoded = np.arange(len(train)) % _FOLDS, np.empty(responses.shape)
    for fold in range(_FOLDS):
        means = _level_means(train[folds != fold], centred[folds != fold], n_levels)
        encoded[folds == fold] = means[train[folds == fold]]
    return [encoded, _level_means(train, centred, n_levels)[test]]


def _level_means(codes: Ints, values: Floats, n_levels: int) -> Floats:
    """Empirical Bayes means, with the intraclass correlation found by the method of moments."""
    counts = np.bincount(codes, minlength=n_levels)[:, None]
    sums = np.column_stack([np.bincount(codes, output, n_levels) for output in values.T])
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=0) / (values.var(axis=0) + 1e-300)
    correlation = np.clip((between - np.count_nonzero(counts)) / len(codes), 1e-3, 0.9)
    return sums / (counts + 1 / correlation - 1)
