"""The rows that the search sees: all of them or, of a large table, a sample with its rare kinds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from symbed.errors import notes
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.formula.tree import Tree
from symbed.methods.clusters.depth import Counts, are_whole, depth_of, raw_counts
from symbed.tables.composition import as_ratios
from symbed.tables.training import Training, training_rows

# Exact neighbours take a time that grows with the square of the rows. The cells bound the memory.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 15_000_000, 3000
# The rows that lie furthest from so many centres join a sample, up to this share of it.
_CENTRES, _REMOTE = 30, 0.02


class Sample(NamedTuple):
    training: Training
    # The share of an ordinary sampled row that each stands for.
    weights: Floats
    # Counts, whose depth makes no cluster; and the formula by which raw ones are divided.
    counts: Counts | None
    depth: Tree

    def subset(self, rows: Ints) -> "Sample":
        counts = self.counts and self.counts._replace(values=self.counts.values[:, rows])
        return Sample(self.training.subset(rows), self.weights[rows], counts, self.depth)


def most_rows(n_columns: int) -> int:
    return int(np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS))


def read_rows(described: Training, table: Table, rows: Ints) -> Training:
    """`table` is tidy."""
    training = training_rows(described.columns, table, rows)
    return replace(training, values=as_ratios(training.columns, training.values))


def remote_rows(described: Training, table: Table) -> Ints:
    """Those least like the sample. A kind with only a few rows in it could form no community."""
    values, n_sampled = described.compared, len(described.values)
    centre = values.mean(axis=0)
    spreads = np.where(np.ptp(values, axis=0), deviation(values, 0), np.inf)
    model = KMeans(_CENTRES, init="random", n_init=1, max_iter=10, random_state=0)
    some = np.unique(values[:: -(-n_sampled // _FEWEST_ROWS)], axis=0)
    model.set_params(n_clusters=min(_CENTRES, len(some))).fit((some - centre) / spreads)
    distances = [
        model.transform((read_rows(described, table, rows).compared - centre) / spreads).min(axis=1)
        for rows in np.array_split(np.arange(table.n_rows), -(-table.n_rows // n_sampled))
    ]
    return np.argsort(-np.concatenate(distances), kind="stable")[: int(_REMOTE * n_sampled)]


def sample_of(
    training: Training, weights: Floats, table: Table, rows: Ints, normalises: bool
) -> Sample:
    """`training` holds these `rows` of the tidy `table`."""
    if names := training.part_names:
        parts = np.nan_to_num([table.numbers(name)[rows] for name in names])
        return Sample(training, weights, Counts(names, parts) if are_whole(parts) else None, ())
    if not (normalises and (counts := raw_counts(training))):
        return Sample(training, weights, None, ())
    notes.info(
        "These are raw counts, so the formulas divide them by each row's depth: its mean count."
    )
    return Sample(training, weights, counts, depth_of(training, counts))
