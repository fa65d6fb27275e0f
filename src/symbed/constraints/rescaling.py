"""Lets a search see columns and targets of extreme size in units that make them ordinary.

The units are powers of ten, so a round constant stays round in the user's own.
"""

import math
from dataclasses import replace

import numpy as np

from symbed.constraints.homogeneity import rewritten, times_ten_to
from symbed.errors import SymbedError, listing, notes
from symbed.formula.algebra import tidy
from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import Floats
from symbed.formula.tree import Column, Constant, Leaf, Tree, Variable
from symbed.glm.families import FAMILIES
from symbed.model.head import Head
from symbed.model.model import Model
from symbed.tables.target import Target
from symbed.tables.training import Training

# In decades: the reach of single precision, and how far apart columns in one unit may be.
_ORDINARY, _ALIKE = 38, 4
_CHECKED_ROWS = 2000
_ADVICE = "Change the units of the largest or smallest columns."


def _faint_inputs(training: Training) -> list[int]:
    """Those whose weight would overflow."""
    faint = (Column(c.name) for c in training.columns if -SMALLEST < c.low < c.high < SMALLEST)
    return [training.places[leaf] for leaf in faint if leaf in training.places]


def without_faint_inputs(training: Training, is_quiet: bool = False) -> Training:
    """They become constant, so that no search uses them."""
    if not (faint := _faint_inputs(training)):
        return training
    values = training.values.copy(order="F")
    values[:, faint] = 0
    names = listing([training.names[at] for at in training.positions[faint]])
    if not np.ptp(values, axis=0).any():
        raise SymbedError(f"All values in {names} are within ±{SMALLEST:g}. Change their unit.")
    if not is_quiet:
        notes.warning(
            "Left out as too small to weigh, within ±%g: %s. Change the unit.", SMALLEST, names
        )
    return replace(training, values=values)


def require_size(target: Target) -> None:
    if np.ptp(target.values) > 0 and np.abs(target.values).max() < SMALLEST:
        raise SymbedError(f"All values of the target are within ±{SMALLEST:g}. Change its unit.")


def note_fallback() -> None:
    notes.warning(
        "The best formula cannot be written in these units, within the range of a double and "
        "max_nodes, so a simpler one was taken. %s",
        _ADVICE,
    )


def _size(values: Floats) -> float:
    """A few huge values, as of an exponential, do not make the rest extreme."""
    sizes = np.abs(values)
    if (most := float(sizes.max())) < 10.0**_ORDINARY:
        return most
    return max(1.0, float(np.median(sizes[sizes > 0])))


def _powers(sizes: dict[Leaf, float]) -> dict[Leaf, float]:
    """Columns of like size share a unit, so that a statistic of them keeps its meaning."""
    powers, top = dict[Leaf, float](), math.inf
    for leaf in sorted(
        (leaf for leaf in sizes if sizes[leaf] >= SMALLEST), key=lambda leaf: -sizes[leaf]
    ):
        power = math.floor(math.log10(sizes[leaf]))
        top = power if power < top - _ALIKE else top
        if abs(top) > _ORDINARY:
            powers[leaf] = top
    return powers


class Rescaling:
    """`training` is what the search sees. For an ordinary table, nothing changes."""

    def __init__(self, training: Training, target: Target | None = None) -> None:
        self._original = self.training = training
        self._powers = _powers(
            {
                leaf: _size(values)
                for leaf, values in zip(training.leaves, training.values.T, strict=True)
                if isinstance(leaf, Column)
            }
        )
        self._power = 0.0
        if target and FAMILIES[target.family].is_least_squares:
            require_size(target)
            y = Variable("y")
            self._power = _powers({y: _size(target.values)}).get(y, 0)
        self.unit = 10.0**self._power
        if self._powers:
            units = [10.0 ** self._powers.get(leaf, 0) for leaf in training.leaves]
            self.training = replace(training, values=np.asfortranarray(training.values / units))

    def target(self, target: Target) -> Target:
        return replace(target, values=target.values / self.unit) if self._power else target

    def model(self, model: Model, max_nodes: int) -> Model | None:
        """A predictive model in the user's units, if it can be written in them."""
        if not (self._powers or self._power):
            return model
        assert model.head
        parts = [rewritten(tree, self._powers) for tree in model.features]
        powers: dict[Leaf, float] = {
            Variable(name): part.power or 0
            for name, part in zip(model.feature_names, parts, strict=True)
        }
        head = model.head
        if head.link == "log" and self._power:
            # A power of ten times the exponential is no longer the exponential of the sum.
            head = Head(head.trees, head.family)
        head = replace(
            head,
            sums=tuple(rewritten(tree, powers).write(self._power) for tree in head.sums),
            limits=tuple(times_ten_to(limit, self._power) for limit in head.limits),
        )
        scatter = model.scatter
        if scatter and not scatter.is_relative:
            scatter = replace(scatter, size=times_ten_to(scatter.size, self._power))
        converted = Model.of(
            (part.write(part.power or 0) for part in parts),
            kind=model.kind,
            head=head,
            points=model.points,
            score=model.score,
            scatter=scatter,
            floors={
                name: times_ten_to(floor, self._powers.get(Column(name), 0))
                for name, floor in model.floors.items()
            },
        )
        for tree, seen in zip(head.trees, map(model.written_out, model.head.trees), strict=True):
            whole = converted.written_out(tree)
            # The equation that is shown gathers the constants, which may overflow by themselves.
            if not (
                self._agree(whole, seen, self.unit) and self._agree(tidy(whole), seen, self.unit)
            ):
                return None
        return converted if converted.widest <= max_nodes else None

    def _agree(self, tree: Tree, seen: Tree, unit: float) -> bool:
        if any(isinstance(node, Constant) and not abs(node.value) < LARGEST for node in tree):
            return False
        rows = slice(None, None, -(-len(self.training.values) // _CHECKED_ROWS))
        wanted: Floats = self.training.reader(rows)(seen)
        with np.errstate(all="ignore"):
            gaps = np.abs(self._original.reader(rows)(tree) / unit - wanted)
        # A last bit can move a row across a step.
        return bool(np.isfinite(gaps).all() and np.mean(gaps > 1e-9 * np.abs(wanted).max()) < 0.05)
