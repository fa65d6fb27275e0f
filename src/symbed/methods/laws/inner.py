"""Statistics of an inner expression over a whole stretch of columns, such as `mean(x^2 for …)`.

The expressions are enumerated, not chosen. A histogram of each row turns the means of all those
in `x` alone into one matrix product, accurate enough to search with.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Ints
from symbed.formula.parser import parse_tree
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Tree,
    call,
    constant,
    count_nodes,
    substitute,
)
from symbed.tables.training import Training
from symbed.terms.families import Family, listed

_BINS = 2048
_OPERATORS_DEEP, _DEGREE = 3, 4
_UNARY = ("x^2", "x^3", "abs(x)", "sqrtabs(x)", "sin(x)", "cos(x)")
# In radians over half the range of the values.
_TURNS = np.arange(1.0, 220, 1.0)
_X: Tree = (MEMBER,)


def inner(text: str) -> Tree:
    return parse_tree(text, [], [MEMBER.name, POSITION.name, PREVIOUS.name])


@cache
def _enumerated() -> list[tuple[Tree, float]]:
    """Expressions of up to three operators and their costs, without repeats."""
    probe = np.array([-2.3, -0.7, 0.4, 1.1, 1.9])
    levels, seen = [[_X], [inner("x^4"), inner("logabs(x)")]], set()
    found: list[tuple[Tree, float]] = []
    for size in range(1, _OPERATORS_DEEP + 1):
        trees = [substitute(inner(u), {MEMBER: tree}) for u in _UNARY for tree in levels[size - 1]]
        for left, right in combinations_with_replacement(range(size), 2):
            if left + right == size - 1:
                trees += [call("mul", a, b) for a, b in product(levels[left], levels[right])]
        trees, levels[size:] = [*(levels[1] if size == 1 else []), *trees], [[]]
        for tree in trees:
            key = tuple(f"{value:.8g}" for value in compute(tree, {MEMBER: probe}))
            if key not in seen:
                seen.add(key)
                found.append((tree, 1.5 + 2.5 * size))
                levels[size] += [tree] if tree != inner("logabs(x)") else []
    return found


def _with_constants(low: float, high: float) -> list[tuple[Tree, float]]:
    found, half = [], (high - low) / 2
    for wave, (number, turn) in product(("cos", "sin"), enumerate(_TURNS)):
        tree = call(wave, call("mul", constant(turn / half), _X))
        found.append((tree, 8 + np.log(1 + number)))
        if turn < 40:
            found += [(call("mul", inner(f), tree), 13 + np.log(turn)) for f in ("x", "x^2")]
    for level in map(constant, np.linspace(low, high, 12)[1:-1]):
        found += [(call("abs", call("sub", _X, level)), 9.0)]
    return found


def histogram_family(
    training: Training, rows: Floats, run: Ints, allows: Callable[[Tree], bool]
) -> Family:
    low, high = rows[:, run].min(), rows[:, run].max()
    grid = np.linspace(low, high, 2 * _BINS - 1)
    kept, table = [], []
    for tree, cost in [*_enumerated(), *_with_constants(low, high)]:
        with np.errstate(all="ignore"):
            values = compute(tree, {MEMBER: grid}) if allows(tree) else np.full(3, np.nan)
            # What changes within a bin cannot be read from a histogram.
            blur = np.abs(values[1::2] - (values[2::2] + values[:-1:2]) / 2).mean()
            if blur < 0.01 * values.std() < 1e90:
                kept.append((tree, cost))
                table.append(values[::2])
    count, by_bin = len(kept), np.reshape(table, (len(kept), _BINS))
    placed = [index for index, (_, cost) in enumerate(kept) if cost < 8 and allows(inner("i*x"))]
    kept += [(call("mul", (POSITION,), kept[i][0]), kept[i][1] + 2) for i in placed]

    def means(values: Floats) -> Floats:
        places = np.clip((values[:, run] - low) / (high - low) * (_BINS - 1), 0, _BINS - 1 - 1e-9)
        bins, shares = places.astype(int) + _BINS * np.arange(len(values))[:, None], places % 1
        out = np.empty((len(kept), len(values)))
        for part, which, weights in (
            (out[:count], slice(None), 1.0),
            (out[count:], placed, np.arange(1.0, len(run) + 1)),
        ):
            counts = np.bincount(
                bins.ravel(), (weights * (1 - shares)).ravel(), _BINS * len(values)
            )
            counts += np.bincount(bins.ravel() + 1, (weights * shares).ravel(), len(counts))
            part[:] = by_bin[which] @ counts.reshape(-1, _BINS).T / len(run)
        return out

    return Family(
        means,
        lambda index: training.statistic("mean", run.tolist(), kept[index][0]),
        [2 + len(tree) for tree, _ in kept],
        np.array([cost for _, cost in kept]),
    )


def neighbour_family(training: Training, run: Ints, allows: Callable[[Tree], bool]) -> Family:
    """What a histogram cannot give: expressions in the previous column, and other statistics.

    With the histogram's, its means span every polynomial in `x` and `prev` up to the fourth degree.
    """
    pairs = [
        "*".join(name + f"^{power}" * (power > 1) for name, power in own if power)
        for a, b in product(range(_DEGREE), range(1, _DEGREE + 1))
        for own in [(("x", a), ("prev", b))]
        if a + b <= _DEGREE
    ]
    pairs += ["(x - prev)^2", "abs(x - prev)"]
    kinds = [("mean", text) for text in ("i*x", *pairs, *(f"i*{pair}" for pair in pairs))]
    kinds += [(name, text) for name in ("min", "max", "std") for text in ("abs(x)", "x - prev")]
    trees = [training.statistic(name, run.tolist(), inner(text)) for name, text in kinds]
    trees = list(filter(allows, trees))
    return listed(training, trees, np.array([count_nodes(tree) - 1.0 for tree in trees]))
