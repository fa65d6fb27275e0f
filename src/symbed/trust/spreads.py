"""How large a prediction's errors are, and where they grow."""

import math

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats
from symbed.formula.printer import to_text
from symbed.formula.tree import AnyLookup, Statistic, Tree, Variable, call, columns_of, constant
from symbed.glm.likelihood import standardised, with_ones
from symbed.glm.tweedie import POWER
from symbed.model.head import by_name
from symbed.model.intervals import SCORES
from symbed.model.model import Model
from symbed.model.outputs import computed
from symbed.model.trust import Spread
from symbed.nonlinear.constants import constants_of
from symbed.tables.target import Target

# The errors' size follows at most so many things, each of which passes a score test at this.
_MOST_CAUSES, _CLEAR = 2, 9.0
# The degrees of freedom that the choice of a term uses up, for each logarithm of the columns.
_CHOICE = 1.0
# That of a uniform variable on a unit, which is 1/12.
_JITTER_VARIANCE = 0.083
_REWEIGHTINGS = 5


def spreads_of(
    model: Model, features: Floats, target: Target, n_rows: int, n_columns: int, is_typed: bool
) -> tuple[Spread, ...]:
    """`features` and `target` are of some of the `n_rows` that the model was fitted on."""
    assert model.head
    actual = target.values[None] if target.table is None else target.table.T
    spreads, predicted = [], model.head.scores(features).T
    for place, output in enumerate(model.head.outputs):
        errors = actual[place] - predicted[place]
        if not (has := np.isfinite(errors)).any():
            return ()
        values = by_name(features[has]) | {output.name: predicted[place][has]}
        errors, weights = errors[has], target.weights[has] / target.weights[has].mean()
        is_count = model.head.family == "poisson"
        if is_count:
            jitter = float(not (actual[place] % 1).any())
            size = _of_counts(values[output.name], errors, weights, output.name, jitter)
        elif model.head.family == "tweedie":
            size = _of_amounts(values, output.name, model.head.exposure)
        elif model.head.family == "proportion":
            size = _of_proportions(output.name)
        else:
            size = _of_numbers(values, np.abs(errors), weights, output.name)
        sizes = np.maximum(computed([size], values, True)[:, 0], 1e-300)
        count = n_rows * has.mean() / (weights @ weights / len(weights))
        used = _freedom(model, model.head.sums[place], 0 if is_typed else n_columns)
        # A fit draws its own rows' errors in by as much as its doubt pushes new rows' out.
        stretch = math.sqrt((count + used) / max(count - used, count / 8))
        standard, is_zero = errors / sizes, actual[place][has] == 0
        bounded = weights
        if model.head.family in ("poisson", "tweedie", "proportion"):
            bounded = _kaplan_meier_weights(-standard, bounded, is_zero)
        if model.head.family == "proportion":
            bounded = _kaplan_meier_weights(standard, bounded, actual[place][has] == 1)
        by_score = _quantiles(standard, bounded)
        if is_count:
            # Upper ends come from counts spread over their units (Machado and Santos Silva's
            # jitter). Else the many errors of nearly 0 would narrow the intervals of large counts.
            noise = jitter * np.random.default_rng(0).uniform(-0.5, 0.5, len(sizes))
            upper = _quantiles(standard + noise / sizes, weights)
            by_score = np.sort(np.where(SCORES > 0, upper, by_score))
        quantiles = tuple(to_digits(q, 4) for q in stretch * by_score)
        is_never_negative = bool(np.nanmin(actual[place]) >= 0 and predicted[place].min() >= 0)
        spreads.append(Spread(to_text(size), quantiles, 0.0, is_never_negative))
    return tuple(spreads)


def _freedom(model: Model, total: Tree, n_columns: int) -> float:
    """Its weights and constants, and what picking each of its columns or windows took."""
    nodes = model.written_out(total)
    levels = sum(len(node.table) - 1 for node in nodes if isinstance(node, AnyLookup))
    picks = sum(
        2 if isinstance(node, Statistic) and node.is_range else len(columns_of((node,)))
        for node in nodes
    )
    return 2 + len(constants_of(nodes)) + levels + _CHOICE * picks * math.log1p(n_columns) / 2


def _of_counts(means: Floats, errors: Floats, weights: Floats, name: str, jitter: float) -> Tree:
    """The root of a variance `a*mean + b*mean^2`, by reweighted least squares, and jitter."""
    means = np.maximum(means, 0)
    powers, factors = np.column_stack([means, means**2]), np.array([1.0, 0.0])
    for _ in range(_REWEIGHTINGS):
        scales = np.sqrt(weights) / (powers @ factors + _JITTER_VARIANCE)
        factors = nnls(powers * scales[:, None], errors**2 * scales)[0]
    mean = call("max", (Variable(name),), constant(0))
    trees = mean, call("pow", mean, constant(2))
    terms = [Summand(to_digits(f, 2), (tree,)) for f, tree in zip(factors, trees, strict=True) if f]
    floor = [Summand(_JITTER_VARIANCE)] if jitter or not terms else []
    return call("sqrt", total_of(terms + floor))


def _of_amounts(values: dict[str, Floats], name: str, exposure: int) -> Tree:
    """Proportional to Tweedie's standard deviation. `exposure` is a feature's number, or 0."""
    size = call("pow", (Variable(name),), constant(POWER / 2))
    if not exposure:
        return size
    least = constant(to_digits(values[f"z{exposure}"].min(), 2))
    exposures = call("max", (Variable(f"z{exposure}"),), least)
    return call("mul", size, call("pow", exposures, constant((1 - POWER) / 2)))


def _of_proportions(name: str) -> Tree:
    """Proportional to the binomial standard deviation."""
    mean = (Variable(name),)
    return call("sqrt", call("mul", mean, call("sub", constant(1), mean)))


def _kaplan_meier_weights(values: Floats, weights: Floats, is_censored: Bools) -> Floats:
    """Each censored value gives its weight to those above it.

    A target at its bound hides how much further its error would have gone. Taken as they are,
    such errors would keep intervals off the bound in rows that often reach it.
    """
    order = np.argsort(values, kind="stable")
    at_risk = np.cumsum(weights[order][::-1])[::-1]
    hazards = np.where(is_censored[order], 0, weights[order] / (at_risk + 1e-300))
    hazards[-1] = 1
    survivals = np.cumprod(np.append(1, 1 - hazards[:-1]))
    return np.asarray(weights.sum() * survivals * hazards)[np.argsort(order)]


def _of_numbers(values: dict[str, Floats], sizes: Floats, weights: Floats, name: str) -> Tree:
    """A log-linear model of the errors' sizes, in what clearly matters, held within its range."""
    if not sizes.any():
        return constant(1)
    prediction, sizes = (Variable(name),), sizes / sizes.max()
    trees: list[Tree] = [(Variable(each),) for each in values]
    trees.append(call("abs", call("sub", prediction, constant(_middle(values[name])))))
    if (least := values[name].min()) > 0:
        trees.append(call("log", call("max", prediction, constant(to_digits(least, 2)))))
    cells = np.nan_to_num(computed(trees, values, True).T)
    standard, _, spreads = standardised(cells, weights)
    chosen, logs = list[int](), np.full(len(sizes), np.log(np.average(sizes, weights=weights)))
    for _ in range(_MOST_CAUSES):
        ratios = np.minimum(sizes / np.exp(logs), 6)
        pulls = standard * (ratios - np.average(ratios, weights=weights)) * weights
        tests = pulls.sum(axis=1) ** 2 / ((pulls**2).sum(axis=1) + 1e-300)
        tests[chosen] = 0
        if tests.max() < _CLEAR:
            break
        design = with_ones(standard[chosen := [*chosen, int(tests.argmax())]])
        solver = np.linalg.pinv(design * weights @ design.T) @ (design * weights)
        for _ in range(5):
            slopes = solver @ (logs + np.minimum(sizes / np.exp(logs), 6) - 1)
            logs = np.clip(slopes @ design, -300, 300)
    if not chosen:
        return constant(1)
    factors = [to_digits(slope, 2) for slope in slopes[:-1] / spreads[chosen]]
    sums = factors @ cells[chosen]
    low, middle, high = np.quantile(sums, [0.005, 0.5, 0.995]).round(2)
    terms = [Summand(factor, (trees[at],)) for factor, at in zip(factors, chosen, strict=True)]
    total = total_of(terms + [Summand(-middle)] * bool(middle))
    ends = (constant(round(end - middle, 2)) for end in (low, high + 0.5))
    return call("exp", call("clip", total, *ends))


def _middle(values: Floats) -> float:
    return round(float(np.median(values)), 2 - math.floor(math.log10(np.ptp(values) or 1)))


def _quantiles(values: Floats, weights: Floats) -> Floats:
    """A new value falls in each gap between these equally often. Tails go on as normal ones."""
    order = np.argsort(values, kind="stable")
    scores = ndtri((np.cumsum(weights[order]) + (1 - weights[order]) / 2) / (len(values) + 1))
    inside = np.clip(SCORES, min(scores[0], -0.1), max(scores[-1], 0.1))
    stretches = np.divide(SCORES, inside, out=np.ones(len(SCORES)), where=inside != 0)
    middle = np.interp(0, scores, values[order])
    return np.asarray(middle + (np.interp(inside, scores, values[order]) - middle) * stretches)
