"""An evolved encoder as standardised formulas in the table's own units, with few digits.

An evolved tree reads min-max scaled columns, and writing that out takes five nodes for each leaf.
So every subtree is held as an affine function of some terms, and a shift or a scale is carried out
through each function that allows it: `max(2*a + 1, 7)` is `2*max(a, 3) + 1`.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from symbed.evolution.thesis import Scaling
from symbed.formula.algebra import Summand, summands_of, total_of
from symbed.formula.digits import roundest, shortest
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Operator
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.genes import Genes, fold_outputs

# Rounding a constant may move a value by this share of its standard deviation.
_TOLERANCE, _ROUNDING_ERROR = 0.005, 1e-9
# A scale beyond this, either way, stays inside its term, or a long product would overflow.
_LARGEST_SCALE = 1e20


class Affine(NamedTuple):
    """The sum of each term times its weight, plus an intercept."""

    weights: dict[Tree, float]
    intercept: float = 0.0

    def times(self, factor: float) -> "Affine":
        weights = {term: factor * weight for term, weight in self.weights.items() if factor}
        return Affine(weights, factor * self.intercept)

    def plus(self, other: "Affine") -> "Affine":
        weights = dict(self.weights)
        for term, weight in other.weights.items():
            weights[term] = weights.get(term, 0.0) + weight
        kept = {term: weight for term, weight in weights.items() if weight}
        return Affine(kept, self.intercept + other.intercept)

    def minus(self, other: "Affine") -> "Affine":
        return self.plus(other.times(-1))

    def shifted(self, amount: float) -> "Affine":
        return Affine(self.weights, self.intercept + amount)


class Writer:
    """`read` gives a tree's values in the rows on which constants are rounded and standardised."""

    def __init__(self, scaling: Scaling, read: Callable[[Tree], Floats]) -> None:
        self._scaling, self._read = scaling, cache(read)

    def formulas(self, genes: Genes) -> list[Tree]:
        with np.errstate(all="ignore"):
            axes = fold_outputs(genes, self._input, lambda value: Affine({}, value), self._apply)
            return [self._written(self._standardised(axis)) for axis in axes]

    def _input(self, index: int) -> Affine:
        low, span = self._scaling.low[index], self._scaling.span[index]
        if not span:
            return Affine({})
        return self._term((self._scaling.leaves[index],)).shifted(-low).times(1 / span)

    def _apply(self, operator: Operator, arguments: list[Affine]) -> Affine:
        if not any(argument.weights for argument in arguments):
            values = [np.float64(argument.intercept) for argument in arguments]
            return Affine({}, float(operator.compute(*values)))
        match operator.name, arguments:
            case "add" | "add5", _:
                return reduce(Affine.plus, arguments)
            case "sub", [a, b]:
                return a.minus(b)
            case "absadd", [a, b]:
                return self._absolute(a.plus(b))
            case "abssub", [a, b]:
                return self._absolute(a.minus(b))
            case "mul", [a, b]:
                return self._product(a, b)
            case "relu", [a]:
                return self._extreme("max", a, Affine({}))
            case "max" | "min", [a, b]:
                return self._extreme(operator.name, a, b)
            case "if", [test, above, otherwise]:
                return self._choice(test, above, otherwise)
            case "div", [a, b]:
                # Rounding the divisor could move its pole in among the rows.
                return self._term(call("div", self._written(a), self._written(b, is_exact=True)))
        return self._term(call(operator.name, *map(self._written, arguments)))

    def _absolute(self, a: Affine) -> Affine:
        values = self._values(a)
        if values.min() >= 0 or values.max() <= 0:
            return a if values.min() >= 0 else a.times(-1)
        scale = self._scale(a)
        return self._term(call("abs", self._written(a.times(1 / scale)))).times(abs(scale))

    def _product(self, a: Affine, b: Affine) -> Affine:
        if not (a.weights and b.weights):
            return a.times(b.intercept) if a.weights else b.times(a.intercept)
        first, second = (self._written(part.times(1 / self._scale(part))) for part in (a, b))
        tree = call("pow", first, constant(2)) if first == second else call("mul", first, second)
        return self._term(tree).times(self._scale(a) * self._scale(b))

    def _extreme(self, name: str, a: Affine, b: Affine) -> Affine:
        lead = self._values(a.minus(b)) * (1 if name == "max" else -1)
        if lead.min() >= 0 or lead.max() <= 0:
            return a if lead.min() >= 0 else b
        scale, shift, first, second = self._in_one_unit(*((a, b) if a.weights else (b, a)))
        if scale < 0:
            name = "min" if name == "max" else "max"
        return self._term(call(name, first, second)).times(scale).shifted(shift)

    def _choice(self, test: Affine, above: Affine, otherwise: Affine) -> Affine:
        # A test is often exactly 0 at a column's minimum, where rounding error must not decide it.
        values = self._values(test)
        holds = values > _ROUNDING_ERROR * deviation(values)
        if holds.all() or not holds.any():
            return above if holds.all() else otherwise
        gap = above.minus(otherwise)
        if not gap.weights:
            return otherwise.plus(self._term(self._condition(test, holds)).times(gap.intercept))
        if not above.weights:
            test, holds, above, otherwise = test.times(-1), ~holds, otherwise, above
        scale, shift, first, second = self._in_one_unit(above, otherwise)
        tree = call("if", self._condition(test, holds), first, second)
        return self._term(tree).times(scale).shifted(shift)

    def _condition(self, test: Affine, holds: Bools) -> Tree:
        """A comparison with the roundest threshold that parts the rows as `holds` does."""
        scale = self._scale(test)
        tree = self._written(test.times(1 / scale), has_intercept=False)
        n_below = np.count_nonzero(~holds if scale > 0 else holds)
        low, high = np.sort(self._read(tree))[n_below - 1 : n_below + 1].tolist()
        threshold = roundest(low, (low + high) / 2, low)
        return call("gt" if scale > 0 else "le", tree, constant(threshold))

    def _in_one_unit(self, a: Affine, b: Affine) -> tuple[float, float, Tree, Tree]:
        """A scale and a shift that leave `a` bare, and both trees once those are taken out."""
        scale = self._scale(a)
        first, second = (part.shifted(-a.intercept).times(1 / scale) for part in (a, b))
        tree = self._written(first, has_intercept=False)
        # Rounded weights move the mean.
        drift = float(self._values(first).mean() - self._read(tree).mean())
        spread = deviation(self._read(tree))
        other = self._written(second.shifted(-drift), least_spread=spread)
        return scale, a.intercept + scale * drift, tree, other

    def _term(self, tree: Tree) -> Affine:
        values = self._read(tree)
        return Affine({tree: 1.0}) if np.ptp(values) else Affine({}, float(values[0]))

    def _values(self, a: Affine) -> Floats:
        parts = (weight * self._read(term) for term, weight in a.weights.items())
        return sum(parts, np.full_like(self._read(constant(0)), a.intercept))

    def _by_importance(self, a: Affine) -> list[Tree]:
        return sorted(a.weights, key=lambda t: -abs(a.weights[t]) * deviation(self._read(t)))

    def _scale(self, a: Affine) -> float:
        """The weight of the leading term."""
        weight = a.weights[self._by_importance(a)[0]]
        return weight if 1 / _LARGEST_SCALE < abs(weight) < _LARGEST_SCALE else 1.0

    def _standardised(self, a: Affine) -> Affine:
        values = self._values(a)
        spread = deviation(values)
        return a.shifted(-values.mean()).times(1 / spread) if spread else Affine({})

    def _written(
        self,
        a: Affine,
        has_intercept: bool = True,
        is_exact: bool = False,
        least_spread: float = 0.0,
    ) -> Tree:
        """With rounded weights, and the intercept that then keeps the mean."""
        tolerance = _ROUNDING_ERROR if is_exact else _TOLERANCE
        slack = tolerance * max(deviation(self._values(a)), least_spread)
        summands, intercept = [], a.intercept
        for term in self._by_importance(a):
            values, exact = self._read(term), a.weights[term]
            if weight := shortest(exact, slack / deviation(values), least=0):
                summands.append(_summand(weight, term))
            intercept += (exact - weight) * values.mean()
        if has_intercept and (intercept := shortest(intercept, slack, least=0)):
            summands.append(Summand(intercept))
        return total_of(summands)


def _summand(weight: float, term: Tree) -> Summand:
    """A product takes its weight without brackets."""
    product, *others = summands_of(term)
    is_product = term[-1:] == call("mul") and not others and product.weight == 1
    return product.times(weight) if is_product else Summand(weight, (term,))
