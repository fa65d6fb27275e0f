"""Values worth trying for each `?` of a formula, from the part it plays and from the data."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import COMPARISONS, Floats, Operator
from symbed.formula.tree import Column, Leaf, Tree, call, fold, unknowns_of

_SMALL = np.array([0.3, 0.5, 1, 1.5, 2, 3, 5])
_PHASES = np.linspace(-math.pi, math.pi, 8, endpoint=False)
_SUMS = ("add", "sub", "neg")
_PEAKS, _MOST_CYCLES = 3, 300


class Role(NamedTuple):
    # "place", "offset", "width", "rate", "size", "frequency", "period", "phase" or "number".
    name: str
    # What it shifts, divides or multiplies.
    subject: Tree = ()

    @property
    def is_scale(self) -> bool:
        """Whether it keeps its sign, and is measured by ratios."""
        return self.name in ("width", "rate", "size", "frequency", "period")


class _Part(NamedTuple):
    tree: Tree
    # The places of its unknowns, and of those in which it is linear.
    places: list[int]
    linear: list[int]
    # Whether it is only unknowns, and whether it is in a column's units.
    is_unknown: bool = False
    has_units: bool = True


def roles_in(tree: Tree) -> tuple[list[Role], list[int]]:
    """Each unknown's role, and the places of those that a linear fit can find together."""
    roles: list[Role] = []

    def leaf(node: Leaf) -> _Part:
        places = list(range(len(roles), len(roles) + len(unknowns_of((node,)))))
        roles.extend(Role("number") for _ in places)
        is_unknown = bool(places) and not hasattr(node, "members")
        return _Part((node,), places, places * is_unknown, is_unknown)

    def apply(operator: Operator, parts: list[_Part]) -> _Part:
        name, first, last = operator.name, parts[0], parts[-1]
        for side, (part, other) in enumerate(((first, last), (last, first))):
            columns = [(node,) for node in other.tree if isinstance(node, Column)]
            if part.is_unknown and columns and other.has_units:
                subject = columns[0] if other.places else other.tree
                for place in part.places:
                    roles[place] = Role(_role(operator, side, bool(other.places)), subject)
        places = [place for part in parts for place in part.places]
        for place in places if name in ("sin", "cos") else ():
            turned = {"rate": "frequency", "width": "period", "number": "phase"}
            roles[place] = roles[place]._replace(name=turned.get(roles[place].name, "place"))
        linear = {name: [at for part in parts for at in part.linear] for name in _SUMS}
        linear["mul"] = last.linear if last.is_unknown else first.linear or last.linear
        linear["quotient"] = first.linear
        is_plain = name in (*linear, "pow", "max", "min") and all(p.has_units for p in parts)
        whole = call(name, *(part.tree for part in parts))
        return _Part(
            whole, places, linear.get(name, []), name == "neg" and first.is_unknown, is_plain
        )

    return roles, fold(tree, leaf, apply).linear


def _role(operator: Operator, side: int, other_has_unknowns: bool) -> str:
    if operator.name in ("add", "sub") and not other_has_unknowns:
        return "offset" if operator.name == "add" else "place"
    if operator.name in ("max", "min", "clip") or operator.symbol in COMPARISONS:
        return "place"
    return {"mul": "rate", "quotient": ("size", "width")[side]}.get(operator.name, "number")


class Guesses:
    """For a target `y`. `read` gives a tree's values in the same rows."""

    def __init__(self, read: Callable[[Tree], Floats], y: Floats) -> None:
        self._read, self._y, self._views = read, y, dict[Tree, "_View"]()

    def of(self, role: Role) -> tuple[Floats, Floats]:
        """All the values to try, and the few that the data point to."""
        if role.name in ("number", "phase"):
            return (
                (_PHASES, _PHASES) if role.name == "phase" else (np.append(_SMALL, -_SMALL), _SMALL)
            )
        if role.subject not in self._views:
            self._views[role.subject] = _View(self._read(role.subject), self._y)
        view = self._views[role.subject]
        match role.name:
            case "place":
                return np.append(view.places, view.peaks[0]), view.peaks[0]
            case "offset":
                return np.append(-view.places, view.widths), view.widths
            case "width":
                return np.append(view.widths, view.peaks[1]), view.peaks[1]
            case "rate":
                return np.append(1 / view.widths, -1 / view.widths), 1 / view.widths
            case "size":
                sizes = np.append(view.widths, view.widths[-1] * np.array([2, 4, 8]))
                return np.append(sizes, -sizes), sizes
            case "period":
                return (np.outer([1, math.tau], 1 / view.frequencies).ravel(),) * 2
        return view.frequencies, view.frequencies


class _View:
    """The target along one quantity."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._x, self._y = x, y
        self._distinct, groups = np.unique(x, return_inverse=True)
        self._means = np.bincount(groups, y) / np.bincount(groups)
        self._width = float(np.ptp(x)) or 1.0
        steps = np.diff(self._distinct) if len(self._distinct) > 1 else np.ones(1)
        self._step = float(np.median(steps))
        beyond = self._width * np.array([0.02, 0.2, 1])
        self.places = np.concatenate(
            [x.min() - beyond, np.quantile(self._distinct, np.linspace(0, 1, 25)), x.max() + beyond]
        )
        # Doses are spaced by ratios, so the smallest step can be far under the usual one.
        least = max(min(self._step, float(np.quantile(steps, 0.1)) * 3), self._width * 1e-12) / 2
        self.widths = np.geomspace(least, 5 * max(self._width, float(np.abs(x).max())), 24)

    @cached_property
    def peaks(self) -> tuple[Floats, Floats]:
        """The places and half widths of the most prominent peaks and dips."""
        # These take a tenth of a second to import, and few fits come here.
        from scipy.ndimage import uniform_filter1d
        from scipy.signal import find_peaks

        smooth = uniform_filter1d(self._means, 1 + 2 * (len(self._means) // 80), mode="nearest")
        found = [(0.0, float(np.median(self._x)), self._width / 6)]
        for sign in (1, -1):
            places, about = find_peaks(sign * smooth, prominence=1e-9 * np.ptp(smooth), width=0)
            left, right = (
                np.interp(about[end], np.arange(len(smooth)), self._distinct)
                for end in ("left_ips", "right_ips")
            )
            found += sorted(
                zip(about["prominences"], self._distinct[places], (right - left) / 2, strict=True)
            )[-_PEAKS:]
        _, places, widths = np.array(found).T
        return places, widths

    @cached_property
    def frequencies(self) -> Floats:
        """Angular, from the periodogram. Each wave is taken out before the next is sought."""
        most = min(self._width / self._step / 2, _MOST_CYCLES)
        grid = math.tau / self._width * np.arange(0.5, max(most, 1), 0.125)
        x = (self._x - self._x.mean()) / self._width
        waves = np.exp(1j * np.outer(grid * self._width, x).astype(np.float32))
        design, found = [np.ones(len(x)), x], list[float]()
        for _ in range(_PEAKS + 1):
            basis = np.transpose(design)
            rest = self._y - basis @ np.linalg.lstsq(basis, self._y)[0]
            best = int(np.abs(waves @ rest.astype(np.float32)).argmax())
            design, found = [*design, waves[best].real, waves[best].imag], [*found, grid[best]]
        return np.array(found)
