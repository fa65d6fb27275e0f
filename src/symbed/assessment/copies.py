"""Which rows are copies of each other, and so must stay on one side of every split.

Rows are compared by Zobrist hashing: each cell has a random key, and a row's hash is their sum.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from symbed.assessment.splits import Rows

# Only a repeated table has so many distinct rows that all come a multiple of some number of times.
_MANY_DISTINCT = 20


def originals_of(columns: Sequence[Rows], target: Any) -> Rows:
    """A number for each row, which its copies share. `columns` holds a code for each cell."""
    rng, n_rows = np.random.default_rng(0), len(columns[0])
    keys = [rng.integers(2**63, size=n_rows + 1, dtype=np.uint64)[codes] for codes in columns]
    hashes = np.sum(keys, axis=0)
    if target is not None:
        hashes += pd.util.hash_array(pd.factorize(target)[0])
    _, firsts, originals, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    if len(counts) in (1, n_rows):
        return np.arange(n_rows)
    is_table_repeated = len(counts) >= _MANY_DISTINCT and np.gcd.reduce(counts) > 1
    if is_table_repeated or not _coincide_by_nature(keys, firsts[counts > 1], rng):
        return originals
    return np.arange(n_rows)


def _coincide_by_nature(keys: list[Any], repeated_rows: Rows, rng: np.random.Generator) -> bool:
    """Whether rows are equal only because their columns have few values.

    Then most still coincide once each column is shuffled by itself. Or, if the columns are
    related, most have near copies too: rows that differ in one column only.
    """
    hashes = np.sum(keys, axis=0)
    shuffled = np.sum([rng.permutation(key) for key in keys], axis=0)
    _, firsts, originals = np.unique(hashes, return_index=True, return_inverse=True)
    if 2 * (len(hashes) - len(np.unique(shuffled))) > len(hashes) - len(firsts):
        return True
    has_near_copy = np.zeros(len(firsts), bool)
    for key in keys:
        has_near_copy |= pd.Index((hashes - key)[firsts]).duplicated(keep=False)
    return bool(has_near_copy[originals[repeated_rows]].mean() >= 0.5)


def link_rows(originals: Rows, groups: Rows) -> Rows:
    """Numbers the connected components of rows that are copies, or that share a group."""
    count = len(groups)
    links = coo_array((np.ones(count), (groups, count + originals)), shape=(2 * count, 2 * count))
    return pd.factorize(connected_components(links, directed=False)[1][groups])[0]


def copies_in_words(originals: Rows) -> list[str]:
    count = len(originals) - int(originals.max()) - 1
    if not count:
        return []
    verb = "is an exact copy of another" if count == 1 else "are exact copies of others"
    return [
        f"{count:,} of the {len(originals):,} rows checked {verb}. Copies were kept together, so "
        "no row was scored by a model that had seen its copy."
    ]
