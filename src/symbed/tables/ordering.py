"""Finds stretches of columns that belong together, such as the wavelengths of a spectrum."""

import re

import numpy as np

from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Ints
from symbed.tables.training import Training

# A shorter stretch is read as easily column by column.
_SHORTEST_RUN = 5
# Neighbours whose standard deviations differ by a larger factor are probably in different units.
_LIKE_SCALE = 3.0
# Neighbours this correlated are points on a curve, whatever their names.
CURVE = 0.98
_NUMBERED = re.compile(r"(.*?)([0-9]+(?:\.[0-9]+)?)(\D*)")


def runs(training: Training, rows: Floats) -> list[Ints]:
    """Stretches of adjacent numeric columns in which neighbours have like scales."""
    spreads, places = standard_deviation(rows, 0) * (np.ptp(rows, axis=0) > 0), training.positions
    left, right = spreads[:-1], spreads[1:]
    alike = (left < _LIKE_SCALE * right) & (right < _LIKE_SCALE * left)
    joined = alike & (np.diff(places) == 1) & (places[:-1] >= 0)
    stretches = np.split(np.arange(len(places)), np.flatnonzero(~joined) + 1)
    return [run for run in stretches if len(run) >= _SHORTEST_RUN]


def smoothness(rows: Floats, run: Ints, lag: int = 1) -> float:
    """The median correlation of columns that are `lag` apart. At 1, a spectrum's is near 1."""
    standard = (rows[:, run] - rows[:, run].mean(axis=0)) / standard_deviation(rows[:, run], 0)
    return float(np.median((standard[:, lag:] * standard[:, :-lag]).mean(axis=0)))


def is_ordered(rows: Floats, run: Ints) -> bool:
    """Whether adjacent columns are clearly more alike than distant ones, as in a curve."""
    near, far = smoothness(rows, run), smoothness(rows, run, len(run) // 2)
    return len(run) >= 12 and 1 - near < 0.5 * min(1 - far, 1)


def sequences(training: Training, rows: Floats) -> list[Ints]:
    """The runs that really are a sequence: ordered, and either very smooth or numbered."""

    def is_numbered(run: Ints) -> bool:
        parts = [_NUMBERED.fullmatch(training.names[place]) for place in training.positions[run]]
        stems = {part and (part[1], part[3]) for part in parts}
        steps = np.diff([float(part[2]) for part in parts if part])
        return None not in stems and len(stems) == 1 and bool(all(steps > 0) or all(steps < 0))

    return [
        run
        for run in runs(training, rows)
        if is_ordered(rows, run) and (is_numbered(run) or smoothness(rows, run) > CURVE)
    ]
