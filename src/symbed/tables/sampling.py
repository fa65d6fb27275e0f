"""Samples of rows: systematic ones, random ones that keep every class, and a Dask frame's."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, mute_notes, notes
from symbed.files.sampling import MOST_CLASSES, ROWS_OF_A_CLASS
from symbed.files.source import most_rows
from symbed.formula.operators import Ints
from symbed.tables.all_rows import most_rows_searched

F = TypeVar("F", bound=Callable[..., Any])


def sample_rows(rows: Ints, count: int, classes: Any, rng: np.random.Generator) -> Ints:
    """Up to `count` of these rows, sorted, with some of each of the `classes` if they are few."""
    order = rng.permutation(rows)
    if classes is not None and len(order) > count:
        codes = pd.factorize(np.asarray(classes)[order])[0]
        if codes.max() < MOST_CLASSES:
            is_spare = pd.Series(codes).groupby(codes).cumcount().to_numpy() >= ROWS_OF_A_CLASS
            order = order[np.argsort(is_spare, kind="stable")]
    return np.sort(order[:count])


def evenly_spaced(count: int, most: int) -> slice:
    """A systematic sample of at most so many."""
    return slice(None, None, math.ceil(count / most) or 1)


def _is_dask(data: Any) -> bool:
    return hasattr(type(data), "map_partitions")


def sample_into_memory(X: Any, *per_row: Any) -> tuple[Any, ...]:
    """Samples a Dask frame, with the same rows of `y` and the like. Other data is unchanged."""
    if not _is_dask(X):
        return X, *per_row
    import dask

    sizes, *per_row_cells = dask.compute(X.map_partitions(len), *per_row)  # type: ignore[attr-defined,no-untyped-call,unused-ignore]
    starts = np.cumsum([0, *sizes])
    given = [None if cells is None else _with_positions(cells) for cells in per_row_cells]
    if any(cells is not None and len(cells) != starts[-1] for cells in given):
        raise SymbedError(f"The table has {starts[-1]:,} rows, but what goes with it has not.")
    count, y = most_rows(len(X.columns)), given[0] if given else None
    if y is not None:
        count = max(count, most_rows_searched(len(X.columns)))
    classes = y if y is not None and np.ndim(y) == 1 else None
    rows = sample_rows(np.arange(starts[-1]), count, classes, np.random.default_rng(0))
    if len(rows) < starts[-1]:
        notes.info("Using %s rows, drawn evenly from all %s.", f"{len(rows):,}", f"{starts[-1]:,}")
    by_part = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    parts = zip(X.to_delayed(), by_part, starts, strict=False)
    frames = dask.compute(*(part.take(wanted - start) for part, wanted, start in parts))  # type: ignore[attr-defined,no-untyped-call,unused-ignore]
    taken = (None if cells is None else cells.take(rows, axis=0) for cells in given)
    return pd.concat(frames), *taken


def _with_positions(cells: Any) -> Any:
    return cells if isinstance(cells, pd.Series | pd.DataFrame) else np.asarray(cells)


def lazy_for_dask(names: Callable[[Any], Any]) -> Callable[[F], F]:
    """Makes a method give a Dask frame for one. `names` gives an estimator's output columns."""

    def decorate(method: F) -> F:
        @wraps(method)
        def wrapper(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
            if not _is_dask(X):
                return method(self, X, *arguments, **options)

            def of_part(part: pd.DataFrame) -> Any:
                result = method(self, part, *arguments, **options)
                if np.ndim(result) == 1:
                    return pd.Series(result, part.index, name="prediction")
                columns = result.columns if isinstance(result, pd.DataFrame) else names(self)
                return pd.DataFrame(result, part.index, columns)

            with mute_notes():
                empty = of_part(X._meta)
            return X.map_partitions(of_part, meta=empty, enforce_metadata=False)

        return cast(F, wrapper)

    return decorate
