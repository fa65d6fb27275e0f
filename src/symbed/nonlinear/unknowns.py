"""Fits the `?` constants of typed formulas, which are the terms of a generalised linear model.

It minimises the family's profile loss: the model's coefficients are solved anew for each trial of
the constants (variable projection). A grid of sizes that occur in the data gives several starts,
and also places thresholds, which have no gradient to follow.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import LARGEST
from symbed.formula.operators import Floats, Ints, Operator
from symbed.formula.printer import to_text
from symbed.formula.tree import (
    Column,
    Statistic,
    Tree,
    Unknown,
    call,
    columns_of,
    fold,
    unknowns_of,
)
from symbed.glm.families import likelihood_of
from symbed.glm.likelihood import Likelihood, Solution, standardise
from symbed.nonlinear.constants import set_unknowns
from symbed.nonlinear.guesses import Reader, roles_in
from symbed.nonlinear.least_squares import levenberg_marquardt
from symbed.nonlinear.patterns import fit_on_few_rows
from symbed.nonlinear.rounding import ROUNDING_LOSS
from symbed.runtime.run import Run
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.tables.typed import require_finite

# Each trial is a whole linear fit, so these bound the time: the rows, the sizes in a formula's
# grid, the random draws from that grid, and the starts that are refined.
_MOST_ROWS, _MOST_SIZES, _DRAWS, _STARTS = 5000, 400, 150, 6
# Losses within this many nats are a tie, which the earlier start wins.
_TIE = 0.1
_THRESHOLDS = ("lt", "le", "gt", "ge", "eq", "if", "max", "min")


def with_fitted_unknowns(
    trees: Sequence[Tree], training: Training, target: Target, run: Run
) -> list[Tree]:
    """The trees with a fitted, rounded constant for each `?`."""
    if not any(map(unknowns_of, trees)):
        return list(trees)
    rows = _rows_to_fit(trees, training, target)
    read, likelihood = training.reader(rows), likelihood_of(target, rows)
    with np.errstate(all="ignore"):
        profile = _ProfileLoss(trees, read, likelihood)
        best, best_loss = None, np.inf
        for start in profile.starts():
            constants = profile.refine(profile.scan(start))
            if (loss := profile.loss(constants)) < best_loss - _TIE:
                best, best_loss = constants, loss
            if run.stopped and best is not None:
                break
        if best is None:
            texts = ", ".join(to_text(tree) for tree in trees if unknowns_of(tree))
            raise SymbedError(
                f"No values were found for the ? that make {texts} finite in every row. "
                "Give a first guess, such as ?0.5."
            )
        constants = profile.absorb_coefficients(profile.limit_divergent(best))
        fitted_trees = profile.trees(profile.round(constants))
    for tree in fitted_trees:
        require_finite(training, tree)
    return fitted_trees


def _rows_to_fit(trees: Sequence[Tree], training: Training, target: Target) -> Ints:
    """A sample with the extremes of each column, where the formulas must be defined too."""
    rows = target.row_order(np.random.default_rng(0))[:_MOST_ROWS]
    if len(rows) == len(target.values):
        return rows
    columns = map(Column, columns_of(sum(trees, ())))
    values = training.values[:, [training.places[c] for c in columns if c in training.places]]
    return np.union1d(rows, (values.argmin(axis=0), values.argmax(axis=0)))


class _ProfileLoss:
    """The loss as a function of all the formulas' `constants`, and the steps that minimise it."""

    def __init__(self, trees: Sequence[Tree], read: Reader, likelihood: Likelihood) -> None:
        self._trees, self._read, self._likelihood = trees, read, likelihood
        # For each constant, the index of its formula.
        self._owners = [owner for owner, tree in enumerate(trees) for _ in unknowns_of(tree)]
        self._grids = [_grid_for(tree, read) for tree in trees]

    def trees(self, constants: Floats) -> list[Tree]:
        remaining = iter(constants)
        return [set_unknowns(tree, remaining) for tree in self._trees]

    def _features(self, constants: Floats) -> Floats:
        return np.array(list(map(self._read, self.trees(constants))))

    def _solve(self, constants: Floats) -> Solution | None:
        features = self._features(constants)
        if not (np.abs(features) < LARGEST).all():
            return None
        features, _, _ = standardise(features, self._likelihood.weights)
        return self._likelihood.fit(features, self._likelihood.typed_ridge)

    def loss(self, constants: Floats) -> float:
        solution = self._solve(constants)
        return solution.loss if solution else np.inf

    def starts(self) -> list[Floats]:
        """The user's guesses, a start from the data, and then the best of many random draws."""
        rng = np.random.default_rng(0)
        guesses = [unknown.guess for tree in self._trees for unknown in unknowns_of(tree)]
        is_guessed = [guess is not None for guess in guesses]
        default = np.array([1.0 if guess is None else guess for guess in guesses])
        draws = np.transpose([rng.choice(self._grids[owner], _DRAWS) for owner in self._owners])
        # Half of the draws keep the guesses.
        draws[::2] = np.where(is_guessed, default, draws[::2])
        n_draws = min(_STARTS, 2 * len(default)) - 1
        best_draws = sorted(np.unique(draws, axis=0), key=self.loss)[:n_draws]
        if any(is_guessed):
            return [default, *self._least_squares_start(), *best_draws]
        return [*self._least_squares_start(), default, *best_draws]

    def _least_squares_start(self) -> Iterator[Floats]:
        """Fits a weighted sum of the formulas to the null model's gradient, if that is possible."""
        nodes = sum(self._trees, ())
        if any(isinstance(node, Statistic) and unknowns_of((node,)) for node in nodes):
            return
        likelihood = self._likelihood
        y = likelihood.derivatives(likelihood.null_solution.scores)[0][-1] / likelihood.weights
        # An intercept is added, and a coefficient for each formula that has no linear constant.
        total: Tree = (Unknown(),)
        is_typed = [False]
        for tree in self._trees:
            term = tree
            if not roles_in(tree)[1]:
                term = call("mul", (Unknown(),), tree)
                is_typed.append(False)
            total = call("add", total, term)
            is_typed += [True] * len(unknowns_of(tree))
        constants, squares = fit_on_few_rows(total, self._read, y, likelihood.weights)
        if squares < np.inf:
            yield constants[is_typed]

    def scan(self, start: Floats) -> Floats:
        """Tries the whole grid for each constant that a gradient cannot guide."""
        constants, loss = start.copy(), self.loss(start)
        for index, owner in enumerate(self._owners):
            nudged = _replace(constants, index, constants[index] * 1.000001 + 1e-12)
            has_gradient = loss < np.inf and self.loss(nudged) != loss
            if has_gradient and not _has_threshold(self._trees[owner]):
                continue
            for value in self._grids[owner]:
                if (trial_loss := self.loss(_replace(constants, index, value))) < loss - 1e-6:
                    constants[index], loss = value, trial_loss
        return constants

    def refine(self, start: Floats) -> Floats:
        """Levenberg–Marquardt on the family's residuals, in multiples of the starting values."""
        if (first := self._solve(start)) is None:
            return start
        units, likelihood = np.where(start, start, 1.0), self._likelihood
        where_undefined = 10 * likelihood.residuals(first.scores)

        def residuals(points: Floats) -> Floats:
            fits = (self._solve(units * point) for point in points)
            return np.array(
                [likelihood.residuals(fit.scores) if fit else where_undefined for fit in fits]
            )

        point = levenberg_marquardt(residuals, start / units, tolerance=1e-6, max_steps=40)
        return min(start, units * point, key=self.loss)

    def limit_divergent(self, constants: Floats) -> Floats:
        """Brings back a constant that runs off, as in `log(a + ?)` where `a` itself fits best."""
        for index, owner in enumerate(self._owners):
            loss, value = self.loss(constants), constants[index]
            is_flat = abs(self.loss(_replace(constants, index, 10 * value)) - loss) < _TIE
            if not (is_flat and abs(value) > 1 and self._linear_effect(constants, index) is None):
                continue
            while abs(value) > 1 and self.loss(_replace(constants, index, value / 2)) < loss + 1:
                value /= 2
            constants = _replace(constants, index, to_digits(value, 1))
            text = to_text(self._trees[owner])
            notes.info("In %s, the data do not settle a ?: any larger one fits as well.", text)
        return constants

    def absorb_coefficients(self, constants: Floats) -> Floats:
        """Moves the model's slope or intercept into a `?` that scales or shifts its formula."""
        constants, likelihood = constants.copy(), self._likelihood
        solution = self._solve(constants)
        if solution is None or likelihood.has_many_scores:
            return constants
        _, centres, spreads = standardise(self._features(constants), likelihood.weights)
        coefficients = solution.coefficients[0] * likelihood.unit
        slopes = coefficients[:-1] / spreads
        intercept = coefficients[-1] + likelihood.centre - slopes @ centres

        def scales_formula(owner: int, indices: list[int]) -> bool:
            doubled = self._features(_replace(constants, indices, 2 * constants[indices]))[owner]
            return np.allclose(doubled, 2 * self._features(constants)[owner], rtol=1e-9, atol=0)

        for owner in dict.fromkeys(self._owners):
            if not slopes[owner]:
                continue
            linear = self._linear_constants(constants, owner)
            for indices in [*([index] for index in linear), linear]:
                if indices and scales_formula(owner, indices):
                    constants[indices] *= slopes[owner]
                    slopes[owner] = 1.0
                    break
            for index in linear:
                effect = self._linear_effect(constants, index)
                if effect is not None and np.ptp(effect) < 1e-9 * abs(effect[0]):
                    constants[index] += intercept / slopes[owner] / effect[0]
                    intercept = 0.0
        return constants

    def _linear_constants(self, constants: Floats, owner: int) -> list[int]:
        """Beside a tiny amplitude any constant looks linear, so the formula's shape comes first."""
        indices = [index for index, other in enumerate(self._owners) if other == owner]
        if linear := roles_in(self._trees[owner])[1]:
            return [indices[position] for position in linear]
        return [index for index in indices if self._linear_effect(constants, index) is not None]

    def _linear_effect(self, constants: Floats, index: int) -> Floats | None:
        """The derivative of a formula in one of its constants, if it is linear in that."""
        # The three points lead away from 0, as an exponent of -h, 0 and h can look like a line.
        step, owner = constants[index] or 1.0, self._owners[index]
        points = (_replace(constants, index, constants[index] + n * step) for n in (0, 1, 2))
        a, b, c = (self._features(point)[owner] for point in points)
        is_line = np.allclose(c - b, b - a, rtol=1e-7, atol=1e-9 * np.abs(b).max())
        return (b - a) / step if is_line and (a != b).any() else None

    def round(self, constants: Floats) -> Floats:
        """Gives each constant in turn the fewest digits that cost next to no loss."""
        for index, value in enumerate(constants.tolist()):
            limit = self.loss(constants) + ROUNDING_LOSS
            # The coefficients make up for any change in a factor, which must still keep its digits.
            fewest = 2 if self._linear_effect(constants, index) is None else 4
            trials = (_replace(constants, index, to_digits(value, n)) for n in range(fewest, 17))
            constants = next((trial for trial in trials if self.loss(trial) <= limit), constants)
        return constants


def _replace(constants: Floats, indices: int | list[int], values: Floats | float) -> Floats:
    constants = constants.copy()
    constants[indices] = values
    return constants


def _has_threshold(tree: Tree) -> bool:
    return any(isinstance(node, Operator) and node.name in _THRESHOLDS for node in tree)


def _grid_for(tree: Tree, read: Reader) -> Floats:
    """Small numbers, and the quantiles of the tree's known parts, their negatives and inverses."""
    known_parts: list[Tree] = []

    def record(part: Tree) -> Tree:
        if columns_of(part) and not unknowns_of(part):
            known_parts.append(part)
        return part

    if unknowns_of(tree):
        fold(tree, lambda leaf: record((leaf,)), lambda op, parts: record(call(op.name, *parts)))
    grids = [np.outer([1, -1], [0.01, 0.1, 0.3, 0.5, 1, 1.5, 2, 3, 10, 100]).ravel()]
    for part in reversed(known_parts):
        quantiles = np.quantile(read(part), np.linspace(0, 1, 41), method="lower")
        quintiles = quantiles[::8]
        grids += [quantiles, -quintiles, 1 / quintiles, -1 / quintiles, 3 * quantiles[-1:]]
    grid = np.concatenate(grids)
    return np.unique(grid[np.isfinite(grid)][:_MOST_SIZES])
