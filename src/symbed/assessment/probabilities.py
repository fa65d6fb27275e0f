"""Scores for classes, with an eye on the rarest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.formula.operators import Bools, Floats, Ints
from symbed.glm.survival import pairs_of
from symbed.model.outputs import Label
from symbed.outcomes.measures import ACCURACY, AUC, BRIER, PRECISION, RECALL, Loss

# A class is rare under this part of an even share: 20% of two classes, or 8% of five.
_RARE = 0.4
# Among many classes, one with fewer rows is too small to speak of.
_FEWEST = 5
# Finer towards the ends, where a rare class has all its rows.
_EDGES = (0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)
_FEWEST_IN_BIN = 10


class Focus(NamedTuple):
    """The class that the scores speak of."""

    label: Label
    share: float
    is_rare: bool
    is_one_of_two: bool


def focus_of(classes: tuple[Label, ...], target: Any, weights: Floats) -> Focus:
    """A rare class if there is one. Else the second of two, or the smallest of more."""
    codes = pd.Index(classes).get_indexer(target.to_numpy())
    counts, is_pair = np.bincount(codes[codes >= 0], minlength=len(classes)), len(classes) == 2
    shares = np.bincount(codes[codes >= 0], weights[codes >= 0], len(classes)) / weights.sum()
    place = int(np.where(is_pair | (counts >= _FEWEST), shares, np.inf).argmin())
    is_rare = bool(shares[place] < _RARE / len(classes))
    place = 1 if is_pair and not is_rare else place
    return Focus(classes[place], shares[place], is_rare, is_pair)


def class_losses(
    probabilities: Floats,
    codes: Ints,
    classes: tuple[Label, ...],
    focus: Focus,
    is_focus: Bools,
    weights: Floats,
) -> Iterator[tuple[str, Loss]]:
    """`codes` are the rows' places in `classes`, or -1 for a class that training lacked."""
    truth, ones = codes[:, None] == np.arange(len(classes)), np.ones(len(codes))
    yield ACCURACY, (1.0 * (probabilities.argmax(axis=1) != codes), ones)
    squares = ((probabilities - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
    # Two classes have the same error, which by custom counts once.
    yield BRIER, (squares / 2 if focus.is_one_of_two else squares, ones)
    if focus.is_rare or focus.is_one_of_two:
        yield (
            AUC,
            misorderings(
                np.where(is_focus, 0.0, 1.0),
                is_focus,
                probability_of(focus, probabilities, classes),
                weights,
            ),
        )
    if focus.is_rare:
        is_flagged = np.array([label == focus.label for label in classes])[
            probabilities.argmax(axis=1)
        ]
        yield RECALL, (ones * (is_focus & ~is_flagged), ones * is_focus)
        yield PRECISION, (ones * (is_flagged & ~is_focus), ones * is_flagged)


def probability_of(focus: Focus, probabilities: Floats, classes: tuple[Label, ...]) -> Floats:
    return probabilities[:, [label == focus.label for label in classes]].sum(axis=1)


def misorderings(
    times: Floats, events: Bools, risks: Floats, weights: Floats, entries: Floats | None = None
) -> Loss:
    """1 less the concordance or AUC, spread over the rows so that its standard error is DeLong's.

    Rows are compared within a fold only, as each fold's model has its own intercept.
    """
    wrong, compared = np.array(pairs_of(times, events, risks, weights, entries)) / weights.sum()
    compared[compared < 1e-12] = 0
    return 2 * wrong - compared * (wrong @ weights) / (compared @ weights or 1), compared


def calibration_of(
    probabilities: Floats, is_focus: Bools, weights: Floats, label: Label
) -> pd.DataFrame:
    """A bin with too few rows is joined to the next."""
    bins = np.digitize(probabilities, _EDGES)
    merged, current, held = [], 0, 0
    for count in np.bincount(bins):
        merged.append(current)
        held += count
        current, held = (current + 1, 0) if held >= _FEWEST_IN_BIN else (current, held)
    bins = np.minimum(merged, max(0, current - 1))[bins]
    rows = (
        pd.DataFrame({"chance": probabilities, "observed": is_focus, "count": 1.0})
        .mul(weights, axis=0)
        .groupby(bins)
    )
    sums = rows.sum()
    frame = sums.div(sums["count"], axis=0).assign(count=rows.size()).reset_index(drop=True)
    # As if the probabilities were right, so that a bin without a case has an error too.
    variances = pd.Series(weights**2 * probabilities * (1 - probabilities)).groupby(bins).sum()
    frame["error"] = (variances**0.5 / sums["count"]).to_numpy()
    frame["weight"] = sums["count"].to_numpy()
    frame.attrs["label"] = label
    return frame
