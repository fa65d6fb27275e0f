"""Fits the `?` constants of typed formulas, beside the coefficients of a head on them.

The head is solved anew for each trial (variable projection). A scan over sizes that occur in the
data gives several starts, and also places thresholds, which have no slope to follow.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import LARGEST
from symbed.formula.operators import Floats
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
    with_unknowns,
)
from symbed.glm.families import likelihood_of
from symbed.glm.likelihood import Likelihood, Solution, standardised
from symbed.nonlinear.guesses import Guesses, roles_in
from symbed.nonlinear.least_squares import descended
from symbed.nonlinear.patterns import Pattern
from symbed.runtime.run import Run
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.tables.typed import require_finite

_STARTS, _DRAWS, _MOST_SIZES, _MOST_ROWS, _GUESSING_ROWS = 6, 150, 400, 5000, 500
# In nats: what rounding a constant may cost, and how much better a later start must be.
_ROUNDING, _BETTER = 0.02, 0.1


def with_fitted_unknowns(
    trees: Sequence[Tree], training: Training, target: Target, run: Run
) -> list[Tree]:
    if not any(map(unknowns_of, trees)):
        return list(trees)
    rows = target.shuffled(np.random.default_rng(0))[:_MOST_ROWS]
    if len(rows) < len(target.values):
        # A constant must keep its formula defined at the ends of each column too.
        places = [
            training.places[Column(name)]
            for name in columns_of(sum(trees, ()))
            if Column(name) in training.places
        ]
        ends = training.values[:, places].argmin(axis=0), training.values[:, places].argmax(axis=0)
        rows = np.union1d(rows, ends)
    found = fitted_unknowns(trees, training.reader(rows), likelihood_of(target, rows), run)
    for tree in found:
        require_finite(training, tree)
    return found


def fitted_unknowns(
    trees: Sequence[Tree], calculate: Callable[[Tree], Floats], likelihood: Likelihood, run: Run
) -> list[Tree]:
    with np.errstate(all="ignore"):
        problem = _Problem(trees, calculate, likelihood)
        best, lowest = None, np.inf
        for start in problem.starts():
            found = problem.polished(problem.scanned(start))
            if (loss := problem.loss(found)) < lowest - _BETTER:
                best, lowest = found, loss
            if run.stopped and best is not None:
                break
        if best is None:
            texts = ", ".join(to_text(tree) for tree in trees if unknowns_of(tree))
            raise SymbedError(
                f"No values were found for the ? that make {texts} finite in every row. "
                "Give a first guess, such as ?0.5."
            )
        return problem.trees(problem.rounded(problem.with_head_inside(problem.reined_in(best))))


class _Problem:
    def __init__(
        self, trees: Sequence[Tree], calculate: Callable[[Tree], Floats], likelihood: Likelihood
    ) -> None:
        self._trees, self._calculate, self._likelihood = trees, calculate, likelihood
        self._unknowns = [node for tree in trees for node in unknowns_of(tree)]
        self._owners = np.repeat(np.arange(len(trees)), [len(unknowns_of(tree)) for tree in trees])
        self._sizes = [_sizes(tree, calculate) for tree in trees]

    def trees(self, values: Floats) -> list[Tree]:
        remaining = iter(values)
        return [with_unknowns(tree, lambda _: next(remaining)) for tree in self._trees]

    def _features(self, values: Floats) -> Floats:
        return np.array(list(map(self._calculate, self.trees(values))))

    def _solve(self, values: Floats) -> Solution | None:
        if not (np.abs(features := self._features(values)) < LARGEST).all():
            return None
        standard = standardised(features, self._likelihood.weights)[0]
        return self._likelihood.fit(standard, self._likelihood.typed_ridge)

    def loss(self, values: Floats) -> float:
        return solution.loss if (solution := self._solve(values)) else np.inf

    def starts(self) -> list[Floats]:
        """The user's guesses, those from the data, and then the best of many draws."""
        rng = np.random.default_rng(0)
        first = np.array([1.0 if node.guess is None else node.guess for node in self._unknowns])
        draws = np.transpose([rng.choice(self._sizes[owner], _DRAWS) for owner in self._owners])
        # Half of the draws keep the guesses.
        draws[::2] = np.where([node.guess is None for node in self._unknowns], draws[::2], first)
        has_guesses = any(node.guess is not None for node in self._unknowns)
        return [
            *[first] * has_guesses,
            *self._from_the_data(),
            *[first] * (not has_guesses),
            *sorted(np.unique(draws, axis=0), key=self.loss)[: min(_STARTS, 2 * len(first)) - 1],
        ]

    def _from_the_data(self) -> Iterator[Floats]:
        """A least-squares fit to the target, from guesses such as its peaks and its periodogram."""
        nodes = sum(self._trees, ())
        if any(isinstance(node, Statistic) and unknowns_of((node,)) for node in nodes):
            return
        weights = self._likelihood.weights
        rows = slice(None, None, -(-len(weights) // _GUESSING_ROWS))
        null = self._likelihood.null_solution
        y = (self._likelihood.derivatives(null.scores)[0][-1] / weights)[rows]
        whole: Tree = (Unknown(),)
        is_own = [False]
        for tree in self._trees:
            has_weight = bool(roles_in(tree)[1])
            whole = call("add", whole, tree if has_weight else call("mul", (Unknown(),), tree))
            is_own += [False] * (not has_weight) + [True] * len(unknowns_of(tree))

        def read(tree: Tree) -> Floats:
            return self._calculate(tree)[rows]

        found, loss = Pattern(whole, read).best(y, np.sqrt(weights[rows]), Guesses(read, y))
        if loss < np.inf:
            yield found[is_own]

    def scanned(self, start: Floats) -> Floats:
        """Each constant that has no slope, or no finite loss, tries every size."""
        values, loss = start.copy(), self.loss(start)
        for place, owner in enumerate(self._owners.tolist()):
            if (
                loss < np.inf
                and self.loss(_changed(values, place, values[place] * 1.000001 + 1e-12)) != loss
                and not _is_compared(self._trees[owner])
            ):
                continue
            for size in self._sizes[owner]:
                if (trial := self.loss(_changed(values, place, size))) < loss - 1e-6:
                    values[place], loss = size, trial
        return values

    def polished(self, start: Floats) -> Floats:
        if (first := self._solve(start)) is None:
            return start
        scales, residuals = np.where(start, start, 1.0), self._likelihood.residuals
        worse = 10 * residuals(first.scores)

        def residuals_at(factors: Floats) -> Floats:
            return residuals(trial.scores) if (trial := self._solve(scales * factors)) else worse

        def misses(trials: Floats) -> Floats:
            return np.array(list(map(residuals_at, trials)))

        return min(start, scales * descended(misses, start / scales, 1e-6, 40, 1), key=self.loss)

    def reined_in(self, values: Floats) -> Floats:
        """In `log(a + ?)`, a constant runs off without end where `a` itself fits best."""
        for place, owner in enumerate(self._owners.tolist()):
            loss, trial = self.loss(values), values[place]
            is_flat = abs(self.loss(_changed(values, place, 10 * trial)) - loss) < _BETTER
            if is_flat and self._linear_step(values, place) is None and abs(trial) > 1:
                while abs(trial) > 1 and self.loss(_changed(values, place, trial / 2)) < loss + 1:
                    trial /= 2
                values = _changed(values, place, to_digits(trial, 1))
                text = to_text(self._trees[owner])
                notes.info("In %s, the data do not settle a ?: any larger one fits as well.", text)
        return values

    def with_head_inside(self, values: Floats) -> Floats:
        """A `?` that only scales or shifts its formula is given the head's slope or intercept."""
        values, likelihood, solution = values.copy(), self._likelihood, self._solve(values)
        if solution is None or likelihood.has_many_scores:
            return values
        features = self._features(values)
        _, centres, spreads = standardised(features, likelihood.weights)
        slopes = solution.coefficients[0, :-1] * likelihood.unit / spreads
        intercept = (
            solution.coefficients[0, -1] * likelihood.unit + likelihood.centre - slopes @ centres
        )

        def is_times(owner: int, places: list[int], factor: float) -> bool:
            moved = self._features(_changed(values, places, values[places] * factor))[owner]
            return np.allclose(moved, factor * self._features(values)[owner], 1e-9, 0)

        for owner in np.unique(self._owners):
            held = np.flatnonzero(self._owners == owner).tolist()
            steps = {place: self._linear_step(values, place) for place in held}
            linear = [place for place in held if steps[place] is not None]
            # Beside a tiny amplitude any constant looks linear, so the formula's shape decides.
            linear = [held[at] for at in roles_in(self._trees[owner])[1]] or linear
            for places in [*([place] for place in linear), linear]:
                if places and slopes[owner] and is_times(owner, places, 2):
                    values[places], slopes[owner] = values[places] * slopes[owner], 1.0
                    break
            for place in linear:
                step = self._linear_step(values, place)
                if step is not None and slopes[owner] and np.ptp(step) < 1e-9 * abs(step[0]):
                    values[place], intercept = (
                        values[place] + intercept / slopes[owner] / step[0],
                        0.0,
                    )
        return values

    def _linear_step(self, values: Floats, place: int) -> Floats | None:
        """How its formula rises with a constant, if it does so in a line."""
        # Away from 0, as an exponent of -h, 0 and h can look like a line.
        size = values[place] or 1.0
        a, b, c = (
            self._features(_changed(values, place, values[place] + n * size))[self._owners[place]]
            for n in (0, 1, 2)
        )
        is_linear = (a != b).any() and np.allclose(c - b, b - a, 1e-7, 1e-9 * np.abs(b).max())
        return (b - a) / size if is_linear else None

    def rounded(self, values: Floats) -> Floats:
        for place, exact in enumerate(values.tolist()):
            bar = self.loss(values) + _ROUNDING
            # The head can make up for any change in a factor, which must still keep its digits.
            least = 2 if self._linear_step(values, place) is None else 4
            options = (_changed(values, place, to_digits(exact, n)) for n in range(least, 17))
            values = next((option for option in options if self.loss(option) <= bar), values)
        return values


def _changed(values: Floats, places: int | list[int], new: Floats | float) -> Floats:
    values = values.copy()
    values[places] = new
    return values


def _is_compared(tree: Tree) -> bool:
    return any(
        getattr(node, "name", "") in ("lt", "le", "gt", "ge", "eq", "if", "max", "min")
        for node in tree
    )


def _sizes(tree: Tree, calculate: Callable[[Tree], Floats]) -> Floats:
    """Small numbers, and the values of the tree's known parts, their negatives and inverses."""
    parts: list[Tree] = []

    def keep(part: Tree) -> Tree:
        parts.extend([part] if columns_of(part) and not unknowns_of(part) else [])
        return part

    fold(tree, lambda leaf: keep((leaf,)), lambda op, operands: keep(call(op.name, *operands)))
    sizes = [np.outer([1, -1], [0.01, 0.1, 0.3, 0.5, 1, 1.5, 2, 3, 10, 100]).ravel()]
    for part in parts[::-1] if unknowns_of(tree) else []:
        values = np.quantile(calculate(part), np.linspace(0, 1, 41), method="lower")
        sizes += [values, -values[::8], 1 / values[::8], -1 / values[::8], 3 * values[-1:]]
    found = np.concatenate(sizes)
    return np.unique(found[np.isfinite(found)][:_MOST_SIZES])
