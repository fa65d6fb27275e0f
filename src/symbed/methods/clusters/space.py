"""The space in which rows are near or far: the main components of the columns."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category
from symbed.maps.components import normalised
from symbed.maps.neighbourhoods import noise_edge, tamed
from symbed.methods.clusters import settings
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.depth import Counts
from symbed.terms.rotation import principal_scores

# In standard deviations. The two halves of a normal column are 1.6 apart, and the levels of a
# standardised binary one 2. At 2, binary columns make all the segments; at 1.6, hardly any.
_LEVELS_APART = 1.8
_FEWEST_TIED = 3


class Space(NamedTuple):
    # Rows by components.
    scores: Floats
    # The same, without the gaps that make no cluster: those beside tied values, such as whole
    # numbers, and those between rows that were counted to different depths.
    blurred: Floats
    # The share of an ordinary sampled row that each row stands for.
    weights: Floats

    def subset(self, rows: Ints) -> "Space":
        return Space(*(part[rows] for part in self))


def space_of(candidates: Candidates, counts: Counts | None, weights: Floats) -> Space:
    """It draws from a fixed stream, so that the graph is the same for every seed."""
    rng, columns = np.random.default_rng(0), _scaled(candidates)
    blurred = columns.copy()
    if counts:
        places = [candidates.names.index(name) for name in counts.names]
        blurred[places] = _standard(np.log1p(counts.rarefied(rng)))
        if candidates.depth:
            columns[places] = _standard(np.log1p(counts.normalised()))
    for column in blurred:
        _spread_ties(column, rng)

    rows = columns.T - columns.mean(axis=1)
    is_unrelated = _unrelated(rows, principal_scores(rows, len(rows)))
    # The ties of a column that shares nothing with the others would make communities of their own.
    rows[:, is_unrelated] = blurred[is_unrelated].T - blurred[is_unrelated].mean(axis=1)
    emphasis = np.where(
        is_unrelated, np.sqrt(min(1, settings.UNRELATED / max(1, is_unrelated.sum()))), 1
    )
    rows *= emphasis
    scores = principal_scores(rows, settings.COMPONENTS)
    scores = scores[:, scores.std(axis=0) > 1e-6 * scores[:, 0].std()]
    loadings = rows.T @ scores / (scores**2).sum(axis=0)
    return Space(scores, blurred.T @ (emphasis[:, None] * loadings), weights)


def _scaled(candidates: Candidates) -> Floats:
    """Columns by rows, on scales on which amounts and categories count alike."""
    n_numeric, trees = candidates.n_numeric, candidates.trees[: candidates.n_inputs]
    numbers = tamed(candidates.standard[:n_numeric], settings.TAME)
    ends = numbers.min(axis=1, keepdims=True), numbers.max(axis=1, keepdims=True)
    numbers[((numbers == ends[0]) | (numbers == ends[1])).all(axis=1)] *= _LEVELS_APART / 2
    # Two levels differ in two indicators.
    is_level = np.array([isinstance(tree[0], Category) for tree in trees[n_numeric:]])
    sizes = _LEVELS_APART * np.where(is_level, 0.5**0.5, 1.0)
    return np.vstack([numbers, candidates.raw[n_numeric : len(trees)] * sizes[:, None]])


def _standard(columns: Floats) -> Floats:
    return tamed(normalised(columns) * np.sqrt(columns.shape[1]), settings.TAME)


def _spread_ties(column: Floats, rng: np.random.Generator) -> None:
    """Tied cells are spread evenly over the gaps beside them. Two tied values share theirs."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) < 2 or not (is_tied := counts >= _FEWEST_TIED).any():
        return
    gaps = np.diff(values) * np.where(is_tied[:-1] & is_tied[1:], 0.5, 1)
    below = np.append(gaps[0] * is_tied[1], gaps) * is_tied
    above = np.append(gaps, gaps[-1] * is_tied[-2]) * is_tied
    places = values.searchsorted(column)
    column += rng.random(len(column)) * (below + above)[places] - below[places]


def _unrelated(rows: Floats, scores: Floats) -> Bools:
    """The columns that follow none of the components above the noise, nor the next one."""
    variances = scores.var(axis=0)
    count = min(1 + int((variances > noise_edge(variances, rows.shape)).sum()), settings.COMPONENTS)
    scores, sizes = scores[:, :count], (scores[:, :count] ** 2).sum(axis=0)
    products, squares = rows.T @ scores, (rows**2).sum(axis=0)[:, None]
    # Each is tied to a component by its own part in it, so that part is taken out.
    loadings = products / (sizes + 1e-300)
    rest = np.maximum(sizes - 2 * loadings * products + loadings**2 * squares, 1e-9 * sizes)
    correlations = np.abs(products - loadings * squares) / np.sqrt(squares * rest + 1e-300)
    bar = stats.norm.isf(settings.UNRELATED_LEVEL / 2 / count) / np.sqrt(len(rows))
    return np.asarray(correlations.max(axis=1) < bar)
