"""A tree as labelled points, for every program that draws one."""

from typing import NamedTuple

from symbed.formula.operators import Operator
from symbed.formula.printer import key_text, to_text
from symbed.formula.tree import AnyLookup, Column, Constant, Leaf, Lookup, Statistic, Tree, fold
from symbed.formula.vocabulary import is_linear

# A longer list would not fit in a box, so only its length is shown.
_LONGEST_LIST = 3


class Point(NamedTuple):
    label: str
    # "leaf", "linear" or "non-linear".
    kind: str
    children: tuple[int, ...] = ()


def points_of(tree: Tree) -> list[Point]:
    """A point for each node, in postfix order, so the root is last."""
    points: list[Point] = []

    def leaf(node: Leaf) -> tuple[int, bool]:
        """Add a point, and give its index and whether it is constant."""
        label = node.name if isinstance(node, Column) else to_text((node,))
        if isinstance(node, Statistic) and not node.is_range and len(node.members) > _LONGEST_LIST:
            label = to_text((node,), lambda listed: f"{len(listed.members)} columns")
        if isinstance(node, AnyLookup) and len(node.levels) > _LONGEST_LIST:
            key = node.column if isinstance(node, Lookup) else key_text(node)
            label = f"lookup({key}, {len(node.levels)} levels)"
        points.append(Point(label, "leaf"))
        return len(points) - 1, isinstance(node, Constant)

    def apply(operator: Operator, parts: list[tuple[int, bool]]) -> tuple[int, bool]:
        children, are_constant = zip(*parts, strict=True)
        kind = "linear" if is_linear(operator, are_constant) else "non-linear"
        points.append(Point(operator.symbol or operator.name, kind, children))
        return len(points) - 1, all(are_constant)

    fold(tree, leaf, apply)
    return points


def places_of(points: list[Point]) -> list[tuple[float, int]]:
    """Each point's centre, in characters from the left, and its depth.

    Leaves stand side by side, and an operator is centred over its arguments.
    """
    centres, depths, used = [0.0] * len(points), [0] * len(points), 0.0
    for index, point in enumerate(points):
        if point.children:
            centres[index] = (centres[point.children[0]] + centres[point.children[-1]]) / 2
        else:
            width = max(len(point.label), 5) + 3
            centres[index], used = used + width / 2, used + width
    for index in reversed(range(len(points))):
        for child in points[index].children:
            depths[child] = depths[index] + 1
    return list(zip(centres, depths, strict=True))
