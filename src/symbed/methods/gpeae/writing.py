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
from symbed.formula.digits import roundest_between, shortest_rounding
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Bools, Floats, Operator
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.genes import Genes, fold_outputs
from symbed.methods.gpeae.kernels.prior import ROUNDING_ERROR

# Rounding a constant may move a value by this share of its standard deviation, which is too little
# to see in a plot and leaves about three digits.
_TOLERANCE = 0.005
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

    def shift(self, amount: float) -> "Affine":
        return Affine(self.weights, self.intercept + amount)


class Writer:
    """`read` gives a tree's values in the rows on which constants are rounded and standardised."""

    def __init__(self, scaling: Scaling, read: Callable[[Tree], Floats]) -> None:
        self._scaling, self._read = scaling, cache(read)

    def formulas(self, genes: Genes) -> list[Tree]:
        with np.errstate(all="ignore"):
            axes = fold_outputs(genes, self._input, lambda value: Affine({}, value), self._apply)
            return [self._to_tree(self._z_score(axis)) for axis in axes]

    def _input(self, index: int) -> Affine:
        """A min-max scaled column."""
        low, span = self._scaling.low[index], self._scaling.span[index]
        if not span:
            return Affine({})
        return self._term((self._scaling.leaves[index],)).shift(-low).times(1 / span)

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
                return self._term(call("div", self._to_tree(a), self._to_tree(b, is_exact=True)))
        return self._term(call(operator.name, *map(self._to_tree, arguments)))

    def _absolute(self, a: Affine) -> Affine:
        values = self._values(a)
        if values.min() >= 0:
            return a
        if values.max() <= 0:
            return a.times(-1)
        scale = self._leading_weight(a)
        return self._term(call("abs", self._to_tree(a.times(1 / scale)))).times(abs(scale))

    def _product(self, a: Affine, b: Affine) -> Affine:
        if not (a.weights and b.weights):
            return a.times(b.intercept) if a.weights else b.times(a.intercept)
        first, second = (
            self._to_tree(part.times(1 / self._leading_weight(part))) for part in (a, b)
        )
        tree = call("pow", first, constant(2)) if first == second else call("mul", first, second)
        return self._term(tree).times(self._leading_weight(a) * self._leading_weight(b))

    def _extreme(self, name: str, a: Affine, b: Affine) -> Affine:
        """`max` or `min`. If one argument wins in every row, the other is dropped."""
        margins = self._values(a.minus(b)) * (1 if name == "max" else -1)
        if margins.min() >= 0 or margins.max() <= 0:
            return a if margins.min() >= 0 else b
        if not a.weights:
            a, b = b, a
        scale, shift, first, second = self._factor_out(a, b)
        if scale < 0:
            name = "min" if name == "max" else "max"
        return self._term(call(name, first, second)).times(scale).shift(shift)

    def _choice(self, test: Affine, above: Affine, otherwise: Affine) -> Affine:
        """`if`. A choice between two values a constant apart becomes a step."""
        # A test is often exactly 0 at a column's minimum, where rounding error must not decide it.
        values = self._values(test)
        holds = values > ROUNDING_ERROR * standard_deviation(values)
        if holds.all() or not holds.any():
            return above if holds.all() else otherwise
        gap = above.minus(otherwise)
        if not gap.weights:
            return otherwise.plus(self._term(self._condition(test, holds)).times(gap.intercept))
        if not above.weights:
            test, holds, above, otherwise = test.times(-1), ~holds, otherwise, above
        scale, shift, first, second = self._factor_out(above, otherwise)
        tree = call("if", self._condition(test, holds), first, second)
        return self._term(tree).times(scale).shift(shift)

    def _condition(self, test: Affine, holds: Bools) -> Tree:
        """A comparison with the roundest threshold that parts the rows as `holds` does."""
        scale = self._leading_weight(test)
        tree = self._to_tree(test.times(1 / scale), has_intercept=False)
        n_below = np.count_nonzero(~holds if scale > 0 else holds)
        low, high = np.sort(self._read(tree))[n_below - 1 : n_below + 1].tolist()
        threshold = roundest_between(low, (low + high) / 2, low)
        return call("gt" if scale > 0 else "le", tree, constant(threshold))

    def _factor_out(self, a: Affine, b: Affine) -> tuple[float, float, Tree, Tree]:
        """Take `a`'s leading weight and intercept out of both. Return those and the two trees."""
        scale = self._leading_weight(a)
        first, second = (part.shift(-a.intercept).times(1 / scale) for part in (a, b))
        tree = self._to_tree(first, has_intercept=False)
        # Rounded weights move the mean.
        drift = float(self._values(first).mean() - self._read(tree).mean())
        spread = standard_deviation(self._read(tree))
        other = self._to_tree(second.shift(-drift), least_spread=spread)
        return scale, a.intercept + scale * drift, tree, other

    def _term(self, tree: Tree) -> Affine:
        """A new term, or a constant if it has one value in all the rows."""
        values = self._read(tree)
        return Affine({tree: 1.0}) if np.ptp(values) else Affine({}, float(values[0]))

    def _values(self, a: Affine) -> Floats:
        parts = (weight * self._read(term) for term, weight in a.weights.items())
        return sum(parts, np.full_like(self._read(constant(0)), a.intercept))

    def _by_importance(self, a: Affine) -> list[Tree]:
        return sorted(
            a.weights, key=lambda t: -abs(a.weights[t]) * standard_deviation(self._read(t))
        )

    def _leading_weight(self, a: Affine) -> float:
        weight = a.weights[self._by_importance(a)[0]]
        return weight if 1 / _LARGEST_SCALE < abs(weight) < _LARGEST_SCALE else 1.0

    def _z_score(self, a: Affine) -> Affine:
        values = self._values(a)
        spread = standard_deviation(values)
        return a.shift(-values.mean()).times(1 / spread) if spread else Affine({})

    def _to_tree(
        self,
        a: Affine,
        has_intercept: bool = True,
        is_exact: bool = False,
        least_spread: float = 0.0,
    ) -> Tree:
        """A formula with rounded weights, and the intercept that then keeps the mean."""
        tolerance = ROUNDING_ERROR if is_exact else _TOLERANCE
        slack = tolerance * max(standard_deviation(self._values(a)), least_spread)
        summands, intercept = [], a.intercept
        for term in self._by_importance(a):
            values, exact = self._read(term), a.weights[term]
            if weight := shortest_rounding(exact, slack / standard_deviation(values), least=0):
                summands.append(_summand(weight, term))
            intercept += (exact - weight) * values.mean()
        if has_intercept and (intercept := shortest_rounding(intercept, slack, least=0)):
            summands.append(Summand(intercept))
        return total_of(summands)


def _summand(weight: float, term: Tree) -> Summand:
    """A product takes its weight without brackets."""
    product, *others = summands_of(term)
    is_product = term[-1:] == call("mul") and not others and product.weight == 1
    return product.times(weight) if is_product else Summand(weight, (term,))
