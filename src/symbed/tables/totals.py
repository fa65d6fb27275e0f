"""Notes for a table that looks like a composition, though the user has not said that it is one."""

import numpy as np
from scipy.stats import rankdata

from symbed.errors import listing, notes
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.tables.ordering import sequences
from symbed.tables.sampling import evenly_spaced
from symbed.tables.training import Training

# Two parts are just one ratio, a few rows can add up by chance, and a sample is enough for a note.
_FEWEST_PARTS, _FEWEST_ROWS, _MOST_ROWS = 3, 10, 1000
# Among up to this many columns, some that add up are found even beside others that do not.
_MOST_SEARCHED = 200
# A total is constant if it varies by less than this share of what unrelated columns would give it.
_CONSTANT = 0.1
# An axis is the total if their ranks are this correlated, and this share of the columns grow about
# in proportion to it.
_LEAST_CORRELATION, _IN_PROPORTION = 0.9, 0.8
# Answers on a scale go no higher. Their total is a score, and no accident of sampling.
_HIGHEST_ANSWER = 10


def note_constant_total(training: Training) -> None:
    """Tells the user if some columns have the same total in every row."""
    places, rows = _possible_parts(training)
    if not len(places):
        return
    options = [np.ones(len(places), bool)]
    if len(places) <= min(_MOST_SEARCHED, len(rows) // 2):
        # When a constant is regressed on the columns, the parts get equal coefficients.
        sizes = rows.max(axis=0)
        coefficients = np.linalg.lstsq(rows / sizes, np.ones(len(rows)))[0] / sizes
        leading = coefficients[(coefficients * rows.std(axis=0)).argmax()]
        options.insert(0, np.abs(coefficients / leading - 1) < 0.5)
    for is_part in options:
        parts = rows[:, is_part]
        totals, spread = parts.sum(axis=1), np.sqrt(parts.var(axis=0).sum())
        if is_part.sum() >= _FEWEST_PARTS and totals.std() < _CONSTANT * spread:
            names = _names(training, places[is_part])
            total = to_digits(totals.mean(), 3)
            notes.info(
                "%s add up to %g in every row. %s", listing(names), total, _advice(training, names)
            )
            return


def note_axis_of_totals(training: Training, axis: Tree) -> None:
    """Tells the user if the first axis mostly shows each row's total, such as a library size."""
    places, rows = _possible_parts(training)
    if not len(places) or np.ptp(totals := rows.sum(axis=1)) <= 1e-9 * totals.max():
        return
    if rows.max() <= _HIGHEST_ANSWER and not (rows % 0.5).any():
        return
    values, centred = training.reader(_sampled_rows(training))(axis), totals - totals.mean()
    elasticities = centred @ rows / (centred @ centred) * totals.mean() / rows.mean(axis=0)
    if (
        np.ptp(values) > 0
        and abs(np.corrcoef(rankdata(values), rankdata(totals))[0, 1]) > _LEAST_CORRELATION
        and np.mean(np.abs(elasticities - 1) < 0.5) >= _IN_PROPORTION
        # A spectrum is better read by its windows.
        and not sequences(training, training.values[_sampled_rows(training)])
    ):
        advice = _advice(training, _names(training, places))
        notes.info("z1 is little more than each row's total. %s", advice)


def _sampled_rows(training: Training) -> slice:
    return evenly_spaced(len(training.values), _MOST_ROWS)


def _possible_parts(training: Training) -> tuple[Ints, Floats]:
    """The inputs that could be parts, if there are enough, and some rows of them."""
    rows = training.values[_sampled_rows(training)]
    lows, highs = rows.min(axis=0), rows.max(axis=0)
    is_amount = (training.positions >= 0) & (lows >= 0) & (highs > np.maximum(lows, 1e-100))
    # The dummies of a category add up to 1, too.
    is_amount &= ((rows > lows) & (rows < highs)).any(axis=0)
    is_enough = is_amount.sum() >= _FEWEST_PARTS and len(rows) >= _FEWEST_ROWS
    places = np.flatnonzero(is_amount & (is_enough and not training.part_names))
    return places, rows[:, places]


def _names(training: Training, places: Ints) -> list[str]:
    return [training.names[position] for position in training.positions[places]]


def _advice(training: Training, names: list[str]) -> str:
    varying = {c.name for c in training.columns if c.kind == "number" and c.low < c.high}
    if varying <= set(names):
        return "If only the columns' ratios count, pass composition=True (--composition)."
    return "If only the parts' ratios count, list them in composition (--composition-of)."
