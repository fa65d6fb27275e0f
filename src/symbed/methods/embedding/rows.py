"""The rows that the embedding search sees, in batches."""

from typing import NamedTuple

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints
from symbed.methods.embedding import settings


class Sample(NamedTuple):
    # The batches end to end. The last is filled up with rows from the first.
    rows: Floats
    n_batches: int
    # `rows` without that filling.
    distinct: Floats
    # Where those stand in the table.
    order: Ints

    @property
    def first(self) -> Floats:
        return self.rows[: len(self.rows) // self.n_batches]


def sampled(values: Floats, n_axes: int, seed: int) -> Sample:
    n, size = len(values), min(len(values), settings.BATCH_ROWS)
    order = np.random.default_rng(seed).permutation(n)[: size * settings.MAX_BATCHES]
    count = -(-len(order) // size)
    rows = values[np.resize(order, count * size)]
    _require_columns(rows[:size], n_axes)
    return Sample(rows, count, rows[: len(order)], order)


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
