"""Raw counts, such as a cell's molecules of each gene, whose total is an accident of sampling.

That total is a row's depth, or library size.
"""

from typing import NamedTuple

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Column, Tree, call, constant
from symbed.maps.components import unit_length
from symbed.tables.training import Training

# A total of fewer columns is itself a measurement. One that varies by less than this share of its
# mean is not worth dividing by.
_FEWEST_COLUMNS, _LEAST_VARIATION = 20, 0.2
# This share of the columns must look like counts, which leaves room for a few of other kinds.
_COUNT_SHARE = 0.8
# If more than this share of them reach the table's largest value, they are on a bounded scale.
_CEILING_SHARE = 0.1
# Rarefying brings the rows down to this quantile of their depths. The minimum could be near 0.
_RAREFIED_QUANTILE = 0.02
# Unless the columns stand side by side, the formula must list them, so it takes only the largest.
_MOST_LISTED = 300


class Counts(NamedTuple):
    names: list[str]
    # Columns by rows.
    values: Floats

    def normalise(self) -> Floats:
        """Scale every row to the median depth."""
        depths = np.maximum(self.values.sum(axis=0), 1)
        return np.asarray(self.values * (np.median(depths) / depths))

    def rarefy(self, rng: np.random.Generator) -> Floats:
        """Thin the rows to one depth. Unlike scaling, that gives deep and shallow ones one law."""
        depths = np.maximum(self.values.sum(axis=0), 1)
        probabilities = np.minimum(np.quantile(depths, _RAREFIED_QUANTILE) / depths, 1)
        return rng.binomial(self.values.astype(np.int64), probabilities).astype(np.float64)


def are_whole(values: Floats) -> bool:
    return bool(values.min() >= 0 and values.max() < 2**53 and not (values % 1).any())


def raw_counts(training: Training) -> Counts | None:
    """The numeric columns, if they look like counts that were sampled to different depths."""
    inputs = np.flatnonzero((training.positions >= 0) & (np.ptp(training.values, axis=0) > 0))
    values = training.values.T[inputs]
    if len(inputs) < _FEWEST_COLUMNS or not are_whole(values) or values.all():
        return None
    depths, means, highest = values.sum(axis=0), values.mean(axis=1), values.max(axis=1)
    is_bounded = np.mean(highest == highest.max()) > _CEILING_SHARE
    # A column of another kind, such as an income, would swamp the total.
    is_swamped = means.max() > depths.mean() / 2
    if is_bounded or is_swamped or depths.std() < _LEAST_VARIATION * depths.mean():
        return None
    # A count grows with the total of the others, and varies about as much as a Poisson, or more.
    grows = np.einsum("ij,ij->i", unit_length(values), unit_length(depths - values)) > 0
    if np.mean(grows & (values.var(axis=1) > 0.8 * means)) < _COUNT_SHARE:
        return None
    return Counts([training.names[position] for position in training.positions[inputs]], values)


def depth_of(training: Training, counts: Counts) -> Tree:
    """The formula of a row's mean count, which is kept above 0."""
    inputs = np.array([training.places[Column(name)] for name in counts.names])
    stretch = np.arange(inputs[0], inputs[-1] + 1)
    if (np.diff(training.positions[stretch]) != 1).any():
        largest = np.argsort(-counts.values.mean(axis=1), kind="stable")[:_MOST_LISTED]
        stretch = np.sort(inputs[largest])
    least = constant(to_digits(1 / len(stretch), 1))
    return call("max", training.statistic("mean", stretch.tolist()), least)
