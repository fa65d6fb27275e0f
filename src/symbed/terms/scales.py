"""Finds sets of columns that rise and fall together, whose signed means can serve as atoms."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from symbed.formula.operators import Floats, Ints
from symbed.terms.rotation import varimax

# A member follows its scale at least this share as closely as the best one does, and with at least
# this correlation.
_BELONGS, _FAINT = 0.55, 0.2
# A scale measures one thing if its second eigenvalue is under this share of its first.
_SECOND = 0.3
# The members of a cluster are at least this correlated, on average.
_COHERENT = 0.3
_MOST_CLUSTERED, _MOST_CLUSTERS = 1500, 60


class Scale(NamedTuple):
    """The most central member is first, and most point upwards."""

    places: tuple[int, ...]
    signs: tuple[float, ...]


def scale_of(places: Ints, loadings: Floats) -> Scale:
    order = np.argsort(-np.abs(loadings), kind="stable")
    signs = np.where(loadings[order] < 0, -1.0, 1.0)
    signs *= np.sign(signs.sum() + signs[0] / 2)
    return Scale(tuple(places[order].tolist()), tuple(signs.tolist()))


def distinct(scales: Iterable[Scale]) -> list[Scale]:
    return list({frozenset(own.places): own for own in scales if len(own.places) > 1}.values())


def rotated_scales(standard: Floats, scores: Floats) -> Iterator[Scale]:
    """Each column goes to the varimax factor of these `scores` on which it loads most."""
    units = scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-300)
    loadings = varimax(units, standard / np.sqrt(standard.shape[1])) @ standard.T
    owners = np.abs(loadings).argmax(axis=0)
    for number, own in enumerate(loadings):
        places = np.flatnonzero((owners == number) & (np.abs(own) > _BELONGS * np.abs(own).max()))
        if len(places) > 1:
            yield scale_of(places, own[places])


def clustered_scales(standard: Floats) -> Iterator[Scale]:
    """The largest coherent nodes of a tree of the columns, by the size of their correlations."""
    if not 2 <= len(standard) <= _MOST_CLUSTERED:
        return
    correlations = standard @ standard.T / standard.shape[1]
    distances = np.sqrt(np.maximum(1 - np.abs(correlations), 0))
    nodes = [np.array([place]) for place in range(len(standard))]
    for left, right in linkage(squareform(distances, checks=False), "ward")[:, :2].astype(int):
        nodes.append(np.concatenate([nodes[left], nodes[right]]))
    count = 0
    for places in sorted(nodes[len(standard) :], key=len, reverse=True):
        own = correlations[np.ix_(places, places)]
        signs = np.sign(own[np.abs(own).sum(axis=1).argmax()])
        coherence = (signs @ own @ signs / len(places) - 1) / (len(places) - 1)
        if coherence >= _COHERENT and (count := count + 1) <= _MOST_CLUSTERS:
            yield scale_of(places, own @ signs)


def coherent(standard: Floats, scale: Scale) -> Scale:
    """Without the members that hardly follow the others. None if they measure two things."""
    places, signs = np.array(scale.places), np.array(scale.signs)
    own = standard[places] * signs[:, None]
    total, n = own.sum(axis=0), own.shape[1]
    ties = own @ total - n
    fits = ties / np.sqrt(n * np.maximum(total @ total - 2 * ties - n, 1e-9))
    is_kept = fits > max(_FAINT, _BELONGS * fits.max())
    if is_kept.sum() < 2:
        return Scale((), ())
    kept = scale_of(places[is_kept], (signs * fits)[is_kept])
    if not is_kept.all():
        return coherent(standard, kept)
    second, first = np.linalg.eigvalsh((own @ own.T if len(own) < n else own.T @ own) / n)[-2:]
    chance = (1 + np.sqrt(len(own) / n)) ** 2
    return kept if second < max(chance, _SECOND * first) else Scale((), ())


def aligned_scales(loadings: Floats) -> Iterator[Scale]:
    """Ever more of the columns that follow one direction most closely."""
    ranked = np.argsort(-np.abs(loadings), kind="stable")
    count = int((np.abs(loadings) > _BELONGS * np.abs(loadings).max()).sum())
    for size in dict.fromkeys(min(round(1.5**power), count) for power in range(2, 13)):
        if size > 1:
            yield scale_of(ranked[:size], loadings[ranked[:size]])


def found_scales(standard: Floats, scores: Floats, counts: Iterable[int]) -> list[Scale]:
    """Of columns by rows: their clusters, and the factors of each count of their `scores`."""
    rotated = [own for count in counts for own in rotated_scales(standard, scores[:count])]
    aligned = [own for along in scores[:3] @ standard.T for own in aligned_scales(along)]
    found = distinct([*rotated, *aligned, *clustered_scales(standard)])
    return distinct(coherent(standard, own) for own in found)
