"""Measures of censored times that need no model: Harrell's pairs, and Kaplan and Meier's curve."""

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints


def pairs_of(times: Floats, events: Bools, risks: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each row, the weight of its misordered partners, and that of all who can be compared.

    Two rows can be compared if one is known to have had its event first. Equal risks count half.
    """
    keys = 2 * np.unique(times, return_inverse=True)[1] + ~events
    ranks = np.unique(risks, return_inverse=True)[1]
    misordered, compared = np.zeros((2, len(times)))
    # As the earlier of a pair, and as the later.
    for side, takes_part, partners in ((1, events, weights), (-1, True, weights * events)):
        order, risk = (n if side > 0 else n.max() - n for n in (keys, ranks))
        count = partners.sum() - np.cumsum(np.bincount(order, partners))[order]
        right, wrong = (_later_and_lower(order, n, partners) for n in (risk, risk.max() - risk))
        misordered += takes_part * (count + wrong - right) / 2
        compared += takes_part * count
    return misordered, compared


def concordance(times: Floats, events: Bools, risks: Floats, weights: Floats) -> float:
    """Harrell's C, or NaN if no pair can be compared."""
    misordered, compared = (part @ weights for part in pairs_of(times, events, risks, weights))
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


def kaplan_meier(times: Floats, events: Bools, weights: Floats, at: Floats | float) -> Floats:
    """The share that is free of the event just after each of the times `at`."""
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
    curve = np.cumprod(np.maximum(1 - np.bincount(places, weights * events) / at_risk, 0))
    return np.append(1.0, curve)[np.searchsorted(distinct, at, side="right")]
