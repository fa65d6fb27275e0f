"""The user's own operators: formulas in `x` whose `?` constants are fitted."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Tree, Variable, unknowns_of

ARGUMENT = Variable("x")
# The grid of guesses grows exponentially with the unknowns, so both are limited.
_MOST_UNKNOWNS, _MOST_GUESSES = 4, 60


def parse_patterns(texts: Iterable[object]) -> list[Tree]:
    patterns = []
    for text in map(str, texts):
        try:
            tree = parse_tree(text, [], [ARGUMENT.name], takes_unknowns=True)
        except SymbedError as error:
            raise SymbedError(
                f"The pattern {text!r} must be a formula in x alone. {error}"
            ) from None
        if ARGUMENT not in tree or len(unknowns_of(tree)) > _MOST_UNKNOWNS:
            raise SymbedError(
                f"The pattern {text!r} needs an x, and at most {_MOST_UNKNOWNS} of ?."
            )
        patterns.append(tree)
    return patterns


def guesses_for(pattern: Tree, values: Floats, is_fine: bool = False) -> list[tuple[float, ...]]:
    """A random sample from a grid of round constants that suit `x`, after the user's guesses."""
    spread, unknowns = float(standard_deviation(values)) or 1.0, unknowns_of(pattern)
    sizes = [1, 2, *np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9]), spread / 3, 3 * spread]
    sizes += [rate / spread for rate in (0.3, 0.6, 1, 1.5, 2, 3, 4.5, -0.5, -1.5)]
    if is_fine and len(unknowns) == 1:
        sizes += [*np.quantile(values, np.linspace(0, 1, 25)), *(np.arange(0.2, 8, 0.2) / spread)]
        sizes += [digit * 10.0**power for digit in (1, 2, 5) for power in range(-4, 7)]
    round_sizes = list(dict.fromkeys(to_digits(size, 2) for size in sizes if size))
    options = [
        round_sizes if unknown.guess is None else [unknown.guess, *round_sizes]
        for unknown in unknowns
    ]
    grid, count = list(product(*options)), _MOST_GUESSES * (5 if is_fine else 1)
    chosen = dict.fromkeys([0, *np.random.default_rng(0).permutation(len(grid))[:count]])
    return [tuple(float(value or 0) for value in grid[index]) for index in chosen]
