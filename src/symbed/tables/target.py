"""The column to predict, and the weights of its rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.utils import column_or_1d

from symbed.errors import SymbedError, count_text, notes
from symbed.formula.date_spellings import SECONDS, read_seconds
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.table import Table, cells_of, in_memory
from symbed.model.columns import EventCoding
from symbed.model.glm import Family
from symbed.model.outputs import Label
from symbed.tables.cautions import caution, on_spellings
from symbed.tables.description import LARGEST_VALUE
from symbed.tables.kinds import kind_of
from symbed.tables.schema import numbers_in

# Each class gets an equation of its own. Unless the user says so, over 20 values are no classes.
MAX_CLASSES, _FEW_CLASSES = 100, 20
_BY_ROW = ("values", "weights", "exposures", "events", "entries", "table", "groups", "originals")


@dataclass(frozen=True, eq=False)
class Target:
    # Which rows of the table have a target and a weight. The other arrays hold only such rows.
    kept: Bools
    # Numbers, times, or places in `classes`. For several targets, the mean of their ranks.
    values: Floats
    weights: Floats
    family: Family = "gaussian"
    classes: tuple[Label, ...] = ()
    # If whole weights have repeated the kept rows, how often each stands in the other arrays.
    repeats: Ints | None = None
    # Then the copies of one row share a number here.
    originals: Ints | None = None
    # For counts or amounts, the time or size over which each arose.
    exposures: Floats | None = None
    # For times, whether each ended in an event.
    events: Bools | None = None
    # With late entry: a row is at risk only after this time.
    entries: Floats | None = None
    # If no entry was given, the columns that look like one.
    likely_entries: tuple[str, ...] = ()
    # Rows by several targets, with NaN for empty cells.
    table: Floats | None = None
    # The names of several targets, or of a time and its event.
    names: tuple[str, ...] = ()
    # The time to which the probability of surviving is given, if the user chose one.
    horizon: float | None = None
    event_coding: EventCoding | None = None
    # Rows with one code belong together, as one patient's visits do.
    groups: Ints | None = None

    @property
    def rows(self) -> Ints:
        """Where in the table each of `values` comes from, before any `subset`."""
        return np.flatnonzero(self.kept).repeat(1 if self.repeats is None else self.repeats)

    @property
    def is_amount(self) -> bool:
        """Whether `values` have a size and a unit, and are what is predicted."""
        return self.family in ("gaussian", "poisson", "tweedie")

    @property
    def amounts(self) -> Floats:
        """Outputs by rows of the values or rates. There are no outputs for other families."""
        if self.table is not None:
            return self.table.T
        if not self.is_amount:
            return np.empty((0, len(self.values)))
        return (self.values if self.exposures is None else self.values / self.exposures)[None]

    def subset(self, rows: Any) -> Self:
        """The target of these rows. `kept` still describes the whole table."""
        arrays = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{k: cells[rows] for k, cells in arrays.items() if cells is not None})

    def has_every_class(self, rows: Any) -> bool:
        has_event = self.events is None or bool(self.events[rows].any())
        return has_event and len(set(self.values[rows])) >= len(self.classes)

    def matrix(self, rows: Ints) -> Floats:
        """Outputs by rows, for screening: class indicators, values, or a null model's residuals."""
        values = self.values[rows][None]
        if self.table is not None:
            return np.nan_to_num(self.table - np.nanmean(self.table, axis=0))[rows].T
        if self.events is not None:
            # These approximate martingale residuals, with the cumulative hazard taken from ranks.
            return self.events[rows] + np.log1p(-rankdata(values, axis=1) / (len(rows) + 1))
        if self.exposures is not None:
            return values - self.exposures[rows] * (self.values.sum() / self.exposures.sum())
        return 1.0 * (values == np.arange(len(self.classes))[:, None]) if self.classes else values

    def row_order(self, rng: np.random.Generator) -> Ints:
        """The rows in random order, but one of each class first, so any sample has them all."""
        order = rng.permutation(len(self.values))
        if not self.classes and self.events is None:
            return order
        kinds = self.values if self.events is None else self.events
        firsts = np.unique(kinds[order], return_index=True)[1]
        return np.concatenate([order[firsts], np.delete(order, firsts)])


def per_row(values: Any) -> Any:
    """A target, weights, a label or groups from any library, as NumPy or pandas holds them."""
    values = cells_of(in_memory(values))
    is_object = getattr(values, "dtype", None) == np.dtype(object)
    if is_object and pd.api.types.infer_dtype(values) == "decimal":
        return values.astype(np.float64)
    return values


def amounts_of(table: Table, name: str) -> Floats:
    """A target's numbers. A duration is counted in days."""
    cells = table.values(name)
    if cells.dtype.kind in "fiub":
        return table.numbers(name)
    if cells.dtype.kind != "M" and (seconds := read_seconds(cells)) is not None:
        notes.info("Read %r as a number of days.", name)
        return seconds / SECONDS["days"]
    return table.numbers(name) if cells.dtype.kind == "M" else numbers_in(table, name)[0]


def numeric_target(
    y: Any, n_rows: int, sample_weight: Any = None, notes_gaps: bool = True
) -> Target:
    name, cells = _name_and_cells(y, n_rows)
    try:
        table = Table(y.to_frame(name) if isinstance(y, pd.Series) else {name: cells})
        values = amounts_of(table, name)
    except SymbedError as error:
        raise SymbedError(f"This method needs a numeric target. {error}") from None
    table.refuse_infinity(values, name)
    kept, weights = weigh_rows(_rows_with_target(np.isnan(values), name, notes_gaps), sample_weight)
    if np.abs(values[kept]).max() > LARGEST_VALUE:
        raise SymbedError(f"The target {name!r} holds values beyond ±1e150. Change its unit.")
    # With few rows, one of them may well have most of the variance.
    squares = np.where(kept, values - values[kept].mean(), 0) ** 2
    if kept.sum() >= 20 and squares.max() > 0.8 * squares.sum():
        row = int(squares.argmax())
        notes.info(
            "Row %d holds %g, which is most of the variance of %r. Check that it is right.",
            table.row_number(row),
            values[row],
            name,
        )
    return Target(kept, values[kept], weights)


def class_target(y: Any, n_rows: int, sample_weight: Any = None) -> Target:
    name, cells = _name_and_cells(y, n_rows)
    kept, weights = weigh_rows(_rows_with_target(pd.isna(cells), name), sample_weight)
    if np.ma.isMaskedArray(y) and y.dtype.kind in "iu":
        # Only the gaps made these floats.
        cells = np.asarray(y).ravel()
    labels = pd.Series(cells[kept]).infer_objects().to_numpy()
    if labels.dtype.kind == "f":
        Table({name: labels}).refuse_infinity(labels, name)
        if (labels % 1).any():
            raise SymbedError(
                f"Unknown label type: the target {name!r} is continuous. Use regression for it."
            )
    elif labels.dtype.kind not in "iub" and not all(isinstance(label, str) for label in labels):
        raise SymbedError(f"The classes in {name!r} must be all text or all whole numbers.")
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        raise SymbedError(
            f"The target {name!r} has only one class, so there is nothing to predict."
        )
    if len(classes) > MAX_CLASSES:
        raise SymbedError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES}."
        )
    for text in on_spellings(name, classes, "classes"):
        caution(text)
    family: Family = "binomial" if len(classes) == 2 else "multinomial"
    return Target(kept, codes.astype(np.float64), weights, family, tuple(classes.tolist()))


def weigh_rows(kept: Bools, sample_weight: Any) -> tuple[Bools, Floats]:
    """The `kept` rows that have a positive weight, and their weights on a scale up to 1."""
    weights = np.asarray(1.0 if sample_weight is None else per_row(sample_weight), np.float64)
    if weights.shape == kept.shape:
        # A row without a target needs no weight.
        weights = np.where(np.isnan(weights) & ~kept, 0.0, weights)
    if weights.shape not in ((), kept.shape) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise SymbedError(
            "sample_weight must hold one number for each row, and none negative or missing."
        )
    kept = kept & (weights > 0)
    if not kept.any():
        raise SymbedError("Every sample weight is zero.")
    return kept, np.broadcast_to(weights, kept.shape)[kept] / weights.max()


def with_groups(target: Target, groups: Any) -> Target:
    """Adds a code for each row's group. A row whose group is missing is a group by itself."""
    if groups is None:
        return target
    cells = np.asarray(per_row(groups))
    if cells.shape != target.kept.shape:
        raise SymbedError("groups must hold one value for each row.")
    codes = pd.factorize(cells[target.kept])[0]
    return replace(target, groups=np.where(codes < 0, -1 - np.arange(len(codes)), codes))


def scored_rows(y: Any, n_rows: int, sample_weight: Any) -> tuple[Bools, Any, Any]:
    """The rows that have a target, with their targets and any weights."""
    name, cells = _name_and_cells(y, n_rows, warns=False)
    kept = _rows_with_target(pd.isna(cells), name)
    actual = pd.Series(cells[kept]).infer_objects().to_numpy()
    if actual.dtype.kind == "m":
        actual = amounts_of(Table({name: actual}), name)
    if sample_weight is None:
        return kept, actual, None
    weights = np.asarray(per_row(sample_weight), np.float64)
    if weights.shape != kept.shape:
        raise SymbedError("sample_weight must hold one number for each row.")
    return kept, actual, weights[kept]


def task_of(column: Any) -> str:
    """The task for a series: "classification" for text or a few whole codes that recur."""
    present = column.dropna()
    if present.dtype.kind not in "fiu":
        # If there is a stray word among numbers, `kind_of` refuses it by name.
        name = str(column.name)
        if kind_of(Table(column.to_frame(name)), name).name == "number":
            return "regression"
        if (count := present.nunique()) > max(_FEW_CLASSES, 0.9 * len(present)):
            raise SymbedError(
                f"The target {name!r} has {count:,} different texts in {len(present):,} rows, so "
                "it holds neither numbers nor classes."
            )
        return "classification"
    count = present.nunique()
    is_few = count == 2 or (
        count <= min(_FEW_CLASSES, len(present) / 5)
        and not (present % 1).any()
        and not _are_counts(present)
    )
    return "classification" if is_few and count > 1 else "regression"


def _are_counts(numbers: Any) -> bool:
    """Counts start at 0, and are mostly 0 or thin out. A code says nothing of its frequency."""
    values, sizes = np.unique(numbers.to_numpy(np.float64), return_counts=True)
    if len(values) < 4 or values[0] != 0:
        return False
    if len(values) >= 6 and sizes[0] > sizes.sum() / 2:
        return True
    # Zeros often have a cause of their own, so the tail starts at the commonest other value.
    tail = sizes[1 + sizes[1:].argmax() :]
    # A rise counts if it is over three Poisson standard errors.
    rises = np.diff(tail) > 3 * np.sqrt(tail[1:] + tail[:-1])
    return bool(len(tail) > 2 and not rises.any() and tail[0] >= max(2 * tail[-2], 5 * tail[-1]))


def as_classes(column: Any) -> Any:
    """A series read from a file, with `1` and not `1.0` as a class, and `0.5` as text."""
    present = column.dropna()
    if present.dtype.kind != "f":
        return column
    is_whole = (present.abs() < 1e15).all() and not (present % 1).any()
    return present.astype(int if is_whole else str).astype(object).reindex(column.index)


def refuse_constant(target: Target) -> None:
    if np.ptp(target.values) == 0:
        raise SymbedError("The target is the same in every row, so there is nothing to predict.")


def require_target(y: Any) -> None:
    if y is None:
        raise SymbedError("This estimator requires y to be passed, but the target y is None.")


def require_length(cells: Any, n_rows: int) -> None:
    if len(cells) != n_rows:
        raise SymbedError(f"The table has {n_rows:,} rows, but the target has {len(cells):,}.")


def _name_and_cells(y: Any, n_rows: int, warns: bool = True) -> tuple[str, NDArray[Any]]:
    require_target(y)
    cells = column_or_1d(np.asarray(per_row(y)), warn=warns)
    require_length(cells, n_rows)
    return str(getattr(y, "name", None) or "y"), cells


def _rows_with_target(missing: Bools, name: str, notes_gaps: bool = True) -> Bools:
    if missing.all():
        raise SymbedError(f"The target {name!r} is missing (NaN) in every row.")
    if notes_gaps and missing.any():
        notes.info("Left out %s whose target is missing.", count_text(int(missing.sum()), "row"))
    return ~missing
