"""Writes a formula as a reader would: flat sums and products, with like terms collected.

Unlike the simplifier's rules, these may change the last bits of a result.
"""

import operator as arithmetic
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import partial, reduce
from typing import NamedTuple

from symbed.formula.operators import Operator
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Tree, call, constant, fold

DECIMAL_OPERATORS = {
    "add": arithmetic.add,
    "sub": arithmetic.sub,
    "mul": arithmetic.mul,
    "div": arithmetic.truediv,
    "quotient": arithmetic.truediv,
}


def decimal_arithmetic(name: str, *values: float) -> float:
    """Arithmetic on the printed digits, so that 0.19*0.29 is exactly 0.0551."""
    return float(DECIMAL_OPERATORS[name](*(Decimal(repr(float(value))) for value in values)))


class Summand(NamedTuple):
    """One term of a sum: a weight, times the factors `above`, divided by those `below`."""

    weight: float
    above: tuple[Tree, ...] = ()
    below: tuple[Tree, ...] = ()
    # The summands in brackets, where this is only a weight times a sum.
    inside: "tuple[Summand, ...]" = ()

    @property
    def key(self) -> object:
        """Equal for like terms: those with the same factors, in any order."""
        return tuple(frozenset(Counter(side).items()) for side in (self.above, self.below))

    @property
    def is_constant(self) -> bool:
        return not (self.above or self.below)

    def times(self, weight: float) -> "Summand":
        return self._replace(weight=decimal_arithmetic("mul", self.weight, weight))

    @property
    def tree(self) -> Tree:
        factors = list(self.above)
        if not factors or abs(self.weight) != 1:
            factors.insert(0, constant(self.weight))
        elif self.weight < 0:
            factors[0] = call("neg", factors[0])
        return reduce(partial(call, "quotient"), self.below, reduce(partial(call, "mul"), factors))


def tidy(tree: Tree) -> Tree:
    """The tree as a flat sum of products, with like terms collected."""
    return total_of(summands_of(tree))


def summands_of(tree: Tree) -> list[Summand]:
    return _collect_terms(fold(tree, _leaf, _apply))


def total_of(summands: Iterable[Summand]) -> Tree:
    """The sum as a tree, in which a negative weight becomes a subtraction."""
    first, *rest = list(summands) or [Summand(0.0)]
    nodes = list(first.tree)
    for summand in rest:
        unsigned = summand._replace(weight=abs(summand.weight))
        nodes += call("sub" if summand.weight < 0 else "add", unsigned.tree)
    return tuple(nodes)


def _leaf(node: Leaf) -> list[Summand]:
    return [Summand(node.value) if isinstance(node, Constant) else Summand(1.0, ((node,),))]


def _apply(operator: Operator, parts: list[list[Summand]]) -> list[Summand]:
    match operator.name, parts:
        case "add", [a, b]:
            return a + b
        case "sub", [[a], [b]] if _is_balance(a.tree, b.tree):
            return [Summand(1.0, (call("sub", a.tree, b.tree),))]
        case "sub", [a, b]:
            return a + [summand.times(-1) for summand in b]
        case "neg", [a]:
            return [summand.times(-1) for summand in a]
        case "mul", [a, b]:
            left, right = _as_one_summand(a), _as_one_summand(b)
            for scale, other in ((left, right), (right, left)):
                if scale.is_constant:
                    return [other.times(scale.weight)]
            weight = decimal_arithmetic("mul", left.weight, right.weight)
            return [Summand(weight, left.above + right.above, left.below + right.below)]
        case "quotient", [a, b]:
            numerator = _as_one_summand(a)
            return [
                Summand(
                    numerator.weight,
                    numerator.above,
                    (*numerator.below, total_of(_collect_terms(b))),
                )
            ]
    arguments = [total_of(_collect_terms(part)) for part in parts]
    return [Summand(1.0, (call(operator.name, *arguments),))]


def is_mean_of_logs(node: object) -> bool:
    """Whether it is the logarithm of a geometric mean, as on one side of a balance."""
    if not isinstance(node, Statistic):
        return False
    return node.name == "mean" and not node.inner and all(map(_is_log, node.parts))


def _is_log(tree: Tree) -> bool:
    return type(tree[0]) is Column and tree[1:] == call("log")


def _is_balance(*sides: Tree) -> bool:
    """Whether the sides make a log-ratio of geometric means, which must stay one term."""
    single_parts = [side for side in sides if len(side) > 1 or not is_mean_of_logs(side[0])]
    return len(single_parts) < 2 and all(map(_is_log, single_parts))


def _as_one_summand(summands: list[Summand]) -> Summand:
    """A sum of several is put in brackets."""
    summands = _collect_terms(summands) or [Summand(0.0)]
    if len(summands) == 1:
        return summands[0]
    return Summand(1.0, (total_of(summands),), (), tuple(summands))


def _collect_terms(summands: list[Summand]) -> list[Summand]:
    """Add up like terms.

    Brackets are multiplied out where their weight is ±1, or they hide a term that stands elsewhere.
    """
    counts = Counter(term.key for summand in summands for term in summand.inside or (summand,))
    opened: list[Summand] = []
    for summand in summands:
        hides_like_term = any(counts[term.key] > 1 for term in summand.inside)
        if summand.inside and (abs(summand.weight) == 1 or hides_like_term):
            opened += [term.times(summand.weight) for term in summand.inside]
        else:
            opened.append(summand)
    if len(opened) > len(summands):
        return _collect_terms(opened)
    totals: dict[object, Summand] = {}
    for summand in opened:
        earlier = totals.get(summand.key, summand._replace(weight=0.0))
        weight = decimal_arithmetic("add", earlier.weight, summand.weight)
        totals[summand.key] = earlier._replace(weight=weight)
    terms = [term for term in totals.values() if term.weight]
    # A constant goes last, unless it leads, as in `7 - a`.
    return terms[:1] + sorted(terms[1:], key=lambda term: term.is_constant)
