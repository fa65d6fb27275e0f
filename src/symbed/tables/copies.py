"""Copies of a row are no new evidence. Rows can also be equal by chance, and those are."""

import numpy as np
import pandas as pd

from symbed.formula.operators import Floats


def _count_distinct(hashes: list[np.ndarray]) -> int:
    total = np.zeros(len(hashes[0]), np.uint64)
    for own in hashes:
        total = total * np.uint64(1_000_003) + own
    return len(np.unique(total))


def independent_share(rows: Floats, target: Floats) -> float:
    """The distinct rows, over as many as there are once each column is shuffled by itself."""
    rng = np.random.default_rng(0)
    columns = [*rows.T[:: -(-rows.shape[1] // 500)], target]
    hashes = [pd.util.hash_array(np.ascontiguousarray(column)) for column in columns]
    share = _count_distinct(hashes) / _count_distinct(list(map(rng.permutation, hashes)))
    # Related columns repeat a little more often than shuffled ones.
    return share if share < 0.8 else 1.0
