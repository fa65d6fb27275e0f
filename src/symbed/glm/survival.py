"""Measures of censored times that need no model: Harrell's pairs, and Kaplan and Meier's curve.

With `entries`, a row is at risk only after its entry.
"""

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints


def _without_early_time(
    times: Floats, events: Bools, weights: Floats, entries: Floats
) -> tuple[Floats, Bools, Floats]:
    """Each row is followed by a copy of negative weight, which is censored at its entry."""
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
        times, events, weights = _without_early_time(times, events, weights, entries)
        wrong, pairs = np.reshape(pairs_of(times, events, np.tile(risks, 2), weights), (2, 2, -1))
        return wrong[0] - wrong[1], pairs[0] - pairs[1]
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
        times, events, weights = _without_early_time(times, events, weights, entries)
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
    failed = np.bincount(places, weights * events).astype(np.float64)
    has_event = failed > 0
    return distinct[has_event], failed[has_event], at_risk[has_event].astype(np.float64)
