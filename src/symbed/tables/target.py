"""The column to predict, and the weights of its rows."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from symbed.errors import SymbedError
from symbed.formula.evaluator import refuse_infinity
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.tables.training import LARGEST_VALUE


@dataclass(frozen=True, eq=False)
class Target:
    # Which rows of the table have a target. The other arrays hold only those.
    kept: NDArray[np.bool_]
    values: Floats


def numeric_target(y: Any, n_rows: int) -> Target:
    name, cells = _column(y, n_rows)
    try:
        values = Table({name: cells}).numbers(name)
    except SymbedError as error:
        raise SymbedError(f"This method needs a numeric target. {error}") from None
    refuse_infinity(values, name)
    kept = _present(np.isnan(values), name)
    if np.abs(values[kept]).max() > LARGEST_VALUE:
        raise SymbedError(f"The target {name!r} holds values beyond ±1e150. Change its unit.")
    return Target(kept, values[kept])


def refuse_constant(target: Target) -> None:
    if np.ptp(target.values) == 0:
        raise SymbedError("The target is the same in every row, so there is nothing to predict.")


def _column(y: Any, n_rows: int) -> tuple[str, NDArray[Any]]:
    if y is None:
        raise SymbedError("This estimator requires y to be passed, but the target y is None.")
    cells = column_or_1d(np.asarray(y), warn=True)
    if len(cells) != n_rows:
        raise SymbedError(f"The table has {n_rows:,} rows, but the target has {len(cells):,}.")
    return str(getattr(y, "name", None) or "y"), cells


def _present(missing: NDArray[np.bool_], name: str) -> NDArray[np.bool_]:
    if missing.all():
        raise SymbedError(f"The target {name!r} is missing (NaN) in every row.")
    if count := int(missing.sum()):
        rows = "1 row" if count == 1 else f"{count:,} rows"
        logging.getLogger("symbed").info("Left out %s whose target is missing.", rows)
    return ~missing
