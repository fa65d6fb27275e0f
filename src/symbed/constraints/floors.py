"""Floors keep logarithms, roots and ratios defined on new rows.

A floor is a lower bound on a column: a smaller value is raised to it before any formula reads it.
Throughout, `lows` are the columns' smallest values in training.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from symbed.formula.digits import roundest_between
from symbed.formula.evaluator import compute
from symbed.formula.operators import OPERATORS, Bools, Floats, Operator
from symbed.formula.spans import Span
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Tree, call, columns_of, fold
from symbed.tables.description import LARGEST_VALUE
from symbed.tables.training import Training

# Where a floor lies, as a share of the way from the edge of a formula's domain to the column's low.
# An empirical formula is trusted halfway there, a user's nearly all the way, and a law further yet.
_EMPIRICAL_SHARE, _TYPED_SHARE, _LAW_SHARE = 0.5, 0.01, 1e-6
# A floor may be lowered to this share of its distance from the edge, to make it a round number.
_ROUNDING_ROOM = 0.4
# Each pass of a grid search finds an edge to three more digits, so seven exhaust a double.
_GRID_PASSES = 7


def floors_of(
    trees: Iterable[Tree],
    lows: Mapping[str, float],
    monotone: Collection[str] = (),
    is_law: bool = False,
) -> dict[str, float]:
    """Floors that keep columns positive, or not negative, where an operator needs that.

    A column under any power gets one, unless the trees are a law and the power is defined anyway.
    Where a product must be `monotone` in a column, its other factors must keep their signs too.
    """
    positive: set[str] = set()
    not_negative: set[str] = set()

    def leaf(node: Leaf) -> Tree:
        for form in node.forms if isinstance(node, Statistic) else ():
            fold(form, leaf, apply)
        return (node,)

    def apply(operator: Operator, arguments: list[Tree]) -> Tree:
        name = operator.name
        if restriction := _restriction(name, arguments[-1]):
            columns = not_negative if restriction.may_be_zero else positive
            columns.update(_bare_columns(arguments[restriction.position]))
        elif name == "pow" and not is_law:
            not_negative.update(_bare_columns(arguments[0]))
        if monotone and name in ("mul", "quotient"):
            first, second = map(_bare_columns, arguments)
            if first and second and not (first | second).isdisjoint(monotone):
                not_negative.update(first | second)
        return call(name, *arguments)

    trees = list(trees)
    for tree in trees:
        fold(tree, leaf, apply)
    floors = {}
    for name in columns_of(sum(trees, ())):
        if name in positive and lows[name] > 0:
            highest = lows[name] * (_LAW_SHARE if is_law else _EMPIRICAL_SHARE)
            floors[name] = roundest_between(highest * _ROUNDING_ROOM, highest, highest)
        elif name in positive | not_negative and lows[name] >= 0:
            floors[name] = 0.0
    return floors


def raised_floors(
    trees: Iterable[Tree],
    floors: Mapping[str, float],
    lows: Mapping[str, float],
    share: float = _EMPIRICAL_SHARE,
) -> dict[str, float]:
    """`floors`, raised wherever a tree could still be undefined, as `log(age - 20)` could.

    A new floor lies about `share` of the way from the edge of the domain to the column's low.
    """
    raised = dict(floors)
    for factor, may_be_zero in dict.fromkeys(chain.from_iterable(map(_restricted_factors, trees))):
        (name,) = columns_of(factor)
        low = lows[name]
        edge = _domain_edge(factor, may_be_zero, low, raised.get(name, -np.inf))
        if edge is None:
            continue
        margin = (low - edge) * share
        highest = edge + margin
        if may_be_zero:
            candidates = roundest_between(edge, highest, edge), highest
        else:
            candidates = roundest_between(edge + margin * _ROUNDING_ROOM, highest, highest), highest
        is_safe = _keeps_sign(factor, may_be_zero, low, np.array(candidates))
        raised[name] = next(compress(candidates, is_safe), low)
    return raised


def typed_floors(trees: Iterable[Tree], training: Training) -> dict[str, float]:
    """A user's formula is trusted beyond the training range, almost as far as it is defined."""
    trees, read = list(trees), training.reader()
    columns = (Column(name) for name in columns_of(sum(trees, ())))
    lows = {leaf.name: float(read((leaf,)).min()) for leaf in columns if leaf in training.places}
    return raised_floors(trees, {}, lows, _TYPED_SHARE)


def span_above(floors: Mapping[str, float], name: str, top: float = LARGEST_VALUE) -> Span:
    """The interval of values that a formula can be given for this column."""
    return Span(floors.get(name, -top), top)


class _Restriction(NamedTuple):
    """The argument at `position` must not change its sign."""

    position: int
    may_be_zero: bool


def _restriction(name: str, last: Tree) -> _Restriction | None:
    """What keeps an operator defined. A power's depends on its `last` argument, the exponent."""
    if name in ("log", "quotient"):
        return _Restriction(-1, may_be_zero=False)
    if name == "sqrt":
        return _Restriction(0, may_be_zero=True)
    if name != "pow":
        return None
    if len(last) > 1 or not isinstance(last[0], Constant) or last[0].value < 0:
        return _Restriction(0, may_be_zero=False)
    return _Restriction(0, may_be_zero=True) if last[0].value % 1 else None


class _Factorisation(NamedTuple):
    tree: Tree
    # Trees of one column each. While they keep their signs, so does `tree`.
    factors: tuple[Tree, ...]


def _restricted_factors(tree: Tree) -> list[tuple[Tree, bool]]:
    """The trees of one column that must keep their signs, and whether each may reach 0."""
    restricted: list[tuple[Tree, bool]] = []

    def leaf(node: Leaf) -> _Factorisation:
        for form in node.forms if isinstance(node, Statistic) else ():
            restricted.extend(_restricted_factors(form))
        return _Factorisation((node,), ((node,),) if isinstance(node, Column) else ())

    def apply(operator: Operator, arguments: list[_Factorisation]) -> _Factorisation:
        if restriction := _restriction(operator.name, arguments[-1].tree):
            argument = arguments[restriction.position]
            if restriction.may_be_zero and _is_of_one_column(argument.tree):
                restricted.append((argument.tree, True))
            elif not (restriction.may_be_zero and _has_power(argument.tree)):
                restricted.extend((factor, restriction.may_be_zero) for factor in argument.factors)
        return _factorise(operator.name, arguments)

    fold(tree, leaf, apply)
    return restricted


def _factorise(name: str, arguments: list[_Factorisation]) -> _Factorisation:
    tree = call(name, *(argument.tree for argument in arguments))
    first, last = arguments[0].factors, arguments[-1].factors
    if name in ("mul", "quotient"):
        return _Factorisation(tree, first + last)
    if name in ("pow", "sqrt", "neg"):
        return _Factorisation(tree, first)
    if _is_of_one_column(tree):
        return _Factorisation(tree, (tree,))
    if name == "add" and first and last and not _has_power(tree):
        return _Factorisation(tree, first + last)
    return _Factorisation(tree, ())


def _bare_columns(tree: Tree) -> set[str]:
    """The columns that are leaves, and not inside a statistic or a lookup."""
    return {node.name for node in tree if isinstance(node, Column)}


def _is_of_one_column(tree: Tree) -> bool:
    leaves = {node for node in tree if not isinstance(node, Constant | Operator)}
    return len(leaves) == 1 and isinstance(leaves.pop(), Column)


def _has_power(tree: Tree) -> bool:
    """Such a sum needs no floors: `a^2 + b^2` is positive whatever the signs of its columns."""
    return OPERATORS["pow"] in tree


def _keeps_sign(factor: Tree, may_be_zero: bool, low: float, values: Floats) -> Bools:
    """Whether the factor has the same sign at each of its column's `values` as at `low`."""
    results = compute(factor, {Column(columns_of(factor)[0]): np.append(low, values)})
    signed = results[1:] * (np.sign(results[0]) or 1.0)
    return np.asarray(signed >= 0 if may_be_zero or not results[0] else signed > 0)


def _domain_edge(factor: Tree, may_be_zero: bool, low: float, floor: float) -> float | None:
    """The last value below `low` at which the factor keeps its sign, or None if `floor` is safe.

    Steps that double in length bracket the change of sign, and ever finer grids then locate it.
    """
    values = np.maximum(low - (abs(low) or 1.0) * 2.0 ** np.arange(-40, 60), floor)
    for _ in range(_GRID_PASSES):
        values = np.append(low, values)
        if (is_kept := _keeps_sign(factor, may_be_zero, low, values)).all():
            return None
        first = max(1, int(is_kept.argmin()))
        values = np.linspace(values[first - 1], values[first], 1025)
    return float(values[0])
