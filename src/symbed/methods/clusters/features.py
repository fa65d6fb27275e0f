"""A feature is a sum of markers as it will be printed, and its values in the rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbed.formula.algebra import Summand
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.sums import SignedSums


class Feature(NamedTuple):
    summands: list[Summand]
    # Summands by rows, before their weights.
    terms: Floats

    @property
    def values(self) -> Floats:
        return np.array([summand.weight for summand in self.summands]) @ self.terms

    def times(self, weight: float) -> "Feature":
        """With weights of two digits."""
        weights = [to_digits(weight * summand.weight, 2) for summand in self.summands]
        summands = [s._replace(weight=w) for s, w in zip(self.summands, weights, strict=True)]
        return Feature(summands, self.terms)


def features_of(candidates: Candidates, sums: SignedSums) -> Iterator[Feature]:
    """Each is near its row of `sums.scaled`, up to a constant."""
    for members, signs in zip(sums.members, sums.signs, strict=True):
        terms = candidates.terms(members, signs)
        summands = [Summand(term.weight / len(members) ** 0.5, (term.tree,)) for term in terms]
        shape = len(terms), candidates.raw.shape[1]
        yield Feature(summands, np.reshape([term.values for term in terms], shape))


def centred(features: list[Feature]) -> Floats:
    values = np.array([feature.values for feature in features])
    return values - values.mean(axis=1, keepdims=True)
