"""Finds scales: sets of columns that rise and fall together, whose signed mean is a term.

Candidates come from varimax factors, principal components and Ward's clustering of the columns.
An item analysis then drops their weak members, and any candidate that measures two things.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from symbed.formula.operators import Floats, Ints
from symbed.terms.rotation import varimax

# A member's loading is at least this share of the best one's, as all get the same weight.
_RELATIVE_LOADING = 0.55
# The usual floors of item analysis: an item-rest correlation, and a mean inter-item correlation.
_ITEM_REST, _INTER_ITEM = 0.2, 0.3
# By a usual rule, a scale measures one thing if its second eigenvalue is under a third or so of
# its first.
_SECOND_EIGENVALUE = 0.3
# Clustering takes time with the square of the columns, and each cluster is then analysed.
_MOST_CLUSTERED, _MOST_CLUSTERS = 1500, 60


class Scale(NamedTuple):
    """The most central member is first, and most signs are positive."""

    indices: tuple[int, ...]
    signs: tuple[float, ...]


def find_scales(standard: Floats, scores: Floats, counts: Iterable[int]) -> list[Scale]:
    """`standard` is columns by rows, and `scores` their principal components by rows.

    For each of the `counts`, that many components are rotated.
    """
    candidates: list[Scale] = []
    for count in counts:
        candidates += _from_factors(standard, scores[:count])
    for loadings in scores[:3] @ standard.T:
        candidates += _from_component(loadings)
    candidates += islice(_from_clusters(standard), _MOST_CLUSTERS)
    return _distinct(analyse_items(standard, scale) for scale in _distinct(candidates))


def analyse_items(standard: Floats, scale: Scale) -> Scale:
    """The scale without members of low item-rest correlation. Empty if it measures two things."""
    indices, signs = np.array(scale.indices), np.array(scale.signs)
    items = standard[indices] * signs[:, None]
    (n_items, n_rows), total = items.shape, items.sum(axis=0)
    with_rest = items @ total - n_rows
    rest_squares = np.maximum(total @ total - 2 * with_rest - n_rows, 1e-9)
    correlations = with_rest / np.sqrt(n_rows * rest_squares)
    is_kept = correlations > max(_ITEM_REST, _RELATIVE_LOADING * correlations.max())
    if is_kept.sum() < 2:
        return Scale((), ())
    kept = _scale_of(indices[is_kept], (signs * correlations)[is_kept])
    if not is_kept.all():
        return analyse_items(standard, kept)
    gram = items @ items.T if n_items < n_rows else items.T @ items
    second, first = np.linalg.eigvalsh(gram / n_rows)[-2:]
    # Marchenko and Pastur's bound on the eigenvalues of noise.
    noise_edge = (1 + np.sqrt(n_items / n_rows)) ** 2
    return kept if second < max(noise_edge, _SECOND_EIGENVALUE * first) else Scale((), ())


def _from_factors(standard: Floats, scores: Floats) -> Iterator[Scale]:
    """Each column goes to the varimax factor of these `scores` on which it loads most."""
    units = scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-300)
    pattern = varimax(units, standard / np.sqrt(standard.shape[1])) @ standard.T
    main_factors = np.abs(pattern).argmax(axis=0)
    for factor, loadings in enumerate(pattern):
        indices = np.flatnonzero((main_factors == factor) & _is_salient(loadings))
        if len(indices) > 1:
            yield _scale_of(indices, loadings[indices])


def _from_component(loadings: Floats) -> Iterator[Scale]:
    """Ever more of the columns that load most on one component."""
    ranked, n_salient = np.argsort(-np.abs(loadings), kind="stable"), _is_salient(loadings).sum()
    for size in dict.fromkeys(min(round(1.5**power), n_salient) for power in range(2, 13)):
        if size > 1:
            yield _scale_of(ranked[:size], loadings[ranked[:size]])


def _from_clusters(standard: Floats) -> Iterator[Scale]:
    """The nodes of Ward's tree of the columns whose members are correlated, the largest first."""
    if not 2 <= len(standard) <= _MOST_CLUSTERED:
        return
    correlations = standard @ standard.T / standard.shape[1]
    distances = np.sqrt(np.maximum(1 - np.abs(correlations), 0))
    nodes = [np.array([index]) for index in range(len(standard))]
    for left, right in linkage(squareform(distances, checks=False), "ward")[:, :2].astype(int):
        nodes.append(np.concatenate([nodes[left], nodes[right]]))
    for indices in sorted(nodes[len(standard) :], key=len, reverse=True):
        block = correlations[np.ix_(indices, indices)]
        signs = np.sign(block[np.abs(block).sum(axis=1).argmax()])
        mean_correlation = (signs @ block @ signs / len(indices) - 1) / (len(indices) - 1)
        if mean_correlation >= _INTER_ITEM:
            yield _scale_of(indices, block @ signs)


def _is_salient(loadings: Floats) -> np.ndarray:
    return np.abs(loadings) > _RELATIVE_LOADING * np.abs(loadings).max()


def _scale_of(indices: Ints, loadings: Floats) -> Scale:
    order = np.argsort(-np.abs(loadings), kind="stable")
    signs = np.where(loadings[order] < 0, -1.0, 1.0)
    signs *= np.sign(signs.sum() + signs[0] / 2)
    return Scale(tuple(indices[order].tolist()), tuple(signs.tolist()))


def _distinct(scales: Iterable[Scale]) -> list[Scale]:
    return list({frozenset(scale.indices): scale for scale in scales if scale.indices}.values())
