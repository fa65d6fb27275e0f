"""How many scales a table supports."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.maps.components import (
    eigenvalues_of,
    loadings_of,
    normalised,
)
from symbed.methods.scales import settings
from symbed.methods.scales.keying import alphas_of, find_key


def supported_key(columns: Floats, chance: float, rng: np.random.Generator) -> Floats:
    """The key with the most scales that are sound. It has none if the columns are unrelated."""
    horns, most = _parallel_analysis(columns, rng)
    loadings = loadings_of(columns, max(most, 1))
    for count in range(most, 0, -1):
        key = find_key(columns, loadings[:, :count], chance)
        if _is_sound(columns, key, count <= horns):
            return key
    return np.zeros((len(columns), 0))


def _parallel_analysis(columns: Floats, rng: np.random.Generator) -> tuple[int, int]:
    """How many components beat those of shuffled columns: by size, and by share of what is left.

    The first is Horn's count. A strong general factor leaves the later components too little
    variance to pass it, and the second count allows for that.
    """
    most = min(settings.MOST_SCALES, len(columns) // 2, columns.shape[1] - 2)
    tables = (rng.permuted(columns, axis=1) for _ in range(affordable_repeats(columns)))
    sizes = np.array([eigenvalues_of(columns), *map(eigenvalues_of, tables)])
    left = sizes[:, ::-1].cumsum(axis=1)[:, ::-1]

    def count(figures: Floats) -> int:
        own, shuffled = figures[0, :most], figures[1:, :most]
        is_above = own > shuffled.mean(axis=0) + settings.CLEAR * shuffled.std(axis=0)
        return int(is_above.cumprod().sum())

    horns = count(sizes)
    return horns, max(horns, count(sizes / (left + 1e-6)))


def _is_sound(columns: Floats, key: Floats, takes_pairs: bool) -> bool:
    sizes, alphas = abs(key).sum(axis=0), alphas_of(columns, key).clip(0)
    sums = normalised(key.T @ columns)
    correlations = sums @ sums.T - np.eye(len(sums))
    if (abs(correlations) > settings.DISTINCT * np.sqrt(np.outer(alphas, alphas))).any():
        return False
    # Two columns are no scale of their own if they would make another more reliable.
    for pair in np.flatnonzero(sizes == 2):
        joined = key + key[:, [pair]] * np.sign(correlations[pair])
        if np.delete(alphas_of(columns, joined) > alphas.clip(alphas[pair]), pair).any():
            return False
    # Beyond Horn's count, a pair is more often two like questions than a trait.
    return bool(sizes.min() >= (2 if takes_pairs else 3))


def affordable_repeats(columns: Floats) -> int:
    count = settings.MULTIPLICATIONS / (columns.size * min(columns.shape))
    return int(np.clip(count, settings.FEWEST_REPEATS, settings.MOST_REPEATS))
