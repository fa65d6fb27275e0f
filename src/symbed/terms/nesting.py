"""The free style's proposer: it rewrites any part of a term, so that functions may nest."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Operator
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Column, Constant, Node, Tree, call, constant, substitute

# `s` is the part that is rewritten, and `b` a partner. The other letters are guessed constants: q
# is a value of s, and k one of b; c and h are the ratio of their spreads and of their sizes; r is
# a rate, w a frequency, and o an offset that makes s positive.
_PATTERNS = [
    parse_tree(text)
    for text in (
        *("b", "s + c*b", "s - c*b", "s + b", "s - b", "max(s, h*b)", "min(s, h*b)"),
        *("s*b", "s*b", "div(s, b)", "div(b, s)", "s*(b - k)", "(s - q)*b", "(s - q)*(b - k)"),
        *("(s - q)^2", "s^2", "abs(s - q)", "max(s, q)", "min(s, q)"),
        *("sqrtabs(s)", "logabs(s)", "logabs(s + o)", "sigmoid(r*(s - q))", "expcap(r*s)"),
        *("sin(w*s)", "cos(w*s)"),
    )
]
_GUARDED: dict[Node, Node] = {
    call(name)[0]: call(safe)[0]
    for name, safe in (
        ("quotient", "div"),
        ("sqrt", "sqrtabs"),
        ("log", "logabs"),
        ("exp", "expcap"),
    )
}
# The shares of the rewrites that are of the whole term, and that only cut a part out.
_WHOLE, _CUT = 0.5, 0.05


def rewrites(
    terms: Sequence[Tree],
    partners: Sequence[Tree],
    read: Callable[[Tree], Floats],
    rng: np.random.Generator,
    count: int,
) -> Iterator[tuple[int, Tree]]:
    """About `count` random ones, each after the place of the term that it came from.

    A partner may be listed several times, to be drawn more often. The caller checks the result's
    size and operators, and that it has values.
    """
    spans, known = [_spans(tree) for tree in terms], dict[Tree, tuple[Floats, float, float]]()

    def about(tree: Tree) -> tuple[Floats, float, float]:
        if tree not in known:
            values = np.nan_to_num(read(tree))
            known[tree] = values, float(deviation(values, 0)), float(np.abs(values).mean())
        return known[tree]

    for whole, cut, *draws in rng.random((count * bool(terms and partners), 9)).tolist():
        place = int(draws[0] * len(terms))
        tree, parts = terms[place], spans[place]
        if not parts:
            continue
        start, end = parts[-1 if whole < _WHOLE else int(draws[1] * len(parts))]
        if cut < _CUT:
            inner = [(a, b) for a, b in parts if start <= a and b < end] or [(start, end)]
            yield place, tree[:start] + tree[slice(*inner[int(draws[2] * len(inner))])] + tree[end:]
            continue
        part, partner = tree[start:end], partners[int(draws[2] * len(partners))]
        (values, spread, size), (others, their_spread, their_size) = about(part), about(partner)
        if not (0 < spread < 1e150 and 0 < their_spread < 1e150):
            continue
        scale = 2 ** (4 * draws[4] - 2)
        guesses = {
            "q": values[int(draws[5] * len(values))],
            "k": others[int(draws[6] * len(others))],
            "c": scale * spread / their_spread / 2,
            "h": scale**0.5 * size / their_size,
            "r": (1 if draws[6] < 0.5 else -1) * scale / spread,
            "w": scale / spread / 1.5,
            "o": scale * spread / 8 - values.min(),
        }
        pattern = _PATTERNS[int(draws[3] * len(_PATTERNS))]
        slots: dict[Node, Tree] = {Column("s"): part, Column("b"): partner}
        slots |= {
            node: constant(to_digits(guesses[node.name], 3))
            for node in pattern
            if isinstance(node, Column) and node.name in guesses
        }
        yield place, tree[:start] + substitute(pattern, slots) + tree[end:]


def guarded(tree: Tree) -> Tree:
    """With operators that have a value anywhere, as no floor protects a rewritten part.

    It is empty if there is no such form, as for a fractional power.
    """
    exponents = (before for before, node in pairwise(tree) if (node,) == call("pow"))
    if any(
        not isinstance(node, Constant) or node.value % 1 or node.value < 0 for node in exponents
    ):
        return ()
    return tuple(_GUARDED.get(node, node) for node in tree)


def _spans(tree: Tree) -> list[tuple[int, int]]:
    """Where each part that is more than a constant starts and ends. The whole is last."""
    heights = [0, *accumulate(1 - node.arity if isinstance(node, Operator) else 1 for node in tree)]
    return [
        (next(a for a in range(end - 1, -1, -1) if heights[a] == heights[end] - 1), end)
        for end, node in enumerate(tree, 1)
        if not isinstance(node, Constant)
    ]
