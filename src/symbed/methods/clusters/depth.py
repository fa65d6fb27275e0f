"""Raw counts, such as a cell's molecules of each gene, whose total is an accident of sampling."""

from typing import NamedTuple

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Column, Tree, call, constant
from symbed.maps.components import normalised
from symbed.tables.training import Training

# Raw counts have at least this many columns, and totals that vary by this share of their mean.
_FEWEST_COLUMNS, _VARYING_DEPTH = 20, 0.2
# Of the columns, at least the first share grow with the total and vary as much as Poisson counts.
# At most the second reach the table's largest value, as those of a bounded scale do.
_MOST_COLUMNS, _AT_CEILING = 0.8, 0.1
# Rarefying brings the rows down to this quantile of their depths.
_SHALLOW = 0.02
# Unless the columns stand side by side, the depth is written as the mean of the largest so many.
_MOST_LISTED = 300


class Counts(NamedTuple):
    names: list[str]
    # Columns by rows.
    values: Floats

    def normalised(self) -> Floats:
        """As if every row had the median depth."""
        depths = np.maximum(self.values.sum(axis=0), 1)
        return np.asarray(self.values * (np.median(depths) / depths))

    def rarefied(self, rng: np.random.Generator) -> Floats:
        """Thinned to one depth. Unlike division, that gives deep and shallow rows one law."""
        depths = np.maximum(self.values.sum(axis=0), 1)
        kept = np.minimum(np.quantile(depths, _SHALLOW) / depths, 1)
        return rng.binomial(self.values.astype(np.int64), kept).astype(np.float64)


def are_whole(values: Floats) -> bool:
    return bool(values.min() >= 0 and values.max() < 2**53 and not (values % 1).any())


def raw_counts(training: Training) -> Counts | None:
    """The numeric columns, if they look like counts that were sampled to different depths."""
    inputs = np.flatnonzero((training.positions >= 0) & (np.ptp(training.values, axis=0) > 0))
    if len(inputs) < _FEWEST_COLUMNS or not are_whole(values := training.values.T[inputs]):
        return None
    depths, highest = values.sum(axis=0), values.max(axis=1)
    grows = np.einsum("ij,ij->i", normalised(values), normalised(depths - values)) > 0
    is_count = grows & (values.var(axis=1) > 0.8 * values.mean(axis=1))
    is_bounded = np.mean(highest == highest.max()) > _AT_CEILING
    # A column of another kind, such as an income, would swamp the total.
    is_swamped = values.mean(axis=1).max() > depths.mean() / 2
    if (
        is_bounded
        or is_swamped
        or (values > 0).all()
        or depths.std() < _VARYING_DEPTH * depths.mean()
    ):
        return None
    names = [training.names[position] for position in training.positions[inputs]]
    return Counts(names, values) if is_count.mean() >= _MOST_COLUMNS else None


def depth_of(training: Training, counts: Counts) -> Tree:
    """A row's mean count, which is kept above 0."""
    inputs = np.array([training.places[Column(name)] for name in counts.names])
    stretch = np.arange(inputs[0], inputs[-1] + 1)
    if (np.diff(training.positions[stretch]) != 1).any():
        largest = np.argsort(-counts.values.mean(axis=1), kind="stable")[:_MOST_LISTED]
        stretch = np.sort(inputs[largest])
    least = constant(to_digits(1 / len(stretch), 1))
    return call("max", training.statistic("mean", stretch.tolist()), least)
