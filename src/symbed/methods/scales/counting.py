"""How many scales a table supports."""

import numpy as np

from symbed.formula.operators import Bools, Floats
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
    if _differ_only_in_difficulty(columns, key):
        return False
    # Two columns are no scale of their own if they would make another more reliable.
    for pair in np.flatnonzero(sizes == 2):
        joined = key + key[:, [pair]] * np.sign(correlations[pair])
        if np.delete(alphas_of(columns, joined) > alphas.clip(alphas[pair]), pair).any():
            return False
    # Beyond Horn's count, a pair is more often two like questions than a trait.
    return bool(sizes.min() >= (2 if takes_pairs else 3))


def _differ_only_in_difficulty(columns: Floats, key: Floats) -> bool:
    """Whether two scales of right-or-wrong items measure one thing.

    An easy item and a hard one cannot have a high Pearson correlation, but their tetrachoric one is
    free of that. This is Henseler's heterotrait-monotrait ratio, of those.
    """
    key, columns = key[is_member := key.any(axis=1)], columns[is_member]
    is_high = columns == columns.max(axis=1, keepdims=True)
    is_binary = (is_high | (columns == columns.min(axis=1, keepdims=True))).all(axis=1)
    key = key[is_binary][:, ~key[~is_binary].any(axis=0) & (abs(key).sum(axis=0) > 1)]
    if key.shape[1] < 2 or len(key) > settings.MOST_ITEMS:
        return False
    is_pair = 1 - np.eye(len(key))
    means = key.T @ (_tetrachoric(is_high[is_binary]) * is_pair) @ key
    means /= abs(key).T @ is_pair @ abs(key)
    within = means.diagonal().clip(0)
    return bool(
        (abs(np.triu(means, 1)) > settings.DISTINCT * np.sqrt(np.outer(within, within))).any()
    )


def _tetrachoric(items: Bools) -> Floats:
    """By Bonett and Price's approximation (2005)."""
    yes, no = 1.0 * items, 1.0 - items
    odds = (yes @ yes.T + 0.5) * (no @ no.T + 0.5) / ((yes @ no.T + 0.5) * (no @ yes.T + 0.5))
    shares = (yes.sum(axis=1) + 1) / (items.shape[1] + 2)
    skews = np.maximum.outer(abs(shares - 0.5), abs(shares - 0.5))
    powers = (1 - abs(shares[:, None] - shares) / 5 - skews**2) / 2
    return np.asarray(np.cos(np.pi / (1 + odds**powers)))


def affordable_repeats(columns: Floats) -> int:
    count = settings.MULTIPLICATIONS / (columns.size * min(columns.shape))
    return int(np.clip(count, settings.FEWEST_REPEATS, settings.MOST_REPEATS))
