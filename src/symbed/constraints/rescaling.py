"""Lets a search see columns and targets of extreme size in units that make them ordinary.

The units are powers of ten, so a round constant stays round in the user's own.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from symbed.constraints.homogeneity import rescale, times_ten_to
from symbed.errors import SymbedError, listing, notes
from symbed.formula.algebra import tidy
from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import Floats
from symbed.formula.tree import Column, Constant, Leaf, Tree, Variable
from symbed.glm.families import FAMILIES
from symbed.model.glm import GLM
from symbed.model.model import Model
from symbed.tables.sampling import evenly_spaced
from symbed.tables.target import Target
from symbed.tables.training import Training

# In powers of ten. Sizes beyond the range of single precision count as extreme, as a product of a
# few of them would overflow a double.
_ORDINARY_DECADES = 38
# Columns whose sizes are within this many powers of ten are given the same unit.
_SIMILAR_DECADES = 4
# A formula that overflows in the user's units does so in most rows, so a sample is enough.
_CHECKED_ROWS = 2000


def without_faint_inputs(training: Training, is_quiet: bool = False) -> Training:
    """Columns so small that their weights would overflow become 0, so that no search uses them."""
    leaves = (Column(c.name) for c in training.columns if -SMALLEST < c.low < c.high < SMALLEST)
    faint = [training.places[leaf] for leaf in leaves if leaf in training.places]
    if not faint:
        return training
    values = training.values.copy(order="F")
    values[:, faint] = 0
    names = listing([training.names[position] for position in training.positions[faint]])
    if not np.ptp(values, axis=0).any():
        raise SymbedError(f"All values in {names} are within ±{SMALLEST:g}. Change their unit.")
    if not is_quiet:
        notes.warning(
            "Left out as too small to weigh, within ±%g: %s. Change the unit.", SMALLEST, names
        )
    return replace(training, values=values)


def require_size(target: Target) -> None:
    """Refuse a target that is too near 0 for any formula to be written."""
    if np.ptp(target.values) > 0 and np.abs(target.values).max() < SMALLEST:
        raise SymbedError(f"All values of the target are within ±{SMALLEST:g}. Change its unit.")


def note_fallback() -> None:
    notes.warning(
        "The best formula cannot be written in these units, within the range of a double and "
        "max_nodes, so a simpler one was taken. Change the units of the largest or smallest "
        "columns."
    )


def _magnitude(values: Floats) -> float:
    """The largest size or, if that is extreme, the median: an exponential has a few huge values."""
    sizes = np.abs(values)
    if (largest := float(sizes.max())) < 10.0**_ORDINARY_DECADES:
        return largest
    return max(1.0, float(np.median(sizes[sizes > 0])))


def _unit_powers(columns: Mapping[Leaf, Floats]) -> dict[Leaf, float]:
    """The power of ten that is the unit of each extreme column.

    Columns of similar size share a unit, so that a statistic of them keeps its meaning.
    """
    sizes = {leaf: _magnitude(values) for leaf, values in columns.items()}
    powers, unit_power = dict[Leaf, float](), math.inf
    usable = [leaf for leaf in sizes if sizes[leaf] >= SMALLEST]
    for leaf in sorted(usable, key=lambda leaf: -sizes[leaf]):
        power = math.floor(math.log10(sizes[leaf]))
        if power < unit_power - _SIMILAR_DECADES:
            unit_power = power
        if abs(unit_power) > _ORDINARY_DECADES:
            powers[leaf] = unit_power
    return powers


class Rescaling:
    """`training` is what the search sees, and `unit` is the target's. Mostly, nothing changes."""

    def __init__(self, training: Training, target: Target) -> None:
        self._original = self.training = training
        inputs = zip(training.leaves, training.values.T, strict=True)
        self._powers = _unit_powers({leaf: x for leaf, x in inputs if isinstance(leaf, Column)})
        self._target_power = 0.0
        if FAMILIES[target.family].is_least_squares:
            require_size(target)
            y = Variable("y")
            self._target_power = _unit_powers({y: target.values}).get(y, 0)
        self.unit = 10.0**self._target_power
        if self._powers:
            units = [10.0 ** self._powers.get(leaf, 0) for leaf in training.leaves]
            self.training = replace(training, values=np.asfortranarray(training.values / units))

    def target(self, target: Target) -> Target:
        """The target as the search sees it."""
        return replace(target, values=target.values / self.unit) if self._target_power else target

    def model(self, model: Model, max_nodes: int) -> Model | None:
        """The search's predictive model in the user's units, if it can be written in them."""
        if not (self._powers or self._target_power):
            return model
        converted = self._convert(model)
        assert model.glm and converted.glm
        for new, old in zip(converted.glm.trees, model.glm.trees, strict=True):
            equation, original = converted.in_terms_of_columns(new), model.in_terms_of_columns(old)
            # The equation that is shown gathers the constants, which may overflow by themselves.
            if not (self._agrees(equation, original) and self._agrees(tidy(equation), original)):
                return None
        return converted if converted.widest <= max_nodes else None

    def _convert(self, model: Model) -> Model:
        features = [rescale(tree, self._powers) for tree in model.features]
        feature_powers: dict[Leaf, float] = {
            Variable(name): feature.power or 0
            for name, feature in zip(model.feature_names, features, strict=True)
        }
        glm, scatter, power = model.glm, model.scatter, self._target_power
        assert glm
        if glm.link == "log" and power:
            # A multiplier outside the exponential is not part of the linear predictor.
            glm = GLM(glm.trees, glm.family)
        glm = replace(
            glm,
            linear_predictors=tuple(
                rescale(tree, feature_powers).write(power) for tree in glm.linear_predictors
            ),
            limits=tuple(times_ten_to(limit, power) for limit in glm.limits),
        )
        if scatter and not scatter.is_relative:
            scatter = replace(scatter, size=times_ten_to(scatter.size, power))
        floors = {
            name: times_ten_to(floor, self._powers.get(Column(name), 0))
            for name, floor in model.floors.items()
        }
        return Model.of(
            (feature.write(feature.power or 0) for feature in features),
            kind=model.kind,
            glm=glm,
            points=model.points,
            score=model.score,
            scatter=scatter,
            floors=floors,
        )

    def _agrees(self, converted: Tree, original: Tree) -> bool:
        """Whether the tree in the user's units gives the values that the search's tree gave."""
        if any(isinstance(node, Constant) and not abs(node.value) < LARGEST for node in converted):
            return False
        rows = evenly_spaced(len(self.training.values), _CHECKED_ROWS)
        expected: Floats = self.training.reader(rows)(original)
        with np.errstate(all="ignore"):
            errors = np.abs(self._original.reader(rows)(converted) / self.unit - expected)
        # A few rows may differ, as a change in the last bit can move a row across a step.
        share_wrong = np.mean(errors > 1e-9 * np.abs(expected).max())
        return bool(np.isfinite(errors).all() and share_wrong < 0.05)
