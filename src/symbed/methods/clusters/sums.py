"""A signed sum of candidates for each group of rows: how it is selected, and how it is written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.methods.clusters.candidates import Candidates
from symbed.terms.markers import contrasts

# Rounding may move a logit's intercept this far, which changes its odds by 5%.
LOGIT_SLACK = 0.05


class Feature(NamedTuple):
    """A sum as it will be printed."""

    summands: list[Summand]
    # Summands by rows, before their weights.
    terms: Floats

    @property
    def values(self) -> Floats:
        return np.array([summand.weight for summand in self.summands]) @ self.terms

    def times(self, factor: float) -> "Feature":
        """The new weights are rounded to two digits."""
        summands = [s._replace(weight=to_digits(factor * s.weight, 2)) for s in self.summands]
        return Feature(summands, self.terms)


def centred_values(features: list[Feature]) -> Floats:
    values = np.array([feature.values for feature in features])
    return values - values.mean(axis=1, keepdims=True)


def sum_tree(summands: Sequence[Summand], intercept: float) -> Tree:
    return total_of(summand for summand in (*summands, Summand(intercept)) if summand.weight)


class SignedSums:
    """`signs` are groups by candidates: the weight with which each may enter, or 0 for none."""

    def __init__(self, candidates: Candidates, signs: Floats) -> None:
        self._candidates, self.signs = candidates, signs
        self.members: list[list[int]] = [[] for _ in signs]

    def _totals_and_counts(self) -> tuple[Floats, Floats]:
        standard, pairs = self._candidates.standard, zip(self.signs, self.members, strict=True)
        totals = np.array([signs[members] @ standard[members] for signs, members in pairs])
        return totals, np.array([[len(members)] for members in self.members], float)

    @property
    def values(self) -> Floats:
        """Groups by rows, scaled so that a ridge on a sum's weight is one on each member's."""
        totals, counts = self._totals_and_counts()
        return totals / np.sqrt(np.maximum(counts, 1))

    def features(self) -> list[Feature]:
        """Each is near its row of `values`, up to a constant."""
        features = []
        for members, signs in zip(self.members, self.signs, strict=True):
            terms = self._candidates.terms(members, signs)
            summands = [Summand(term.weight / len(members) ** 0.5, (term.tree,)) for term in terms]
            shape = len(terms), self._candidates.raw.shape[1]
            features.append(Feature(summands, np.reshape([term.values for term in terms], shape)))
        return features

    def grow(
        self,
        weighted_response: Floats,
        weights: Floats,
        ridge: float,
        least_ratio: float = 1.0,
        needs_one: bool = False,
    ) -> None:
        """One step of forward selection in each group, by weighted ridge regression on its sum.

        A sum takes the member with which it explains most, if that is `least_ratio` times what it
        explains without. With `needs_one`, an empty sum takes its best member in any case.
        """
        candidates, (totals, counts) = self._candidates, self._totals_and_counts()
        masses = weights.sum(axis=1, keepdims=True)
        # Centring allows for each group's intercept.
        response_totals = weighted_response.sum(axis=1, keepdims=True)
        response = weighted_response - weights * response_totals / masses
        totals -= (totals * weights).sum(axis=1, keepdims=True) / masses
        # A sum explains its squared product with the response, over its penalised sum of squares.
        product = (totals * response).sum(axis=1, keepdims=True)
        squares = (totals**2 * weights).sum(axis=1, keepdims=True) + ridge * counts
        explained = (np.maximum(product, 0) ** 2 / (squares + 1e-12))[:, 0]

        # Two matrix products give what each candidate would add to both.
        stacked = np.vstack([response, weights * totals, weights], dtype=np.float32)
        with_response, with_sum, with_ones = np.split(stacked @ candidates.singles.T, 3)
        with_itself = stacked[-len(weights) :] @ candidates.squares.T - with_ones**2 / masses
        gains = np.maximum(product + self.signs * with_response, 0) ** 2
        gains /= squares + 2 * self.signs * with_sum + np.maximum(with_itself, 0) + ridge
        # Of a level that is high and its opposite that is low, the first reads better.
        gains *= 1 + 1e-4 * self.signs
        gains[self.signs == 0] = -1
        for members, options, before in zip(self.members, gains, explained, strict=True):
            options[candidates.overlapping(members)] = -1
            if options.max() > (-1 if needs_one and not members else least_ratio * before):
                members.append(int(options.argmax()))

    def sort_by_effect(self, memberships: Floats) -> None:
        """Put first in each sum the member in which its group differs most from the other rows."""
        effects = np.abs(contrasts(self._candidates.standard, memberships))
        for members, sizes in zip(self.members, effects, strict=True):
            members.sort(key=sizes.__getitem__, reverse=True)
