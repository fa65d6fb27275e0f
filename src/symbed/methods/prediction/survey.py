"""What a sample of the rows says of the numeric columns: copies, sequences, codes and cycles."""

import math
import re
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from symbed.constraints.request import Request
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.spans import Span
from symbed.formula.tree import Column
from symbed.glm.families import FAMILIES
from symbed.methods.prediction.codes import codes_in
from symbed.methods.prediction.cycles import ends_differ, period_of
from symbed.methods.prediction.noise import Noise
from symbed.methods.prediction.penalty import LONGEST_LIST
from symbed.tables.ordering import sequences
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.terms.codes import CODES
from symbed.terms.members import Members

# The search starts on so many rows, where a step is cheap and most effects already show.
SAMPLE_ROWS = 5000
# Columns, or terms, that are more correlated than this are copies: the usual limit of a variance
# inflation factor of 10.
COPY = 0.95
_DAY_OF_YEAR = re.compile(r"(?i)day.?of.?(?:the.?)?year|year.?day|yday|doy")


class Survey:
    """`sample` holds the indices of its rows in `training`."""

    def __init__(self, training: Training, target: Target, request: Request, sample: Ints) -> None:
        self.sample, self._request, self._target = sample, request, target.values[sample]
        lows, highs = training.values.min(axis=0), training.values.max(axis=0)
        self.spans = {
            leaf.name: Span(float(low), float(high))
            for leaf, low, high in zip(training.leaves, lows, highs, strict=True)
            if isinstance(leaf, Column)
        }
        self.lows = {name: span.low for name, span in self.spans.items()}
        inputs = training.values[sample]
        self._inputs = np.flatnonzero((highs > lows) & (training.positions >= 0))
        self.names = [training.names[index] for index in training.positions[self._inputs]]
        self.indices = {name: index for index, name in enumerate(self.names)}
        # Columns by rows.
        self.values = np.ascontiguousarray(inputs[:, self._inputs].T)
        # Whether there are too many for each to have a term of its own.
        self.is_wide = len(self.names) > LONGEST_LIST
        self.sequences = sequences(training, inputs)
        spectra = self.sequences if FAMILIES[target.family].fits_variance else []
        amounts, read = target.amounts[:, sample], training.reader(sample)
        self.noise = Noise(training, spectra, inputs, amounts, read)
        self._copies: dict[str, frozenset[str]] = {}

    @cached_property
    def ranks(self) -> Floats:
        """Each column's ranks, scaled so that products are Spearman's correlations."""
        ranks = rankdata(self.values, axis=1) - (len(self.sample) + 1) / 2
        return np.asarray(ranks / (np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-300))

    @cached_property
    def squared_ranks(self) -> Floats:
        """The squares of the ranks, scaled alike, which show a U shape."""
        squares = self.ranks**2 - 1 / len(self.sample)
        return np.asarray(squares / (np.linalg.norm(squares, axis=1, keepdims=True) + 1e-9))

    @cached_property
    def n_independent(self) -> float:
        """The effective number of columns, which is fewer if they repeat each other."""
        (p, n), ranks = self.ranks.shape, self.ranks
        gram = ranks @ ranks.T if p < n else ranks.T @ ranks
        # The sum of squared correlations, less what noise gives.
        repeats = max(1.0, ((gram**2).sum() - p * (p - 1) / (n - 1)) / (p or 1))
        return float(p / math.sqrt(repeats))

    @cached_property
    def members(self) -> Members:
        return Members(self.names, self.values, np.array([self.lows[name] for name in self.names]))

    @cached_property
    def in_sequence(self) -> Bools:
        return np.isin(self._inputs, np.concatenate([[], *self.sequences]))

    @cached_property
    def special_codes(self) -> dict[str, list[float]]:
        """The codes of each column that has any. One that must be monotone has none."""
        if ">" not in self._request.operators:
            return {}
        return {
            name: codes
            for name, values in zip(self.names, self.values, strict=True)
            if name not in self._request.monotone
            and {*self.spans[name][:2]} & CODES
            and (codes := codes_in(values))
        }

    def period(self, name: str) -> float | None:
        """The period of a cyclic column, if the target is alike at its two ends."""
        values = self.values[self.indices[name]]
        if self.lows[name] < 0 or not (period := period_of(values)):
            return None
        # Only a year runs to 365, and its last days may well be a holiday.
        return period if period == 365 or not ends_differ(values, rankdata(self._target)) else None

    def is_amount(self, name: str) -> bool:
        """Whether its effect may go on beyond its range. Part of a year says nothing of more."""
        is_part_of_year = _DAY_OF_YEAR.fullmatch(name) and not self.period(name)
        return not (is_part_of_year or name in self.special_codes)

    def copies(self, names: frozenset[str]) -> frozenset[str]:
        """The other columns that only repeat one of these."""
        numeric = names & self.indices.keys()
        for name in numeric - self._copies.keys():
            alike = np.flatnonzero(np.abs(self.ranks @ self.ranks[self.indices[name]]) > COPY)
            self._copies[name] = frozenset(self.names[index] for index in alike)
        return frozenset().union(*(self._copies[name] for name in numeric)) - names
