"""Measures of censored times that need no model: Harrell's pairs, and Kaplan and Meier's curve.

With `entries`, a row is at risk only after its entry.
"""

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints


def _with_entries(
    times: Floats, events: Bools, weights: Floats, entries: Floats
) -> tuple[Floats, Bools, Floats]:
    """Adds a copy of each row, censored at its entry, whose negative weight cancels it before."""
    return (
        np.append(times, entries),
        np.append(events, events & False),
        np.append(weights, -weights),
    )


def pairs_of(
    times: Floats, events: Bools, risks: Floats, weights: Floats, entries: Floats | None = None
) -> tuple[Floats, Floats]:
    """For each row, the weight of its misordered partners, and that of all who can be compared.

    Two rows can be compared if one is known to have had its event first. Equal risks count half.
    """
    if entries is not None:
        times, events, weights = _with_entries(times, events, weights, entries)
        wrong, pairs = np.reshape(pairs_of(times, events, np.tile(risks, 2), weights), (2, 2, -1))
        return wrong[0] - wrong[1], pairs[0] - pairs[1]
    keys = 2 * np.unique(times, return_inverse=True)[1] + ~events
    ranks = np.unique(risks, return_inverse=True)[1]
    misordered, compared = np.zeros((2, len(times)))
    # Each row counts as the earlier of a pair and, with both orders reversed, as the later.
    as_earlier = keys, ranks, events, weights
    as_later = keys.max() - keys, ranks.max() - ranks, np.ones_like(events), weights * events
    for order, risk, takes_part, partners in (as_earlier, as_later):
        count = partners.sum() - np.cumsum(np.bincount(order, partners))[order]
        right = _later_and_lower(order, risk, partners)
        wrong = _later_and_lower(order, risk.max() - risk, partners)
        misordered += takes_part * (count + wrong - right) / 2
        compared += takes_part * count
    return misordered, compared


def concordance(
    times: Floats, events: Bools, risks: Floats, weights: Floats, entries: Floats | None = None
) -> float:
    """Harrell's C, or NaN if no pair can be compared."""
    misordered, compared = np.array(pairs_of(times, events, risks, weights, entries)) @ weights
    return float(1 - misordered / compared) if compared > 1e-9 * weights.max() ** 2 else np.nan


def _later_and_lower(keys: Ints, ranks: Ints, weights: Floats) -> Floats:
    """For each row, the weight of those with a higher key and a lower rank, one bit at a time."""
    order, totals = np.lexsort((-ranks, -keys)), np.zeros(len(keys))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        # Here the rows are in runs that agree in all the higher bits.
        prefixes, is_high = np.divmod(ranks[order] >> bit, 2)
        lows = np.append(0, np.cumsum(weights[order] * (1 - is_high)))
        totals[order] += is_high * (lows[:-1] - lows[np.searchsorted(prefixes, prefixes)])
        order = order[np.argsort(ranks[order] >> bit, kind="stable")]
    return totals


def kaplan_meier(
    times: Floats,
    events: Bools,
    weights: Floats,
    when: Floats | float,
    entries: Floats | None = None,
) -> Floats:
    """The share that is free of the event just after each of the times `when`."""
    distinct, failed, at_risk = _life_table(times, events, weights, entries)
    curve = np.cumprod(np.maximum(1 - failed / at_risk, 0))
    return np.append(1.0, curve)[np.searchsorted(distinct, when, side="right")]


def greenwood_error(
    times: Floats, events: Bools, weights: Floats, when: float, entries: Floats | None = None
) -> float:
    """The standard error of `kaplan_meier`, with weights scaled to Kish's effective size."""
    weights = weights * (weights.sum() / (weights @ weights))
    distinct, failed, at_risk = _life_table(times, events, weights, entries)
    variances = failed / (at_risk * np.maximum(at_risk - failed, 1e-9))
    survival = kaplan_meier(times, events, weights, when, entries)
    return float(survival * np.sqrt(variances[distinct <= when].sum()))


def _life_table(
    times: Floats, events: Bools, weights: Floats, entries: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """The times of events, and at each the weight that failed and that was at risk."""
    if entries is not None:
        times, events, weights = _with_entries(times, events, weights, entries)
    distinct, indices = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(indices, weights)[::-1])[::-1]
    failed = np.bincount(indices, weights * events).astype(np.float64)
    has_event = failed > 0
    return distinct[has_event], failed[has_event], at_risk[has_event].astype(np.float64)
