"""Finds codes for "no answer" among the answers to items, such as 9 or -99 beside 1 to 5."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbed.errors import counted, listing
from symbed.formula.operators import Bools, Floats, Ints
from symbed.maps.components import normalised
from symbed.methods.scales import settings
from symbed.methods.scales.keying import chance_correlation
from symbed.model.columns import CellFormat
from symbed.tables.cautions import caution
from symbed.tables.training import Training, numeric_column
from symbed.terms.codes import CODES

# Beside a few answers, a single digit can be a code too.
_NEAR = (7, 8, 9)
_CODES = {*_NEAR, *CODES}


def without_codes(training: Training) -> Training:
    """With each code as an empty cell, here and, by its column's format, in new rows."""
    places, items = [], []
    for place in np.flatnonzero(training.positions >= 0):
        name, values = training.names[training.positions[place]], training.values[:, place]
        values = np.where(training.gaps.get(name, False), np.nan, values)
        present = values[~np.isnan(values)]
        if not (present % 1).any() and 1 < len(np.unique(present)) <= settings.MOST_VALUES:
            places.append(place)
            items.append(values)
    if len(items) < 2:
        return training
    given = np.array(items)
    answers = np.where(_detached(given), np.nan, given)
    answers[_outside_shared_range(answers)] = np.nan
    while len(items) <= settings.MOST_ITEMS and (is_code := _false_ends(answers)).any():
        answers[is_code] = np.nan
    if not (is_code := np.isnan(answers) & ~np.isnan(given)).any():
        return training

    values, columns, gaps = training.values.copy(), list(training.columns), dict(training.gaps)
    codes, names = np.unique(given[is_code]), []
    ranges = np.column_stack([np.nanmin(answers, axis=1), np.nanmax(answers, axis=1)])
    coded_ranges = set(map(tuple, ranges[is_code.any(axis=1)]))
    # New rows may have a code in an item of the same range that has none here.
    for item in (item for item, ends in enumerate(ranges) if tuple(ends) in coded_ranges):
        position, (low, high) = training.positions[places[item]], ranges[item]
        name, form = training.names[position], columns[position].format
        missing = tuple(f"{code:g}" for code in codes if not low <= code <= high)
        column = numeric_column(name, answers[item], form.updated(CellFormat(missing)))
        n_missing = columns[position].n_missing + int(is_code[item].sum())
        columns[position] = replace(column, n_missing=n_missing)
        values[:, places[item]] = np.nan_to_num(answers[item], nan=column.fill)
        if is_code[item].any():
            names.append(name)
            gaps[name] = np.isnan(answers[item])
    caution(
        f"{' or '.join(f'{code:g}' for code in codes)} in {counted(int(is_code.sum()), 'cell')} of "
        f"{listing(names)} looks like a code for no answer, so it counts as missing."
    )
    return replace(training, columns=tuple(columns), values=values, gaps=gaps)


def _outside_shared_range(items: Floats) -> Bools:
    """A rare code in a few items, which without it have the range that most of the items have."""
    ranges = Counter(zip(np.nanmin(items, axis=1), np.nanmax(items, axis=1), strict=True))
    (low, high), count = ranges.most_common(1)[0]
    is_code = np.zeros(items.shape, bool)
    if count < max(3, len(items) * settings.SHARING):
        return is_code
    for cells, found in zip(items, is_code, strict=True):
        is_outside = (cells < low) | (cells > high)
        codes = set(cells[is_outside].tolist())
        is_rare = is_outside.mean() <= settings.RARE_CODE
        if (
            is_rare
            and low in cells
            and high in cells
            and high + 1 not in cells
            and codes <= _CODES | {0}
        ):
            found[:] = is_outside
    return is_code


def _detached(items: Floats) -> Bools:
    """Customary codes beyond a gap in the answers. The thin tail of a count has gaps too."""
    found: dict[float, list[tuple[int, int, float]]] = defaultdict(list)
    for item, cells in enumerate(items):
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        runs = np.append(0, np.diff(values) > 1).cumsum()
        is_answer = runs == np.bincount(runs, counts).argmax()
        if is_answer.sum() > 1 and _CODES.issuperset(values[~is_answer].tolist()):
            for code, count in zip(values[~is_answer], counts[~is_answer], strict=True):
                # A tail that halves at each step seldom jumps far, or from a common value.
                jump = min(abs(code - values[is_answer][-1]), 10)
                found[code].append((item, count, counts[is_answer][-1] * 2 ** (jump - 2)))
    is_code = np.zeros(items.shape, bool)
    for code, holders in found.items():
        places, counts, tops = map(np.array, zip(*holders, strict=True))
        is_tail = code in _NEAR and np.median(tops) < max(
            settings.FEWEST_AT_TOP, settings.THIN * items.shape[1]
        )
        if counts.sum() >= settings.FEWEST_CODES and len(places) > 1 and not is_tail:
            is_code[places] |= items[places] == code
    return is_code


def _false_ends(items: Floats) -> Bools:
    """Codes next to the answers, such as 0 beside 1 to 5.

    Those who give an extreme answer are extreme on related items too. Those who give none are not.
    """
    filled = np.where(np.isnan(items), np.nanmean(items, axis=1, keepdims=True), items)
    columns = normalised(filled)
    correlations = columns @ columns.T
    np.fill_diagonal(correlations, 0)
    correlations *= abs(correlations) > chance_correlation(*items.shape)
    expected = normalised(correlations @ columns) * np.sqrt(items.shape[1])
    is_code = np.zeros(items.shape, bool)
    for side in (1, -1):
        for places, end in _by_end(side * items):
            related = places[correlations[places].any(axis=1)]
            if len(related) > 1 and _is_false_end(
                side * items[related], side * expected[related], end
            ):
                is_code[places] |= side * items[places] == end
    return is_code


def _by_end(items: Floats) -> Iterator[tuple[Ints, float]]:
    """The items that have each highest value, and three or more values below it."""
    highs = np.nanmax(items, axis=1)
    is_long = np.array([len(np.unique(cells[~np.isnan(cells)])) > 3 for cells in items])
    for end in np.unique(highs[is_long]):
        yield np.flatnonzero(is_long & (highs == end)), end


def _is_false_end(answers: Floats, expected: Floats, end: float) -> bool:
    """`expected` is what the other items say of each answer, in standard deviations."""
    at_end = expected[answers == end]
    if len(at_end) > settings.MOST_CODED * answers.size:
        return False
    for value in np.unique(answers[answers < end])[-3:]:
        inside = expected[answers == value]
        standard_error = np.sqrt(1 / len(at_end) + 1 / len(inside))
        is_clear = inside.mean() - at_end.mean() > settings.CODE_CLEAR * standard_error
        if is_clear and at_end.mean() < settings.CODE_SHARE * inside.mean():
            return True
    return False
