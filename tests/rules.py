"""Checks a formula's terms against the rules of a plain model, apart from any search."""

from typing import NamedTuple

from symbed.formula.algebra import summands_of
from symbed.formula.operators import OPERATORS, Operator
from symbed.formula.tree import (
    AnyLookup,
    Category,
    Column,
    Constant,
    Missing,
    Statistic,
    columns_of,
    fold,
)

_ARITHMETIC = ("add", "sub", "mul", "quotient", "div", "neg", "pow")


class _Part(NamedTuple):
    leaves: frozenset
    is_bare: bool = False
    has_function: bool = False


def terms_of(formula):
    def flatten(summands):
        for summand in summands:
            if summand.inside:
                yield from flatten(summand.inside)
            else:
                yield summand._replace(weight=1.0).tree

    return list(flatten(summands_of(formula._tree)))


def is_balance(term):
    """A mean of logged parts, less another."""
    outer = [node for node in term if not isinstance(node, Column | Statistic)]
    return (
        outer[-1:] == [OPERATORS["sub"]]
        and set(outer[:-1]) <= {OPERATORS["log"]}
        and all(
            OPERATORS["log"] in part for n in term if isinstance(n, Statistic) for part in n.parts
        )
        and len(outer) - 1 == sum(isinstance(node, Column) for node in term)
    )


def broken_rules(term, has_sequences=False):
    leaves = {node for node in term if not isinstance(node, Constant | Operator)}
    broken = set()
    if len({getattr(leaf, "column", leaf) for leaf in leaves}) > 3:
        broken.add("more than three columns")
    if not has_sequences and any(isinstance(n, Statistic) and n.is_range for n in leaves):
        broken.add("a range of columns that are no sequence")

    def leaf(node):
        varies = not isinstance(node, Constant)
        read = frozenset(columns_of((node,)))
        return _Part(read, varies, isinstance(node, Category | AnyLookup | Missing))

    def apply(operator, parts):
        varying, name = [part for part in parts if part.leaves], operator.name
        is_function, holds_function = name not in _ARITHMETIC, any(p.has_function for p in parts)
        checks = {
            "a function in a function": is_function and holds_function,
            "two varying arguments": is_function and len(varying) > 1,
            "a wave or a squash of several columns": name in ("sin", "cos", "tanh", "sigmoid")
            and len(varying[0].leaves) > 1,
            "a sum that is not bare": name in ("add", "sub")
            and len(varying) == 2
            and not all(part.is_bare for part in parts)
            and not is_balance(term),
        }
        broken.update(rule for rule, is_broken in checks.items() if is_broken)
        read = frozenset().union(*(part.leaves for part in parts))
        return _Part(read, False, is_function or holds_function)

    fold(term, leaf, apply)
    return broken


def share_plain(formulas, has_sequences=False):
    terms = [term for formula in formulas for term in terms_of(formula)]
    return sum(not broken_rules(term, has_sequences) for term in terms) / len(terms)
