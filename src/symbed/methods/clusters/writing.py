"""From fitted scores and parts to the model's named formulas."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from symbed.formula.algebra import Summand, total_of
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.digits import shortest, to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable

if TYPE_CHECKING:
    from symbed.methods.clusters.placing import Part
    from symbed.methods.clusters.scoring import Scores

_TAKEN = re.compile(r"(?:score|rule|part|share|place[123])(_+)[0-9_]+")


class Names(NamedTuple):
    """Such as `score_0` and `part_0_1`, with more underscores if a column has such a name."""

    joint: str

    @classmethod
    def beside(cls, columns: Iterable[str]) -> "Names":
        taken = [len(found[1]) for name in columns if (found := _TAKEN.fullmatch(name))]
        return cls("_" * (1 + max(taken, default=0)))

    def of(self, stem: str, *numbers: int) -> str:
        return stem + self.joint + "_".join(map(str, numbers))


def _variable(name: str) -> Tree:
    return (Variable(name),)


def _total(summands: Sequence[Summand], constant: float) -> Tree:
    return total_of(summand for summand in (*summands, Summand(constant)) if summand.weight)


def score_trees(scores: "Scores") -> list[Tree]:
    pairs = zip(scores.features, scores.intercepts, strict=True)
    return [_total(feature.summands, intercept) for feature, intercept in pairs]


def map_values(
    parts: Sequence["Part"], scores: Floats, trees: Sequence[Tree], spread: float, names: Names
) -> tuple[list[Definition], list[Tree]]:
    """The parts' scores, shares and places, and the axes.

    `scores` and `trees` are the clusters' values and variables. `spread` is that of the layout.
    """
    n_axes, values, shares = len(parts[0].centres), list[Value](), list[str]()
    places: list[list[Value]] = [[] for _ in range(n_axes)]
    for position, part in enumerate(parts):
        numbers = part.cluster, sum(other.cluster == part.cluster for other in parts[:position])
        weight = to_digits(part.weight, 2) * bool(np.ptp(scores[part.cluster]))
        inherited = Summand(weight, (trees[part.cluster],))
        rest = part.mean - (weight * scores[part.cluster] + part.markers.values).mean()
        tree = _total([inherited, *part.markers.summands], shortest(float(rest), 0.05, 0))
        values.append(Value(names.of("part", *numbers), tree))
        shares.append(names.of("share", *numbers))
        # Named one by one, as a spreadsheet limits the length of a formula.
        for axis, direction in enumerate(part.directions):
            rest = part.centres[axis] - direction.values @ part.rows
            tree = _total(direction.summands, shortest(float(rest), 0.005 * spread, 0))
            places[axis].append(Value(names.of(f"place{axis + 1}", *numbers), tree))
    axes = [
        total_of(
            Summand(1.0, (_variable(share), _variable(place.name)))
            for share, place in zip(shares, along, strict=True)
        )
        for along in places
    ]
    softmax = Softmax(tuple(shares), tuple(value.name for value in values))
    return [*values, softmax, *chain.from_iterable(places)], axes
