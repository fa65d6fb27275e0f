"""How many scales a table supports: parallel analysis, and then tests of discriminant validity."""

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.maps.components import eigenvalues_of, loadings_of, unit_length
from symbed.methods.scales.keying import MOST_PAIRED, alphas_of, find_key

# "auto" gives no more scales than a person would read.
_MOST_SCALES = 30
# Shuffled tables, and random halves of the rows. A large table gets fewer of each, within this
# many multiplications, as its figures vary less.
_MOST_REPEATS, _FEWEST_REPEATS, _MULTIPLICATIONS = 20, 5, 4e9
# A component must be this many standard deviations above the shuffled ones, which noise seldom is.
_LEAST_Z = 3.0
# Scales with a higher disattenuated correlation measure one thing, by Kline's customary cut-off.
_MOST_CORRELATION = 0.85


def supported_key(columns: Floats, critical: float, rng: np.random.Generator) -> Floats:
    """The key with the most scales that are sound. It has none if the columns are unrelated."""
    horns_count, most = _parallel_analysis(columns, rng)
    loadings = loadings_of(columns, max(most, 1))
    for count in range(most, 0, -1):
        key = find_key(columns, loadings[:, :count], critical)
        # Beyond Horn's count, a pair is more often two like questions than a trait.
        fewest_members = 2 if count <= horns_count else 3
        if abs(key).sum(axis=0).min() >= fewest_members and _are_distinct(columns, key):
            return key
    return np.zeros((len(columns), 0))


def affordable_repeats(columns: Floats) -> int:
    count = _MULTIPLICATIONS / (columns.size * min(columns.shape))
    return int(np.clip(count, _FEWEST_REPEATS, _MOST_REPEATS))


def _parallel_analysis(columns: Floats, rng: np.random.Generator) -> tuple[int, int]:
    """How many components beat those of shuffled columns: by size, and by share of what is left.

    The first is Horn's count. A strong general factor leaves the later components too little
    variance to pass it, and the second count allows for that.
    """
    most = min(_MOST_SCALES, len(columns) // 2, columns.shape[1] - 2)
    tables = (rng.permuted(columns, axis=1) for _ in range(affordable_repeats(columns)))
    eigenvalues = np.array([eigenvalues_of(columns), *map(eigenvalues_of, tables)])
    remaining = eigenvalues[:, ::-1].cumsum(axis=1)[:, ::-1]

    def count_leading(statistics: Floats) -> int:
        observed, shuffled = statistics[0, :most], statistics[1:, :most]
        is_above = observed > shuffled.mean(axis=0) + _LEAST_Z * shuffled.std(axis=0)
        return int(is_above.cumprod().sum())

    horns_count = count_leading(eigenvalues)
    return horns_count, max(horns_count, count_leading(eigenvalues / (remaining + 1e-6)))


def _are_distinct(columns: Floats, key: Floats) -> bool:
    """Whether each scale measures something of its own."""
    alphas, sum_scores = alphas_of(columns, key).clip(0), unit_length(key.T @ columns)
    correlations = sum_scores @ sum_scores.T - np.eye(len(alphas))
    if _any_measure_one_thing(correlations, alphas) or _differ_only_in_difficulty(columns, key):
        return False
    # Two columns are no scale of their own if they would make another more reliable.
    for pair in np.flatnonzero(abs(key).sum(axis=0) == 2):
        joined = key + key[:, [pair]] * np.sign(correlations[pair])
        is_better = alphas_of(columns, joined) > np.maximum(alphas, alphas[pair])
        if np.delete(is_better, pair).any():
            return False
    return True


def _any_measure_one_thing(correlations: Floats, reliabilities: Floats) -> bool:
    """Whether two scales are too highly correlated, after Spearman's correction for attenuation."""
    limits = _MOST_CORRELATION * np.sqrt(np.outer(reliabilities, reliabilities))
    return bool((abs(correlations) > limits).any())


def _differ_only_in_difficulty(columns: Floats, key: Floats) -> bool:
    """Whether two scales of right-or-wrong items measure one thing.

    An easy item and a hard one cannot have a high Pearson correlation, but their tetrachoric one is
    free of that. This is Henseler's heterotrait-monotrait ratio, of those.
    """
    is_member = key.any(axis=1)
    key, columns = key[is_member], columns[is_member]
    is_high = columns == columns.max(axis=1, keepdims=True)
    is_binary = (is_high | (columns == columns.min(axis=1, keepdims=True))).all(axis=1)
    is_binary_scale = ~key[~is_binary].any(axis=0) & (abs(key).sum(axis=0) > 1)
    key = key[is_binary][:, is_binary_scale]
    if key.shape[1] < 2 or len(key) > MOST_PAIRED:
        return False
    off_diagonal = 1 - np.eye(len(key))
    means = key.T @ (_tetrachoric(is_high[is_binary]) * off_diagonal) @ key
    means /= abs(key).T @ off_diagonal @ abs(key)
    return _any_measure_one_thing(np.triu(means, 1), means.diagonal().clip(0))


def _tetrachoric(items: Bools) -> Floats:
    """The tetrachoric correlations, by Bonett and Price's approximation (2005)."""
    yes, no = 1.0 * items, 1.0 - items
    concordant = (yes @ yes.T + 0.5) * (no @ no.T + 0.5)
    odds_ratios = concordant / ((yes @ no.T + 0.5) * (no @ yes.T + 0.5))
    shares = (yes.sum(axis=1) + 1) / (items.shape[1] + 2)
    skews = np.maximum.outer(abs(shares - 0.5), abs(shares - 0.5))
    powers = (1 - abs(shares[:, None] - shares) / 5 - skews**2) / 2
    return np.asarray(np.cos(np.pi / (1 + odds_ratios**powers)))
