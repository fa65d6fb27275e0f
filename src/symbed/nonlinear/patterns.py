"""Least squares for a formula with `?`: many starts at once, with its linear constants solved."""

from collections.abc import Callable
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
    expanded,
    unknowns_of,
)
from symbed.nonlinear.guesses import Guesses, roles_in
from symbed.nonlinear.least_squares import descended

_DRAWS, _SCANNED, _POLISHED, _STEPS = 80, 3, 2, 25


class Pattern:
    """A formula on some rows. Its statistics may hold no `?`."""

    def __init__(self, tree: Tree, read: Callable[[Tree], Floats]) -> None:
        self.tree, (self.roles, self.linear) = tree, roles_in(tree)
        self.others = [at for at in range(len(self.roles)) if at not in self.linear]
        self._keys = [Variable(f"?{at}") for at in range(len(self.roles))]
        keys = iter(self._keys)
        self._open: Tree = sum((_opened(node, keys) for node in expanded(tree)), ())
        leaves = (n for n in self._open if not isinstance(n, Operator | Constant | Variable))
        self._known: Any = {leaf: read((leaf,)) for leaf in leaves}

    def values(self, constants: Any) -> Floats:
        """Each constant is a number, or an array that ends in an axis of length 1."""
        return np.asarray(
            compute(self._open, self._known | dict(zip(self._keys, constants, strict=True)))
        )

    def basis(self, starts: Floats, n_rows: int) -> tuple[Floats, Floats]:
        """For each start: what each linear constant multiplies, and the rest of the formula."""
        n_linear, constants = len(self.linear), list(starts.T[:, :, None, None])
        for index, unit in zip(self.linear, np.eye(n_linear + 1)[1:], strict=True):
            constants[index] = unit[:, None]
        values = np.broadcast_to(self.values(constants), (len(starts), n_linear + 1, n_rows))
        return values[:, 1:] - values[:, :1], values[:, 0]

    def solved(self, starts: Floats, y: Floats, roots: Floats) -> tuple[Floats, Floats]:
        """Starts by constants, with the best linear ones; and each start's weighted residuals."""
        n_linear, (basis, offsets) = len(self.linear), self.basis(starts, len(y))
        basis, rest = basis * roots, (y - offsets) * roots
        lengths = np.abs(basis).max(axis=2, keepdims=True) + 1e-300
        basis = basis / lengths
        is_sound = np.isfinite(basis.sum(axis=(1, 2)) + rest.sum(axis=1))
        basis[~is_sound], rest[~is_sound] = 0, 0
        gram = basis @ basis.transpose(0, 2, 1) + 1e-13 * len(y) * np.eye(n_linear)
        weights = np.linalg.solve(gram, basis @ rest[:, :, None])
        residuals, found = rest - (weights * basis).sum(axis=1), starts.copy()
        found[:, self.linear] = (weights / lengths)[:, :, 0]
        residuals[~is_sound] = np.inf
        return found, residuals

    def best(self, y: Floats, roots: Floats, guesses: Guesses) -> tuple[Floats, float]:
        """The constants, and their sum of squares, which is infinite if none gave a value."""
        rng, starts = (
            np.random.default_rng(0),
            np.ones((_DRAWS if self.others else 1, len(self.roles))),
        )
        options = {at: guesses.of(self.roles[at]) for at in self.others}
        for at, (every, likely) in options.items():
            is_likely = rng.random(_DRAWS) < np.linspace(1, 0, _DRAWS)
            starts[:, at] = np.where(
                is_likely, rng.choice(likely, _DRAWS), rng.choice(every, _DRAWS)
            )
        given = [unknown.guess for unknown in unknowns_of(self.tree)]
        starts[::4] = np.where(
            [guess is None for guess in given], starts[::4], [g or 0 for g in given]
        )
        starts = np.unique(starts, axis=0)
        starts = starts[np.argsort(self._losses(starts, y, roots))[:_SCANNED]]
        for at in self.others * (2 if self.others[1:] else 1):
            trials = np.repeat(starts[:, None], len(options[at][0]) + 1, axis=1)
            trials[:, 1:, at] = options[at][0]
            losses = self._losses(trials.reshape(-1, len(self.roles)), y, roots)
            starts = trials[range(len(starts)), losses.reshape(len(starts), -1).argmin(axis=1)]
        starts = np.unique(starts, axis=0)
        starts = starts[np.argsort(self._losses(starts, y, roots))[:_POLISHED]]
        return min((self.polished(start, y, roots) for start in starts), key=lambda pair: pair[1])

    def _losses(self, starts: Floats, y: Floats, roots: Floats) -> Floats:
        return np.nan_to_num(
            (self.solved(starts, y, roots)[1] ** 2).sum(axis=1), nan=np.inf, posinf=np.inf
        )

    def polished(self, start: Floats, y: Floats, roots: Floats) -> tuple[Floats, float]:
        """A scale keeps its sign."""
        is_scale = np.array([self.roles[at].is_scale for at in self.others], bool)
        origin, worst = start[self.others], 1e3 * np.abs(y * roots).max()
        units = np.where(origin, np.abs(origin), 1.0)

        def solved(steps: Floats) -> tuple[Floats, Floats]:
            """The steps start from 1, as a difference is taken in proportion to its number."""
            trials = np.tile(start, (len(steps), 1))
            moved = origin * np.exp(steps - 1), origin + units * (steps - 1)
            trials[:, self.others] = np.where(is_scale, *moved)
            return self.solved(trials, y, roots)

        def residuals(steps: Floats) -> Floats:
            return np.clip(np.nan_to_num(solved(steps)[1], nan=worst), -worst, worst)

        steps = np.ones(len(self.others))
        if self.others and self._losses(start[None], y, roots)[0] < np.inf:
            steps = descended(residuals, steps, 1e-5, _STEPS, reach=1)
        found, left = solved(steps[None])
        return found[0], float(np.nan_to_num(left[0] @ left[0], nan=np.inf, posinf=np.inf))


def _opened(node: Node, keys: Any) -> Tree:
    """With a variable for each `?`."""
    if isinstance(node, Unknown):
        return (next(keys),)
    if not (isinstance(node, Lookup) and unknowns_of((node,))):
        return (node,)
    total = constant(0)
    for level, weight in zip(node.levels, node.weights, strict=True):
        total = call(
            "add", total, call("mul", _opened(weight, keys), (Category(node.column, level),))
        )
    return total
