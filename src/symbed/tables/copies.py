"""Copies of a row are no new evidence, but rows that are equal by chance are."""

import numpy as np
import pandas as pd

from symbed.formula.operators import Floats
from symbed.tables.sampling import evenly_spaced

# A few hundred columns tell rows apart as well as all of them would.
_MOST_COLUMNS = 500
# Related columns repeat a little more often than shuffled ones, so a higher share counts as 1.
_ALL_INDEPENDENT = 0.8


def independent_share(rows: Floats, target: Floats) -> float:
    """The number of distinct rows, over their number once each column is permuted by itself."""
    rng = np.random.default_rng(0)
    columns = [*rows.T[evenly_spaced(rows.shape[1], _MOST_COLUMNS)], target]
    hashes = [pd.util.hash_array(np.ascontiguousarray(column)) for column in columns]
    share = _count_distinct(hashes) / _count_distinct(list(map(rng.permutation, hashes)))
    return share if share < _ALL_INDEPENDENT else 1.0


def _count_distinct(hashes: list[np.ndarray]) -> int:
    """Counts the distinct rows, by a polynomial hash of their cells' hashes."""
    of_rows = np.zeros(len(hashes[0]), np.uint64)
    for column in hashes:
        of_rows = of_rows * np.uint64(1_000_003) + column
    return len(np.unique(of_rows))
