"""Floors keep logarithms, roots and ratios of positive columns defined on any later row."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.evaluator import compute
from symbed.formula.operators import OPERATORS, Bools, Floats, Operator
from symbed.formula.spans import Span
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Tree, call, columns_of, fold
from symbed.tables.training import LARGEST_VALUE, Training

_TYPED_SHARE = 0.01
# Each finds an edge to three more digits.
_REFINEMENTS = 7


def floors_of(
    trees: Iterable[Tree],
    lows: Mapping[str, float],
    monotone: Collection[str] = (),
    is_law: bool = False,
) -> dict[str, float]:
    """`lows` are the smallest values in training, and a floor is at most half of one.

    A law is trusted further: it gets a floor only where it would be undefined, and a far lower one.

    Where a tree must be `monotone` in a column, its other factors must keep their signs too.
    """
    positive: set[str] = set()
    not_negative: set[str] = set()

    def leaf(node: Leaf) -> tuple[set[str], float | None]:
        for form in node.forms if isinstance(node, Statistic) else ():
            fold(form, leaf, apply)
        names = {node.name} if isinstance(node, Column) else set()
        return names, node.value if isinstance(node, Constant) else None

    def apply(
        operator: Operator, parts: list[tuple[set[str], float | None]]
    ) -> tuple[set[str], float | None]:
        (first, _), (last, power), name = parts[0], parts[-1], operator.name
        names = set().union(*(read for read, _ in parts))
        if name in ("log", "quotient"):
            positive.update(last)
        elif name == "pow" and (power is None or power < 0):
            positive.update(first)
        elif name == "sqrt" or (name == "pow" and (not is_law or (power or 0) % 1)):
            not_negative.update(first)
        if name in ("mul", "quotient") and first and last and not names.isdisjoint(monotone):
            not_negative.update(names)
        return names, None

    trees = list(trees)
    for tree in trees:
        fold(tree, leaf, apply)
    floors, share = {}, 1e-6 if is_law else 0.5
    for name in columns_of(sum(trees, ())):
        if name in positive and lows[name] > 0:
            floors[name] = roundest(*(lows[name] * share * part for part in (0.4, 1, 1)))
        elif name in positive | not_negative and lows[name] >= 0:
            floors[name] = 0.0
    return floors


def span_above(floors: Mapping[str, float], name: str, top: float = LARGEST_VALUE) -> Span:
    """What a formula can be given for this column."""
    return Span(floors.get(name, -top), top)


def raised_floors(
    trees: Iterable[Tree],
    floors: Mapping[str, float],
    lows: Mapping[str, float],
    share: float = 0.5,
) -> dict[str, float]:
    """With a floor wherever a smaller value would still leave a tree undefined: `log(age - 20)`.

    It lies about `share` of the way from that edge to the column's smallest value in training.
    """
    raised = dict(floors)
    for argument, may_be_zero in dict.fromkeys(chain.from_iterable(map(_arguments, trees))):
        (name,) = columns_of(argument)
        low = lows[name]
        if (edge := _edge(argument, may_be_zero, low, raised.get(name, -np.inf))) is not None:
            far = edge + (low - edge) * share
            near = edge if may_be_zero else edge + (low - edge) * share * 0.4
            options = roundest(near, far, edge if may_be_zero else far), far
            is_safe = _keeps_sign(argument, may_be_zero, low, np.array(options))
            raised[name] = next(compress(options, is_safe), low)
    return raised


def typed_floors(trees: Iterable[Tree], training: Training) -> dict[str, float]:
    """A user's formula is trusted beyond the training range, almost as far as it is defined."""
    trees, read = list(trees), training.reader()
    columns = (Column(name) for name in columns_of(sum(trees, ())))
    lows = {leaf.name: float(read((leaf,)).min()) for leaf in columns if leaf in training.places}
    return raised_floors(trees, {}, lows, _TYPED_SHARE)


class _Part(NamedTuple):
    tree: Tree
    # Trees of one column each. While they keep their signs, so does `tree`.
    factors: tuple[Tree, ...]


def _arguments(tree: Tree) -> list[tuple[Tree, bool]]:
    """The trees of one column that must keep their signs, and whether each may reach 0."""
    found: list[tuple[Tree, bool]] = []

    def leaf(node: Leaf) -> _Part:
        for form in node.forms if isinstance(node, Statistic) else ():
            found.extend(_arguments(form))
        return _Part((node,), ((node,),) * isinstance(node, Column))

    def apply(operator: Operator, parts: list[_Part]) -> _Part:
        first, last, name = parts[0], parts[-1], operator.name
        power = (
            last.tree[0].value if len(last.tree) == 1 and type(last.tree[0]) is Constant else None
        )
        if name in ("log", "quotient") or (name == "pow" and (power is None or power < 0)):
            found.extend((factor, False) for factor in (first if name == "pow" else last).factors)
        elif name == "sqrt" or (name == "pow" and (power or 0) % 1):
            if _is_of_one_column(first.tree):
                found.append((first.tree, True))
            elif not _has_power(first.tree):
                found.extend((factor, True) for factor in first.factors)
        whole = call(name, *(part.tree for part in parts))
        if name in ("mul", "quotient"):
            return _Part(whole, first.factors + last.factors)
        if name in ("pow", "sqrt", "neg"):
            return _Part(whole, first.factors)
        if _is_of_one_column(whole):
            return _Part(whole, (whole,))
        is_sum = name == "add" and first.factors and last.factors and not _has_power(whole)
        return _Part(whole, first.factors + last.factors if is_sum else ())

    fold(tree, leaf, apply)
    return found


def _is_of_one_column(tree: Tree) -> bool:
    leaves = {node for node in tree if not isinstance(node, Constant | Operator)}
    return len(leaves) == 1 and isinstance(leaves.pop(), Column)


def _has_power(tree: Tree) -> bool:
    """`a^2 + b^2` is positive whatever the signs of its columns."""
    return OPERATORS["pow"] in tree


def _keeps_sign(argument: Tree, may_be_zero: bool, low: float, values: Floats) -> Bools:
    results = compute(argument, {Column(columns_of(argument)[0]): np.append(low, values)})
    signed = results[1:] * (np.sign(results[0]) or 1.0)
    return np.asarray(signed >= 0 if may_be_zero or not results[0] else signed > 0)


def _edge(argument: Tree, may_be_zero: bool, low: float, floor: float) -> float | None:
    """The last value below `low` at which the argument keeps its sign, unless `floor` is enough."""
    values = np.maximum(low - (abs(low) or 1.0) * 2.0 ** np.arange(-40, 60), floor)
    for _ in range(_REFINEMENTS):
        values = np.append(low, values)
        if (is_kept := _keeps_sign(argument, may_be_zero, low, values)).all():
            return None
        first = max(1, int(is_kept.argmin()))
        values = np.linspace(values[first - 1], values[first], 1025)
    return float(values[0])
