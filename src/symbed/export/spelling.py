"""What the runnable exports share: spelling a tree, and statistics as plain arithmetic."""

import re
from collections.abc import Callable, Sequence

from symbed.formula.operators import OPERATORS, Binding, Operator
from symbed.formula.printer import Printed, print_operation
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Constant,
    Leaf,
    Statistic,
    Tree,
    constant,
    expand_tables,
    fold,
    substitute,
)

# A sum of more terms is added in groups, as parsers limit the depth of a tree.
LONGEST_SUM = 50
_SIMPLE = re.compile(r"[\w.$]+")
_STRINGS = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


def spell_operator(language: str, operator: Operator, arguments: list[Printed]) -> Printed:
    """An operator in a language of `Spelling`. Brackets around a bare name are dropped."""
    if operator.spelling is None:
        return print_operation(operator, arguments)
    template: str = getattr(operator.spelling, language)
    for place, (text, _) in enumerate(arguments):
        if _SIMPLE.fullmatch(text):
            template = re.sub(rf"(?<![A-Za-z])\((\{{{place}\}})\)", r"\1", template)
    return template.format(*(text for text, _ in arguments)), Binding.ATOM


def spell(
    tree: Tree,
    leaf: Callable[[Leaf], str],
    combine: Callable[[Operator, list[Printed]], Printed],
    number: Callable[[float], str] = repr,
) -> Printed:
    """A tree in another language. `leaf` must give text that needs no brackets."""

    def spell_leaf(node: Leaf) -> Printed:
        if isinstance(node, Constant):
            return number(node.value), Binding.SIGN if node.value < 0 else Binding.ATOM
        return leaf(node), Binding.ATOM

    return fold(expand_tables(tree), spell_leaf, combine)


def entries(node: Statistic) -> list[Tree]:
    """What a statistic summarises: its members, or its inner expression of each."""
    members, inner = node.parts, node.inner or (MEMBER,)
    first = 1 if PREVIOUS in inner else 0
    return [
        substitute(inner, {MEMBER: members[k], POSITION: constant(k + 1), PREVIOUS: members[k - 1]})
        for k in range(first, len(members))
    ]


def total(terms: Sequence[Printed]) -> str:
    """The sum of the terms, in brackets."""
    if len(terms) > LONGEST_SUM:
        starts = range(0, len(terms), LONGEST_SUM)
        groups = [total(terms[start : start + LONGEST_SUM]) for start in starts]
        return total([(text, Binding.ATOM) for text in groups])
    result = terms[0]
    for term in terms[1:]:
        result = print_operation(OPERATORS["add"], [result, term])
    return f"({result[0]})"


def slope_contrasts(count: int) -> tuple[dict[int, float], float]:
    """The least-squares slope of so many values against their positions, from opposite pairs.

    It is the sum of `weight*(values[k] - values[-1 - k])`, over a divisor. This gives the weight
    for each k, and the divisor.
    """
    centred = [k - (count - 1) / 2 for k in range(count)]
    weights = {k: centred[k] for k in range(count // 2, count)}
    return weights, sum(position**2 for position in centred) or 1.0


def slope(terms: Sequence[Printed], number: Callable[[float], str] = repr) -> str:
    weights, divisor = slope_contrasts(len(terms))
    products = []
    for k, weight in weights.items():
        rise = print_operation(OPERATORS["sub"], [terms[k], terms[-1 - k]])
        products.append(print_operation(OPERATORS["mul"], [rise, (number(weight), Binding.ATOM)]))
    return f"({total(products)}/{number(divisor)})"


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
