"""Starting values for each `?` of a formula, from the role that it plays and from the data."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import COMPARISONS, Floats, Operator
from symbed.formula.tree import Column, Leaf, Statistic, Tree, call, fold, unknowns_of
from symbed.nonlinear.least_squares import linear_residuals

# Gives the values of a tree in some rows.
Reader = Callable[[Tree], Floats]
# A constant without units, such as an exponent, is usually near one of these.
_SMALL = np.array([0.3, 0.5, 1, 1.5, 2, 3, 5])
# One of these is within an eighth of a half turn of any phase.
_PHASES = np.linspace(-math.pi, math.pi, 8, endpoint=False)
# No curve of the catalogue has more peaks or waves than this.
_PEAKS = 3
# The periodogram stops at this many cycles over the range, which bounds its time and memory.
_MOST_CYCLES = 300
# The periodogram holds a wave at each frequency and row, which for these rows is about 100 MB.
_PERIODOGRAM_ROWS = 5000
_ROLES_IN_A_WAVE = {"rate": "frequency", "width": "period", "number": "phase"}
_KEEPS_UNITS = ("add", "sub", "neg", "mul", "quotient", "pow", "max", "min")


class Role(NamedTuple):
    # "location" in `x - ?`, "offset" in `x + ?`, "width" in `x/?`, "rate" in `?*x`, "numerator" in
    # `?/x`; "frequency", "period" or "phase" inside a wave; and otherwise "number".
    name: str
    # The quantity `x` that it shifts, divides or multiplies.
    subject: Tree = ()

    @property
    def is_scale(self) -> bool:
        """Whether it is a scale parameter, which keeps its sign and is fitted by its logarithm."""
        return self.name in ("width", "rate", "numerator", "frequency", "period")


class _Subtree(NamedTuple):
    tree: Tree
    # The indices of its unknowns, and of those in which it is jointly linear.
    unknowns: list[int]
    linear: list[int]
    # Whether it is a bare unknown, or a table of them.
    is_unknown: bool
    # Whether it is in the units of a column, which the value of a function is not.
    has_units: bool = True


def roles_in(tree: Tree) -> tuple[list[Role], list[int]]:
    """The role of each unknown, and the indices of those in which the tree is jointly linear."""
    roles: list[Role] = []

    def read_leaf(node: Leaf) -> _Subtree:
        unknowns = [len(roles) + offset for offset in range(len(unknowns_of((node,))))]
        roles.extend(Role("number") for _ in unknowns)
        is_unknown = bool(unknowns) and not isinstance(node, Statistic)
        return _Subtree((node,), unknowns, unknowns if is_unknown else [], is_unknown)

    def read_operation(operator: Operator, operands: list[_Subtree]) -> _Subtree:
        name, first, last = operator.name, operands[0], operands[-1]
        for operand, other, is_first in ((first, last, True), (last, first, False)):
            columns = [(node,) for node in other.tree if isinstance(node, Column)]
            if operand.is_unknown and columns and other.has_units:
                subject = columns[0] if other.unknowns else other.tree
                for index in operand.unknowns:
                    roles[index] = Role(_role_name(operator, is_first, other), subject)
        unknowns = [index for operand in operands for index in operand.unknowns]
        if name in ("sin", "cos"):
            for index in unknowns:
                role = roles[index]
                roles[index] = Role(_ROLES_IN_A_WAVE.get(role.name, "location"), role.subject)
        return _Subtree(
            call(name, *(operand.tree for operand in operands)),
            unknowns,
            _linear_unknowns(name, operands),
            is_unknown=name == "neg" and first.is_unknown,
            has_units=name in _KEEPS_UNITS and all(operand.has_units for operand in operands),
        )

    return roles, fold(tree, read_leaf, read_operation).linear


def _role_name(operator: Operator, is_first: bool, other: _Subtree) -> str:
    if operator.name in ("add", "sub") and not other.unknowns:
        return "offset" if operator.name == "add" else "location"
    if operator.name in ("max", "min", "clip") or operator.symbol in COMPARISONS:
        return "location"
    if operator.name == "quotient":
        return "numerator" if is_first else "width"
    return "rate" if operator.name == "mul" else "number"


def _linear_unknowns(name: str, operands: list[_Subtree]) -> list[int]:
    first, last = operands[0], operands[-1]
    if name in ("add", "sub", "neg"):
        return [index for operand in operands for index in operand.linear]
    if name == "mul":
        # A product is linear in the unknowns of only one factor at a time.
        return last.linear if last.is_unknown else first.linear or last.linear
    return first.linear if name == "quotient" else []


class Guesses:
    """Starting values that suit the target `y`, in the rows that `read` sees."""

    def __init__(self, read: Reader, y: Floats) -> None:
        self._read, self._y = read, y
        self._profiles: dict[Tree, _Profile] = {}

    def for_role(self, role: Role) -> tuple[Floats, Floats]:
        """A grid of all the values to try, and the few of them that are likely."""
        if role.name == "phase":
            return _PHASES, _PHASES
        if role.name == "number":
            return np.append(_SMALL, -_SMALL), _SMALL
        if role.subject not in self._profiles:
            self._profiles[role.subject] = _Profile(self._read(role.subject), self._y)
        profile = self._profiles[role.subject]
        locations, widths = profile.locations, profile.widths
        match role.name:
            case "location":
                centres, _ = profile.peaks
                return np.append(locations, centres), centres
            case "offset":
                return np.append(-locations, widths), widths
            case "width":
                _, half_widths = profile.peaks
                return np.append(widths, half_widths), half_widths
            case "rate":
                return np.append(1 / widths, -1 / widths), 1 / widths
            case "numerator":
                sizes = np.append(widths, widths[-1] * np.array([2, 4, 8]))
                return np.append(sizes, -sizes), sizes
            case "period":
                periods = np.outer([1, math.tau], 1 / profile.frequencies).ravel()
                return periods, periods
        return profile.frequencies, profile.frequencies


class _Profile:
    """The target `y` along one quantity `x`, with grids of locations and widths that cover `x`."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._x, self._y = x, y
        self._distinct, groups = np.unique(x, return_inverse=True)
        self._means = np.bincount(groups, y) / np.bincount(groups)
        self._range = float(np.ptp(x)) or 1.0
        gaps = np.diff(self._distinct) if len(self._distinct) > 1 else np.ones(1)
        self._median_gap = float(np.median(gaps))
        beyond = self._range * np.array([0.02, 0.2, 1])
        inside = np.quantile(self._distinct, np.linspace(0, 1, 25))
        self.locations = np.concatenate([x.min() - beyond, inside, x.max() + beyond])
        # Doses are spaced by ratios, so the smallest gap can be far under the median.
        small_gap = min(self._median_gap, float(np.quantile(gaps, 0.1)) * 3)
        narrowest = max(small_gap, self._range * 1e-12) / 2
        widest = 5 * max(self._range, float(np.abs(x).max()))
        self.widths = np.geomspace(narrowest, widest, 24)

    @cached_property
    def peaks(self) -> tuple[Floats, Floats]:
        """The centres and half widths of the most prominent peaks and dips."""
        # These take a tenth of a second to import, and few fits come here.
        from scipy.ndimage import uniform_filter1d
        from scipy.signal import find_peaks

        smooth = uniform_filter1d(self._means, 1 + 2 * (len(self._means) // 80), mode="nearest")
        # Each has a prominence, a centre and a half width. The first serves if there is no other.
        peaks = [(0.0, float(np.median(self._x)), self._range / 6)]
        for sign in (1, -1):
            tops, shapes = find_peaks(sign * smooth, prominence=1e-9 * np.ptp(smooth), width=0)
            left = np.interp(shapes["left_ips"], np.arange(len(smooth)), self._distinct)
            right = np.interp(shapes["right_ips"], np.arange(len(smooth)), self._distinct)
            rows = zip(shapes["prominences"], self._distinct[tops], (right - left) / 2, strict=True)
            peaks += sorted(rows)[-_PEAKS:]
        _, centres, half_widths = np.array(peaks).T
        return centres, half_widths

    @cached_property
    def frequencies(self) -> Floats:
        """The angular frequencies at the peaks of Schuster's periodogram, with prewhitening.

        A line, and each wave that is found, are regressed out before the next wave is sought.
        """
        most_cycles = min(self._range / self._median_gap / 2, _MOST_CYCLES)
        grid = math.tau / self._range * np.arange(0.5, max(most_cycles, 1), 0.125)
        # The rows are drawn at random, as evenly spaced ones would alias the fast waves.
        rows = np.sort(np.random.default_rng(0).permutation(len(self._x))[:_PERIODOGRAM_ROWS])
        x, y = (self._x[rows] - self._x.mean()) / self._range, self._y[rows]
        waves = np.exp(1j * np.outer(grid * self._range, x).astype(np.float32))
        predictors, frequencies = [np.ones(len(x)), x], []
        for _ in range(_PEAKS + 1):
            residuals = linear_residuals(np.transpose(predictors), y)
            best = int(np.abs(waves @ residuals.astype(np.float32)).argmax())
            predictors += [waves[best].real, waves[best].imag]
            frequencies.append(grid[best])
        return np.array(frequencies)
