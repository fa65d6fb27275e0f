"""The space in which rows are near or far: the leading principal components of the columns."""

from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category
from symbed.maps.components import compress_tails, unit_length
from symbed.maps.noise import bonferroni_z, largest_rest_correlations, noise_edge
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.depth import Counts
from symbed.terms.rotation import principal_scores

# As many principal components as are usual for single cells.
_COMPONENTS = 30
# Tails beyond about this many standard deviations are compressed, so that outliers make no cluster.
_TAIL = 3.0
# In standard deviations. The two halves of a normal column are 1.6 apart, and the levels of a
# standardised binary one 2. At 2, binary columns make all the segments; at 1.6, hardly any.
_LEVELS_APART = 1.8
# Two equal values are common in rounded measurements, so a tie takes three.
_FEWEST_TIED = 3
# The probability that a column of noise is taken to share something with the others.
_TEST_LEVEL = 0.01
# Columns that share nothing weigh as so many together: a few may matter, and hundreds must not.
_UNRELATED_WEIGHT = 8


class Space(NamedTuple):
    # Rows by components.
    scores: Floats
    # The same, without the gaps that make no cluster: those beside tied values, such as whole
    # numbers, and those between rows that were counted to different depths.
    jittered: Floats
    # The rows' sampling weights.
    weights: Floats

    def subset(self, rows: Ints) -> "Space":
        return Space(self.scores[rows], self.jittered[rows], self.weights[rows])


def space_of(candidates: Candidates, counts: Counts | None, weights: Floats) -> Space:
    """It draws from a fixed stream, so that the graph is the same for every seed."""
    rng, columns = np.random.default_rng(0), _comparable_columns(candidates)
    jittered = columns.copy()
    if counts:
        indices = [candidates.names.index(name) for name in counts.names]
        jittered[indices] = _standard_logs(counts.rarefy(rng))
        if candidates.depth:
            columns[indices] = _standard_logs(counts.normalise())
    for column in jittered:
        _jitter_ties(column, rng)

    rows = columns.T - columns.mean(axis=1)
    is_unrelated = _unrelated_columns(rows)
    # The ties of a column that shares nothing with the others would make communities of their own.
    rows[:, is_unrelated] = jittered[is_unrelated].T - jittered[is_unrelated].mean(axis=1)
    unrelated_share = min(1, _UNRELATED_WEIGHT / max(1, is_unrelated.sum()))
    emphasis = np.where(is_unrelated, np.sqrt(unrelated_share), 1)
    rows *= emphasis
    scores = principal_scores(rows, _COMPONENTS)
    scores = scores[:, scores.std(axis=0) > 1e-6 * scores[:, 0].std()]
    loadings = rows.T @ scores / (scores**2).sum(axis=0)
    return Space(scores, jittered.T @ (emphasis[:, None] * loadings), weights)


def _comparable_columns(candidates: Candidates) -> Floats:
    """Columns by rows, on scales on which amounts and categories count alike."""
    n_numeric, n_inputs = candidates.n_numeric, candidates.n_inputs
    numbers = compress_tails(candidates.standard[:n_numeric], _TAIL)
    lows, highs = numbers.min(axis=1, keepdims=True), numbers.max(axis=1, keepdims=True)
    is_binary = ((numbers == lows) | (numbers == highs)).all(axis=1)
    numbers[is_binary] *= _LEVELS_APART / 2
    # Two levels of a category differ in two indicators, and an empty cell from a full one in one.
    is_level = [isinstance(tree[0], Category) for tree in candidates.trees[n_numeric:n_inputs]]
    heights = _LEVELS_APART * np.where(is_level, 0.5**0.5, 1.0)
    return np.vstack([numbers, candidates.raw[n_numeric:n_inputs] * heights[:, None]])


def _standard_logs(counts: Floats) -> Floats:
    return compress_tails(unit_length(np.log1p(counts)) * np.sqrt(counts.shape[1]), _TAIL)


def _jitter_ties(column: Floats, rng: np.random.Generator) -> None:
    """Spread tied cells evenly over the gaps beside them. Two tied values share their gap."""
    values, counts = np.unique(column, return_counts=True)
    is_tied = counts >= _FEWEST_TIED
    if len(values) < 2 or not is_tied.any():
        return
    gaps = np.diff(values) * np.where(is_tied[:-1] & is_tied[1:], 0.5, 1)
    # An end value spreads outwards too, but only if it is one of a run of tied values.
    below = np.where(is_tied, np.append(gaps[0] if is_tied[1] else 0, gaps), 0)
    above = np.where(is_tied, np.append(gaps, gaps[-1] if is_tied[-2] else 0), 0)
    codes = values.searchsorted(column)
    column += rng.random(len(column)) * (below + above)[codes] - below[codes]


def _unrelated_columns(rows: Floats) -> Bools:
    """The columns that follow none of the components above the noise, nor the next one."""
    scores = principal_scores(rows, len(rows))
    variances = scores.var(axis=0)
    count = min(1 + int((variances > noise_edge(variances, rows.shape)).sum()), _COMPONENTS)
    critical = bonferroni_z(_TEST_LEVEL, count) / np.sqrt(len(rows))
    return np.asarray(largest_rest_correlations(rows, scores[:, :count]) < critical)
