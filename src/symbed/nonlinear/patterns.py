"""Multi-start least squares for a formula with `?`, by variable projection (Golub and Pereyra).

Only the non-linear constants are searched for. The linear ones are solved exactly at each trial.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Operator
from symbed.formula.tree import (
    Category,
    Constant,
    Lookup,
    Node,
    Tree,
    Unknown,
    Variable,
    call,
    constant,
    expand_tables,
    unknowns_of,
)
from symbed.nonlinear.guesses import Guesses, Reader, roles_in
from symbed.nonlinear.least_squares import SEARCH_STEPS, TINY, levenberg_marquardt
from symbed.tables.sampling import evenly_spaced

# Each stage costs more for a start than the one before, so it takes fewer: this many are drawn at
# random, scanned along each constant, and refined by Levenberg–Marquardt.
_DRAWS, _SCANNED, _REFINED = 80, 3, 2
# A start need only lie in the right basin, which this many rows show.
_START_ROWS = 500


class Pattern:
    """A formula with `?` constants, on the rows that `read` sees. No `?` is inside a statistic."""

    def __init__(self, tree: Tree, read: Reader) -> None:
        self.tree = tree
        self.roles, self.linear = roles_in(tree)
        indices = range(len(self.roles))
        self.nonlinear = [index for index in indices if index not in self.linear]
        # Which constants are non-linear scale parameters.
        self.is_scale = np.array([role.is_scale for role in self.roles], bool)
        self.is_scale[self.linear] = False
        self._variables = [Variable(f"?{index}") for index in indices]
        remaining = iter(self._variables)
        self._tree: Tree = sum(
            (_with_variables(node, remaining) for node in expand_tables(tree)), ()
        )
        leaves = (n for n in self._tree if not isinstance(n, Operator | Constant | Variable))
        self._leaves: Any = {leaf: read((leaf,)) for leaf in leaves}

    def values(self, constants: Any) -> Floats:
        """Each constant is a number, or an array that broadcasts against the rows."""
        variables = dict(zip(self._variables, constants, strict=True))
        return np.asarray(compute(self._tree, self._leaves | variables))

    def basis(self, starts: Floats, n_rows: int) -> tuple[Floats, Floats]:
        """For each start: the basis function of each linear constant, and the offset."""
        n_linear, constants = len(self.linear), list(starts.T[:, :, None, None])
        # The formula is evaluated with all the linear constants at 0, and with each in turn at 1.
        for index, indicator in zip(self.linear, np.eye(n_linear + 1)[1:], strict=True):
            constants[index] = indicator[:, None]
        values = np.broadcast_to(self.values(constants), (len(starts), n_linear + 1, n_rows))
        return values[:, 1:] - values[:, :1], values[:, 0]

    def project(self, starts: Floats, y: Floats, root_weights: Floats) -> tuple[Floats, Floats]:
        """For each start: its constants with the linear ones solved, and its weighted residuals."""
        basis, offsets = self.basis(starts, len(y))
        basis, response = basis * root_weights, (y - offsets) * root_weights
        sizes = np.abs(basis).max(axis=2, keepdims=True) + TINY
        basis = basis / sizes
        is_undefined = ~np.isfinite(basis.sum(axis=(1, 2)) + response.sum(axis=1))
        basis[is_undefined], response[is_undefined] = 0, 0
        gram = basis @ basis.transpose(0, 2, 1) + 1e-13 * len(y) * np.eye(len(self.linear))
        coefficients = np.linalg.solve(gram, basis @ response[:, :, None])
        constants = starts.copy()
        constants[:, self.linear] = (coefficients / sizes)[:, :, 0]
        residuals = response - (coefficients * basis).sum(axis=1)
        residuals[is_undefined] = np.inf
        return constants, residuals

    def fit(self, y: Floats, root_weights: Floats, guesses: Guesses) -> tuple[Floats, float]:
        """The best constants, and their sum of squares, which is infinite if none gave a value."""

        def best_of(starts: Floats, count: int) -> Floats:
            starts = np.unique(starts, axis=0)
            return starts[np.argsort(self._squares(starts, y, root_weights))[:count]]

        starts = best_of(self._random_starts(guesses), _SCANNED)
        # Coordinate search: each constant in turn tries its whole grid.
        n_sweeps = 2 if len(self.nonlinear) > 1 else 1
        for index in self.nonlinear * n_sweeps:
            grid, _ = guesses.for_role(self.roles[index])
            trials = np.repeat(starts[:, None], len(grid) + 1, axis=1)
            trials[:, 1:, index] = grid
            squares = self._squares(trials.reshape(-1, len(self.roles)), y, root_weights)
            starts = trials[range(len(starts)), squares.reshape(len(starts), -1).argmin(axis=1)]
        fits = [self.refine(start, y, root_weights) for start in best_of(starts, _REFINED)]
        return min(fits, key=lambda fit: fit[1])

    def _random_starts(self, guesses: Guesses) -> Floats:
        """The first draws favour the likely values, and every fourth holds the user's guesses."""
        rng = np.random.default_rng(0)
        starts = np.ones((_DRAWS if self.nonlinear else 1, len(self.roles)))
        for index in self.nonlinear:
            grid, likely = guesses.for_role(self.roles[index])
            is_likely = rng.random(_DRAWS) < np.linspace(1, 0, _DRAWS)
            draws = rng.choice(likely, _DRAWS), rng.choice(grid, _DRAWS)
            starts[:, index] = np.where(is_likely, *draws)
        for index, unknown in enumerate(unknowns_of(self.tree)):
            if unknown.guess is not None:
                starts[::4, index] = unknown.guess
        return starts

    def _squares(self, starts: Floats, y: Floats, root_weights: Floats) -> Floats:
        _, residuals = self.project(starts, y, root_weights)
        return inf_if_nan((residuals**2).sum(axis=1))

    def refine(self, start: Floats, y: Floats, root_weights: Floats) -> tuple[Floats, float]:
        """Levenberg–Marquardt from one start. It gives the constants and their sum of squares."""
        origin, is_scale = start[self.nonlinear], self.is_scale[self.nonlinear]
        units = np.where(origin, np.abs(origin), 1.0)
        limit = 1e3 * np.abs(y * root_weights).max()

        def project(points: Floats) -> tuple[Floats, Floats]:
            trials, steps = np.tile(start, (len(points), 1)), points - 1
            scaled, shifted = origin * np.exp(steps), origin + units * steps
            trials[:, self.nonlinear] = np.where(is_scale, scaled, shifted)
            return self.project(trials, y, root_weights)

        def finite_residuals(points: Floats) -> Floats:
            return np.clip(np.nan_to_num(project(points)[1], nan=limit), -limit, limit)

        # The start is at 1, not 0, as MINPACK bounds its first step by the length of the point.
        point = np.ones(len(self.nonlinear))
        if self.nonlinear and self._squares(start[None], y, root_weights)[0] < np.inf:
            point = levenberg_marquardt(finite_residuals, point, 1e-5, SEARCH_STEPS)
        (constants,), (residuals,) = project(point[None])
        return constants, float(inf_if_nan(residuals @ residuals))


def fit_on_few_rows(tree: Tree, read: Reader, y: Floats, weights: Floats) -> tuple[Floats, float]:
    """`Pattern.fit` on evenly spaced rows, which gives a start for a fit to all of them."""
    rows = evenly_spaced(len(y), _START_ROWS)

    def read_rows(part: Tree) -> Floats:
        return read(part)[rows]

    guesses = Guesses(read_rows, y[rows])
    return Pattern(tree, read_rows).fit(y[rows], np.sqrt(weights[rows]), guesses)


def inf_if_nan(squares: Any) -> Floats:
    """Makes an undefined sum of squares the worst of all."""
    return np.where(np.isnan(squares), np.inf, squares)


def _with_variables(node: Node, variables: Iterator[Variable]) -> Tree:
    """Puts a variable in place of each `?`. A table of them becomes a sum over its levels."""
    if isinstance(node, Unknown):
        return (next(variables),)
    if not (isinstance(node, Lookup) and unknowns_of((node,))):
        return (node,)
    total = constant(0)
    for level, weight in zip(node.levels, node.weights, strict=True):
        term = call("mul", _with_variables(weight, variables), (Category(node.column, level),))
        total = call("add", total, term)
    return total
