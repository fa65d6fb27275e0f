"""What the runnable exports share: spelling a tree, and statistics as plain arithmetic."""

import re
from collections.abc import Callable, Sequence

from symbed.formula.operators import OPERATORS, Binding, Operator
from symbed.formula.printer import Piece, printed
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Constant,
    Leaf,
    Statistic,
    Tree,
    constant,
    expanded,
    fold,
    substitute,
)

_SIMPLE = re.compile(r"[\w.$]+")
_STRINGS = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def apply(language: str, operator: Operator, arguments: list[Piece]) -> Piece:
    if operator.spelling is None:
        return printed(operator, arguments)
    template: str = getattr(operator.spelling, language)
    for place, (text, _) in enumerate(arguments):
        if _SIMPLE.fullmatch(text):
            template = re.sub(rf"(?<![A-Za-z])\((\{{{place}\}})\)", r"\1", template)
    return template.format(*(text for text, _ in arguments)), Binding.ATOM


def spell(
    tree: Tree,
    leaf: Callable[[Leaf], str],
    combine: Callable[[Operator, list[Piece]], Piece],
    number: Callable[[float], str] = repr,
) -> Piece:
    """`leaf` gives text that needs no brackets."""

    def piece(node: Leaf) -> Piece:
        if isinstance(node, Constant):
            return number(node.value), Binding.SIGN if node.value < 0 else Binding.ATOM
        return leaf(node), Binding.ATOM

    return fold(expanded(tree), piece, combine)


def entries(node: Statistic) -> list[Tree]:
    """What a statistic summarises: its members, or its inner expression of each."""
    parts = node.parts
    return [
        substitute(
            node.inner or (MEMBER,),
            {MEMBER: parts[k], POSITION: constant(k + 1), PREVIOUS: parts[k - 1]},
        )
        for k in range(PREVIOUS in node.inner, len(parts))
    ]


def total(pieces: Sequence[Piece]) -> str:
    """A sum in brackets. Long ones are grouped, as parsers limit the depth of a tree."""
    if len(pieces) > 50:
        groups = [total(pieces[start : start + 50]) for start in range(0, len(pieces), 50)]
        return total([(text, Binding.ATOM) for text in groups])
    result = pieces[0]
    for piece in pieces[1:]:
        result = printed(OPERATORS["add"], [result, piece])
    return f"({result[0]})"


def slope(pieces: Sequence[Piece], number: Callable[[float], str] = repr) -> str:
    steps = [k - (len(pieces) - 1) / 2 for k in range(len(pieces))]
    products = []
    for k in range(len(pieces) // 2, len(pieces)):
        rise = printed(OPERATORS["sub"], [pieces[k], pieces[-1 - k]])
        products.append(printed(OPERATORS["mul"], [rise, (number(steps[k]), Binding.ATOM)]))
    return f"({total(products)}/{number(sum(step**2 for step in steps) or 1.0)})"


def nesting(text: str, opening: str = r"\(") -> int:
    """How deep the brackets that start with the pattern `opening` lie in each other."""
    depths, deepest = [0], 0
    for match in re.finditer(rf"({opening})|\(|\)", _STRINGS.sub("", text)):
        if match[0] == ")":
            depths = depths[:-1] or [0]
        else:
            depths.append(depths[-1] + bool(match[1]))
            deepest = max(deepest, depths[-1])
    return deepest
