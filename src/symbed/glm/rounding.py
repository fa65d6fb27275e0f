"""Writes results as people would: few digits, and sums with the largest term first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from symbed.formula.algebra import tidy
from symbed.formula.digits import to_digits
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Constant, Statistic, Tree, call, constant, count_nodes


def constants_of(tree: Tree) -> list[float]:
    """The constants that can be tuned, also inside statistics. Exponents are not among them."""
    found: list[float] = []
    with_constants(tree, found.append)
    return found


def with_constants(tree: Tree, change: Callable[[float], float | None]) -> Tree:
    nodes = list(tree)
    for place, node in enumerate(tree):
        if isinstance(node, Statistic) and node.inner:
            nodes[place] = replace(node, inner=with_constants(node.inner, change))
        elif isinstance(node, Constant) and tree[place + 1 : place + 2] != call("pow"):
            value = change(node.value)
            nodes[place] = node if value is None else constant(value)[0]
    return tuple(nodes)


def set_constants(tree: Tree, values: Sequence[float] | Iterator[float]) -> Tree:
    remaining = iter(values)
    return with_constants(tree, lambda _: next(remaining))


def rounded(tree: Tree, is_good: Callable[[Tree], bool], least: int = 3) -> Tree:
    """Each constant in turn gets the fewest digits, from `least`, that leave the tree good."""
    values = constants_of(tree)
    for place, exact in enumerate(values):
        for digits in range(least, 18):
            values[place] = to_digits(exact, digits) if digits else 0.0
            if values[place] == exact or is_good(set_constants(tree, values)):
                break
    simple = simplify(set_constants(tree, values), in_decimal=True)
    # Collecting like terms can add weights, and so nodes that a limit does not allow.
    return min(tidy(simple), simple, key=count_nodes)


def _times(weight: float, tree: Tree) -> Tree:
    """The weight goes with the first factor, so that `2*a*b` needs no brackets."""
    if isinstance(tree[0], Constant) and tree[-1:] == call("mul") and _first_factor(tree) == 1:
        return (*constant(weight * tree[0].value), *tree[1:])
    end = _first_factor(tree)
    return (*call("mul", constant(weight), tree[:end]), *tree[end:])


def _first_factor(tree: Tree) -> int:
    """Where the first factor of a chain of products ends."""
    height, end = 0, 1
    for place, node in enumerate(tree):
        height += 1 - getattr(node, "arity", 0)
        if height == 1 and (node,) != call("mul"):
            end = place + 1
    return end
