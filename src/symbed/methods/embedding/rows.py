"""The rows that the embedding search sees."""

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints
from symbed.methods.embedding import settings


def sampled(values: Floats, n_axes: int) -> Ints:
    """Their places in the table. The loss sees the first of them."""
    rows = np.random.default_rng(0).permutation(len(values))[: settings.DECODER_ROWS]
    _require_columns(values[rows[: settings.LOSS_ROWS]], n_axes)
    return rows


def _require_columns(rows: Floats, wanted: int) -> None:
    """Copies of a column, in any unit, count once."""
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    standard, distinct = (varying - varying.mean(axis=0)) / deviation(varying, 0), 0
    while standard.size and distinct < wanted:
        standard = standard[:, np.abs(standard[:, 0] @ standard) < (1 - 1e-9) * len(rows)]
        distinct += 1
    if distinct < wanted:
        raise SymbedError(
            f"{wanted} dimensions were asked for, but only {distinct} distinct columns vary "
            f"(n_features = {rows.shape[1]}). Ask for fewer."
        )
