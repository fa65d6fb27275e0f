"""Subtree mutation for the free style: it rewrites any part of a term, so that functions nest."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Operator
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Column, Constant, Node, Tree, constant, substitute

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
# The probability that the whole term is rewritten, which keeps what it has found; and that a part
# is only replaced by one inside it, which lets terms get smaller again.
_WHOLE, _HOIST = 0.5, 0.05


def rewrites(
    terms: Sequence[Tree],
    partners: Sequence[Tree],
    read: Callable[[Tree], Floats],
    rng: np.random.Generator,
    count: int,
) -> Iterator[tuple[int, Tree]]:
    """About `count` random mutations, each after the index of the term that it came from.

    A partner may be listed several times, to be drawn more often. The caller checks the result's
    size and operators, and that it has values.
    """
    if not (terms and partners):
        return
    spans = [_spans(tree) for tree in terms]

    @cache
    def summary(tree: Tree) -> tuple[Floats, float, float]:
        values = np.nan_to_num(read(tree))
        return values, float(standard_deviation(values, 0)), float(np.abs(values).mean())

    for draws in rng.random((count, 9)).tolist():
        for_whole, for_hoist, for_term, for_part, for_partner, for_pattern, *for_constants = draws
        index = _pick(range(len(terms)), for_term)
        tree, parts = terms[index], spans[index]
        if not parts:
            continue
        start, end = parts[-1] if for_whole < _WHOLE else _pick(parts, for_part)
        if for_hoist < _HOIST:
            inner = [span for span in parts if start <= span[0] and span[1] < end] or [(start, end)]
            yield index, tree[:start] + tree[slice(*_pick(inner, for_partner))] + tree[end:]
            continue
        part, partner = tree[start:end], _pick(partners, for_partner)
        values, spread, size = summary(part)
        partner_values, partner_spread, partner_size = summary(partner)
        if not (0 < spread < 1e150 and 0 < partner_spread < 1e150):
            continue
        for_scale, for_value, for_other = for_constants
        scale = 2 ** (4 * for_scale - 2)
        guesses = {
            "q": _pick(values, for_value),
            "k": _pick(partner_values, for_other),
            "c": scale * spread / partner_spread / 2,
            "h": scale**0.5 * size / partner_size,
            "r": (1 if for_other < 0.5 else -1) * scale / spread,
            "w": scale / spread / 1.5,
            "o": scale * spread / 8 - values.min(),
        }
        pattern = _pick(_PATTERNS, for_pattern)
        slots: dict[Node, Tree] = {Column("s"): part, Column("b"): partner}
        for node in pattern:
            if isinstance(node, Column) and node.name in guesses:
                slots[node] = constant(to_digits(guesses[node.name], 3))
        yield index, tree[:start] + substitute(pattern, slots) + tree[end:]


def _pick(options: Any, draw: float) -> Any:
    """The option that a uniform draw from 0 to 1 falls on."""
    return options[int(draw * len(options))]


def _spans(tree: Tree) -> list[tuple[int, int]]:
    """Where each subtree other than a constant starts and ends. The whole tree is last."""
    heights = [0, *accumulate(1 - node.arity if isinstance(node, Operator) else 1 for node in tree)]
    return [
        (next(a for a in range(end - 1, -1, -1) if heights[a] == heights[end] - 1), end)
        for end, node in enumerate(tree, 1)
        if not isinstance(node, Constant)
    ]
