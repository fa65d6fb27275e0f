"""Reads a list's members as people do: a column, its sign, and whether it is standardised."""

from typing import NamedTuple

from symbed.formula.directions import monotonicity_of
from symbed.formula.operators import Operator
from symbed.formula.spans import Span
from symbed.formula.tree import Category, Column, Constant, Lookup, Tree, call, columns_of, constant


class Member(NamedTuple):
    column: str
    sign: float
    # The column, its logarithm or a level. It is empty if the member has none of the usual forms.
    base: Tree
    is_standardised: bool = False
    # The number from which a reverse-scored item is subtracted: the 7 of `7 - A1`.
    reversal_total: float = 0.0


def member_in(form: Tree) -> Member:
    """The usual forms are `a`, `-a`, `7 - a` and `-(log(a) - 4)/0.7`, or parts of the last."""
    name = columns_of(form)[0]
    column: Tree = (Column(name),)
    form = _with_column(form, column)
    match form:
        case (Constant(turn), Column(), Operator(name="sub")):
            return Member(name, -1.0, column, reversal_total=turn)
    signed, scale = _without_constant(form, "quotient")
    is_reversed = signed[-1:] == call("neg")
    base, centre = _without_constant(signed[:-1] if is_reversed else signed, "sub", "add")
    logs = call("log", column), call("log", call("add", column, constant(1)))
    is_level = len(base) == 1 and isinstance(base[0], Category)
    if (is_level or base in (column, *logs)) and scale >= 0:
        return Member(name, -1.0 if is_reversed else 1.0, base, bool(scale or centre))
    return Member(name, monotonicity_of(form, lambda _: Span()).directions[name], ())


def _with_column(form: Tree, column: Tree) -> Tree:
    """An answer in words reads as its points: `lookup(a, "No": -1, "Yes": 0) + 2` is `a`."""
    for place, node in enumerate(form):
        if isinstance(node, Lookup):
            match form[place + 1 : place + 3]:
                case (Constant(), Operator(name="add")):
                    return (*form[:place], *column, *form[place + 3 :])
            return (*form[:place], *column, *form[place + 1 :])
    return form


def _without_constant(tree: Tree, *operators: str) -> tuple[Tree, float]:
    match tree[-2:]:
        case (Constant(value), Operator(name=name)) if name in operators:
            return tree[:-2], value
    return tree, 0.0
