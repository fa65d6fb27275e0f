"""Finds codes for "no answer" among the answers to items, such as 9 or -99 beside 1 to 5.

Arrays of items are items by rows, with NaN in the empty cells.
"""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from symbed.errors import count_text, listing
from symbed.formula.operators import Bools, Floats
from symbed.maps.components import unit_length
from symbed.methods.scales.keying import MOST_PAIRED, critical_correlation
from symbed.model.columns import CellFormat
from symbed.tables.cautions import caution
from symbed.tables.description import numeric_column
from symbed.tables.training import Training
from symbed.terms.codes import CODES

# Beside a few answers, a single digit is a customary code too.
_DIGIT_CODES = (7, 8, 9)
_CODES = {*_DIGIT_CODES, *CODES}
# An item has at most this many values: answers from 0 to 10, and a few codes.
_MOST_VALUES = 15
# A value in fewer cells than this may be a slip, and says nothing of the questionnaire.
_FEWEST_CODES = 3
# A highest answer that is rarer than this count, or this share, ends a tail, where gaps are usual.
_TAIL_COUNT, _TAIL_SHARE = 15, 0.05
# A range that this share of the items have, a clear majority, is the questionnaire's. A value
# outside it is a code if it is this rare, and otherwise shows that its item has another range.
_MAJORITY, _RARE = 0.6, 0.15
# A code next to the answers fills at most this share of the cells, as most people answer.
_MOST_CODED = 0.25
# On related items, its rows are this many standard errors less extreme than those of an answer
# inside it, and at most this share as extreme. Both are strict, as a false code deletes answers.
_CODE_Z, _CODE_RATIO = 4.0, 0.4


def without_codes(training: Training) -> Training:
    """Make each code an empty cell, here and, by its column's format, in new rows."""
    items = {}
    for index in np.flatnonzero(training.positions >= 0):
        is_empty = training.gaps.get(training.names[training.positions[index]], False)
        cells = np.where(is_empty, np.nan, training.values[:, index])
        present = cells[~np.isnan(cells)]
        if not (present % 1).any() and 1 < len(np.unique(present)) <= _MOST_VALUES:
            items[index] = cells
    if len(items) < 2:
        return training
    given = np.array(list(items.values()))
    answers = np.where(_beyond_a_gap(given), np.nan, given)
    answers[_outside_shared_range(answers)] = np.nan
    while len(answers) <= MOST_PAIRED and (is_false_end := _false_ends(answers)).any():
        answers[is_false_end] = np.nan
    is_code = np.isnan(answers) & ~np.isnan(given)
    if not is_code.any():
        return training

    values, columns, gaps = training.values.copy(), list(training.columns), dict(training.gaps)
    codes, names, ranges = np.unique(given[is_code]), [], _ranges(answers)
    # New rows may have a code in an item of the same range that has none here.
    coded_ranges = {ranges[item] for item in np.flatnonzero(is_code.any(axis=1))}
    for index, cells, n_codes, (low, high) in zip(
        items, answers, is_code.sum(axis=1).tolist(), ranges, strict=True
    ):
        if (low, high) not in coded_ranges:
            continue
        old = columns[position := training.positions[index]]
        missing = CellFormat(tuple(f"{code:g}" for code in codes if not low <= code <= high))
        new = numeric_column(old.name, cells, old.format.merge(missing))
        columns[position] = replace(new, n_missing=old.n_missing + n_codes)
        values[:, index] = np.nan_to_num(cells, nan=new.fill)
        if n_codes:
            names.append(old.name)
            gaps[old.name] = np.isnan(cells)
    listed_codes = " or ".join(f"{code:g}" for code in codes)
    caution(
        f"{listed_codes} in {count_text(int(is_code.sum()), 'cell')} "
        f"of {listing(names)} looks like a code for no answer, so it counts as missing."
    )
    return replace(training, columns=tuple(columns), values=values, gaps=gaps)


def _ranges(items: Floats) -> list[tuple[float, float]]:
    return list(zip(np.nanmin(items, axis=1), np.nanmax(items, axis=1), strict=True))


def _beyond_a_gap(items: Floats) -> Bools:
    """Customary codes that a gap parts from the answers, in two items or more."""
    # For each code: an item that has it, its count there, and the evidence that it is no tail.
    sightings: dict[float, list[tuple[int, int, float]]] = defaultdict(list)
    for item, cells in enumerate(items):
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        runs = np.append(0, np.diff(values) > 1).cumsum()
        is_answer = runs == np.bincount(runs, counts).argmax()
        if is_answer.sum() > 1 and _CODES.issuperset(values[~is_answer].tolist()):
            for code, count in zip(values[~is_answer], counts[~is_answer], strict=True):
                # A tail that halves at each step seldom jumps far, or from a common value.
                jump = min(abs(code - values[is_answer][-1]), 10)
                sightings[code].append((item, count, counts[is_answer][-1] * 2 ** (jump - 2)))
    is_code, least_evidence = np.zeros(items.shape, bool), _TAIL_SHARE * items.shape[1]
    for code, seen in sightings.items():
        holders, counts, evidence = map(np.array, zip(*seen, strict=True))
        is_tail = code in _DIGIT_CODES and np.median(evidence) < max(_TAIL_COUNT, least_evidence)
        if counts.sum() >= _FEWEST_CODES and len(holders) > 1 and not is_tail:
            is_code[holders] |= items[holders] == code
    return is_code


def _outside_shared_range(items: Floats) -> Bools:
    """A rare code in a few items, which without it have the range that most of the items have."""
    (low, high), count = Counter(_ranges(items)).most_common(1)[0]
    is_code = np.zeros(items.shape, bool)
    if count < max(3, len(items) * _MAJORITY):
        return is_code
    for item, cells in enumerate(items):
        is_outside = (cells < low) | (cells > high)
        has_that_range = low in cells and high in cells and high + 1 not in cells
        is_customary = set(cells[is_outside].tolist()) <= _CODES | {0}
        if has_that_range and is_customary and is_outside.mean() <= _RARE:
            is_code[item] = is_outside
    return is_code


def _false_ends(items: Floats) -> Bools:
    """Codes next to the answers, such as 0 beside 1 to 5.

    Those who give an extreme answer are extreme on related items too. Those who give none are not.
    """
    columns = unit_length(np.where(np.isnan(items), np.nanmean(items, axis=1)[:, None], items))
    correlations = columns @ columns.T
    np.fill_diagonal(correlations, 0)
    correlations[abs(correlations) <= critical_correlation(*items.shape)] = 0
    predictions = unit_length(correlations @ columns) * np.sqrt(items.shape[1])
    # An end is judged against three answers inside it.
    is_long = np.array([len(np.unique(cells[~np.isnan(cells)])) > 3 for cells in items])
    is_code = np.zeros(items.shape, bool)
    # The lowest values are tested as the highest of the reversed items.
    for answers, predicted in ((items, predictions), (-items, -predictions)):
        highs = np.nanmax(answers, axis=1)
        for end in np.unique(highs[is_long]):
            has_end = is_long & (highs == end)
            is_related = has_end & correlations.any(axis=1)
            if is_related.sum() > 1 and _is_false(end, answers[is_related], predicted[is_related]):
                is_code[has_end] |= answers[has_end] == end
    return is_code


def _is_false(end: float, answers: Floats, predicted: Floats) -> bool:
    """`predicted` is what the other items say of each answer, in standard deviations."""
    at_end = predicted[answers == end]
    if len(at_end) > _MOST_CODED * answers.size:
        return False
    for value in np.unique(answers[answers < end])[-3:]:
        inside = predicted[answers == value]
        standard_error = np.sqrt(1 / len(at_end) + 1 / len(inside))
        is_significant = inside.mean() - at_end.mean() > _CODE_Z * standard_error
        if is_significant and at_end.mean() < _CODE_RATIO * inside.mean():
            return True
    return False
