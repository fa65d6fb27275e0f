"""The rows that the search sees: all of them or, of a large table, a sample with its rare kinds."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from symbed.errors import notes
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.formula.tree import Tree
from symbed.maps.components import Scaler
from symbed.methods.clusters.depth import Counts, are_whole, depth_of, raw_counts
from symbed.tables.composition import as_ratios
from symbed.tables.sampling import evenly_spaced
from symbed.tables.training import Training, training_rows

# This many rows give a standardised mean, or a correlation, a standard error of under 0.02.
ENOUGH_ROWS = 3000
# Exact neighbours take a time that grows with the square of the rows. The cells bound the memory.
_MOST_ROWS, _MOST_CELLS = 100_000, 15_000_000
# Rare kinds get this share of a sample, which of enough rows is 60: enough for a community, and for
# markers.
_RARE_SHARE = 0.02
# The k-means centres from which remote rows are measured. They outnumber the common kinds.
_CENTRES = 30


class Sample(NamedTuple):
    training: Training
    # Sampling weights, which are 1 but for the rows that were added as remote.
    weights: Floats
    # Counts, whose depth makes no cluster; and the formula by which raw ones are divided.
    counts: Counts | None
    depth: Tree

    def subset(self, rows: Ints) -> "Sample":
        counts = self.counts and self.counts._replace(values=self.counts.values[:, rows])
        return Sample(self.training.subset(rows), self.weights[rows], counts, self.depth)


def max_sample_rows(n_columns: int) -> int:
    return int(np.clip(_MOST_CELLS // n_columns, ENOUGH_ROWS, _MOST_ROWS))


def stratified_order(clusters: Ints) -> Ints:
    """All the rows, shuffled so that any first part of them has enough of each rare cluster."""
    order = np.random.default_rng(0).permutation(len(clusters))
    ranks = pd.Series(order).groupby(clusters[order]).cumcount().to_numpy()
    sizes = np.maximum(np.bincount(clusters), _RARE_SHARE * len(clusters))
    return order[np.argsort(ranks / sizes[clusters[order]], kind="stable")]


def read_rows(described: Training, table: Table, rows: Ints) -> Training:
    """These rows of the tidy `table`, with the columns of `described`."""
    training = training_rows(described.columns, table, rows)
    return replace(training, values=as_ratios(training.columns, training.values))


def remote_rows(described: Training, table: Table) -> Ints:
    """The table's rows that are least like the sample, whose few rare ones form no community."""
    values, n_sampled = described.distance_values, len(described.values)
    standardise = Scaler(values)
    distinct = np.unique(values[evenly_spaced(n_sampled, ENOUGH_ROWS)], axis=0)
    n_centres = min(_CENTRES, len(distinct))
    k_means = KMeans(n_centres, init="random", n_init=1, max_iter=10, random_state=0)
    k_means.fit(standardise(distinct))
    distances = [
        k_means.transform(standardise(read_rows(described, table, rows).distance_values)).min(
            axis=1
        )
        for rows in np.array_split(np.arange(table.n_rows), ceil(table.n_rows / n_sampled))
    ]
    return np.argsort(-np.concatenate(distances), kind="stable")[: int(_RARE_SHARE * n_sampled)]


def cluster_sample(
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
