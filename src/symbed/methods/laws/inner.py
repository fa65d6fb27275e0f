"""Statistics of an inner expression over a whole stretch of columns, such as `mean(x^2 for …)`.

The expressions are enumerated. A histogram of each row, by linear binning, turns the means of all
those in `x` alone into one matrix product, which is accurate enough to search with.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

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
from symbed.terms.families import Family, family_of

# Waves are tried with up to this many radians in half the range, and the fastest still spans about
# thirty bins.
_MOST_RADIANS, _BINS = 220, 2048
# Each operator more multiplies the number of expressions by about eight.
_MOST_OPERATORS = 3
_UNARY = ("x^2", "x^3", "abs(x)", "sqrtabs(x)", "sin(x)", "cos(x)")
_X: Tree = (MEMBER,)


def parse_inner(text: str) -> Tree:
    return parse_tree(text, [], [MEMBER.name, POSITION.name, PREVIOUS.name])


@cache
def _short_expressions() -> list[tuple[Tree, float]]:
    """All expressions of a few operators, with their penalties.

    Two that agree at a few points count as one (observational equivalence).
    """
    points, seen = np.array([-2.3, -0.7, 0.4, 1.1, 1.9]), set()
    logarithm, by_size, expressions = parse_inner("logabs(x)"), [[_X]], []
    for size in range(1, _MOST_OPERATORS + 1):
        trees = [parse_inner("x^4"), logarithm] if size == 1 else []
        trees += [substitute(parse_inner(f), {MEMBER: x}) for f in _UNARY for x in by_size[-1]]
        for left in range((size + 1) // 2):
            pairs = product(by_size[left], by_size[size - 1 - left])
            trees += [call("mul", *pair) for pair in pairs]
        new = []
        for tree in trees:
            values = tuple(f"{value:.8g}" for value in compute(tree, {MEMBER: points}))
            if values not in seen:
                seen.add(values)
                new.append(tree)
        expressions += [(tree, 1.5 + 2.5 * size) for tree in new]
        # Nothing is built on the logarithm.
        by_size.append([tree for tree in new if tree != logarithm])
    return expressions


def _expressions_with_constants(low: float, high: float) -> list[tuple[Tree, float]]:
    """Waves on a grid of frequencies, and distances from a grid of points, with their penalties."""
    expressions, half_range = [], (high - low) / 2
    for name, radians in product(("cos", "sin"), range(1, _MOST_RADIANS)):
        wave = call(name, call("mul", constant(radians / half_range), _X))
        expressions.append((wave, 8 + np.log(radians)))
        if radians < 40:
            for amplitude in map(parse_inner, ("x", "x^2")):
                expressions.append((call("mul", amplitude, wave), 13 + np.log(radians)))
    for centre in np.linspace(low, high, 12)[1:-1]:
        expressions.append((call("abs", call("sub", _X, constant(centre))), 9.0))
    return expressions


def histogram_family(
    training: Training, rows: Floats, stretch: Ints, allows: Callable[[Tree], bool]
) -> Family:
    """The means of expressions in `x`, and of the simplest ones times the position `i`."""
    low, high = rows[:, stretch].min(), rows[:, stretch].max()
    # The grid holds the bins' centres and the points between them.
    grid = np.linspace(low, high, 2 * _BINS - 1)
    trees, penalties, by_bin = [], [], []
    for tree, penalty in [*_short_expressions(), *_expressions_with_constants(low, high)]:
        if not allows(tree):
            continue
        values = compute(tree, {MEMBER: grid})
        # What changes within a bin cannot be read from a histogram.
        interpolation_error = np.abs(values[1::2] - (values[2::2] + values[:-1:2]) / 2).mean()
        if interpolation_error < 0.01 * values.std() < 1e90:
            trees.append(tree)
            penalties.append(penalty)
            by_bin.append(values[::2])
    table = np.reshape(by_bin, (-1, _BINS))
    simplest = [index for index, penalty in enumerate(penalties) if penalty < 8]
    if not allows(parse_inner("i*x")):
        simplest = []
    trees += [call("mul", (POSITION,), trees[index]) for index in simplest]
    penalties += [penalties[index] + 2 for index in simplest]

    def means(values: Floats) -> Floats:
        scaled = (values[:, stretch] - low) / (high - low) * (_BINS - 1)
        scaled = np.clip(scaled, 0, _BINS - 1 - 1e-9)
        bins = (scaled.astype(int) + _BINS * np.arange(len(values))[:, None]).ravel()
        upper_shares = scaled % 1

        def histograms(weights: Floats | float) -> Floats:
            counts = np.bincount(bins, (weights * (1 - upper_shares)).ravel(), _BINS * len(values))
            counts += np.bincount(bins + 1, (weights * upper_shares).ravel(), len(counts))
            return np.asarray(counts, float).reshape(-1, _BINS).T

        positions = np.arange(1.0, len(stretch) + 1)
        sums = np.vstack([table @ histograms(1.0), table[simplest] @ histograms(positions)])
        return sums / len(stretch)

    def build(index: int) -> Tree:
        return training.statistic("mean", stretch.tolist(), trees[index])

    return Family(means, build, [2 + len(tree) for tree in trees], np.array(penalties))


def neighbour_family(training: Training, stretch: Ints, allows: Callable[[Tree], bool]) -> Family:
    """What a histogram cannot give: expressions in the previous column, and other statistics.

    With the histogram's, its means span every polynomial in `x` and `prev` up to the fourth degree.
    """
    pairs = ["prev", "prev^2", "prev^3", "prev^4", "x*prev", "x*prev^2", "x*prev^3", "x^2*prev"]
    pairs += ["x^2*prev^2", "x^3*prev", "(x - prev)^2", "abs(x - prev)"]
    kinds = [("mean", text) for text in ("i*x", *pairs, *(f"i*{pair}" for pair in pairs))]
    kinds += product(("min", "max", "std"), ("abs(x)", "x - prev"))
    trees = [training.statistic(name, stretch.tolist(), parse_inner(text)) for name, text in kinds]
    trees = list(filter(allows, trees))
    return family_of(training, trees, np.array([count_nodes(tree) - 1.0 for tree in trees]))
