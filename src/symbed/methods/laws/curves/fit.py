"""The search for a curve, step by step."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.algebra import summands_of, total_of
from symbed.formula.digits import shortest, to_digits
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Lookup, Node, columns_of, with_unknowns
from symbed.glm.patterns import Pattern
from symbed.methods.laws import settings
from symbed.methods.laws.curves.axis import Axis, best_axis
from symbed.methods.laws.curves.catalogue import DERIVED
from symbed.methods.laws.curves.constants import in_usual_form, rounded, settled
from symbed.methods.laws.curves.search import CurveSearch, Trial
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.verdict import Claim
from symbed.model.curve import Curve, Estimate
from symbed.runtime.run import Run
from symbed.tables.training import Training


def curve_among(
    training: Training,
    rows: Ints,
    sample_of: Callable[[Ints], Sample],
    bar: Callable[[], float],
    request: Request,
    run: Run,
) -> tuple[Claim | None, int]:
    """The best curve and the moves made. `bar` gives the share that another model leaves."""
    # 1. Pick the column, unless no curve along it could be good enough.
    seen = rows[: settings.CURVE_ROWS]
    axis = best_axis(training, seen, first := sample_of(seen))
    if not (axis and _is_hopeful(axis, first, bar)):
        return None, 0

    # 2. Fit the usual curves.
    search = CurveSearch(axis, first, training.reader(seen))
    if not (trial := search.best(request, run)):
        return None, search.moves

    # 3. Settle the constants on all rows, and round them.
    sample, template = sample_of(rows), trial.fit.pattern.tree
    pattern, noise = (
        Pattern(template, training.reader(rows)),
        sample.noises[trial.fit.noise.softness],
    )
    fit = settled(pattern, _in_order(trial, in_usual_form(trial.fit, first.target)), noise)
    constants = iter(numbers := rounded(fit))
    written = tuple(map(_with_default, with_unknowns(template, lambda _: next(constants))))
    terms = summands_of(simplify(written))
    # An approach is written as its plateau, less what is still missing.
    tree = total_of(
        sorted(terms, key=lambda term: terms[0].weight > 0 or columns_of(term.tree) != ())
    )

    def refitted(is_kept: Bools) -> Floats:
        inner = Pattern(template, training.reader(rows[is_kept]))
        like = noise.like(sample.target[is_kept], sample.weights[is_kept])
        return pattern.values(settled(inner, fit.constants, like).constants)

    names = trial.form.name.split("|")
    curve = Curve(
        names[-1 if numbers[0] < 0 else 0],
        columns_of(axis.column)[0],
        tuple(_estimates(trial, numbers, fit.errors)),
    )
    values, price = pattern.values(numbers), settings.CURVE_PRICE * len(numbers)
    return Claim(tree, sample, noise, values, price, len(numbers), refitted, curve), search.moves


def _with_default(node: Node) -> Node:
    """An empty cell, or a new level, gets the average level's constant."""
    if not isinstance(node, Lookup):
        return node
    weights = list(node.table.values())
    return replace(node, default=shortest(float(np.mean(weights)), np.ptp(weights) / 20))


def _in_order(trial: Trial, constants: Floats) -> Floats:
    """Like parts go by their second constant: the fastest rate, or the leftmost peak, first."""
    numbered = [label for label in trial.form.labels if label[-2:] in (" 1", " 2", " 3")]
    size = sum(label.endswith(" 1") for label in numbered)
    if size < 2 or size == len(numbered) or trial.by_level or trial.form.price < 0:
        return constants
    parts = constants[: len(numbered)].reshape(-1, size)
    return np.append(parts[np.argsort(parts[:, 1])], constants[len(numbered) :])


def _is_hopeful(axis: Axis, sample: Sample, bar: Callable[[], float]) -> bool:
    """Among several columns, only a close fit is kept. Neighbours say little about few rows."""
    n_rows, is_alone = len(sample.target), sample.n_amounts == 1
    if n_rows < settings.FEW_ROWS:
        return is_alone or axis.left < settings.FAINT
    if axis.left > (0.85 if is_alone else 0.5) * axis.left_by_a_line:
        return False
    if is_alone:
        # A wave that is sampled thinly looks much like noise.
        return axis.left < (2 * settings.FAINT if axis.category else 0.8)
    return axis.left < 2 * settings.CLEAR and axis.left < 1.5 * bar() + 4 / n_rows**1.5


def _estimates(trial: Trial, values: Floats, errors: Floats) -> Iterator[Estimate]:
    for (label, level), value, error in zip(
        trial.names, values.tolist(), errors.tolist(), strict=True
    ):
        yield Estimate(label, level, value, to_digits(error, 2))
        for known in (known for known in DERIVED if label.startswith(known)):
            name, factor, power = DERIVED[known]
            derived = factor * value**power
            digits = int(np.clip(2.5 - np.log10(abs(error / value) + 1e-15), 2, 15))
            yield Estimate(
                label.replace(known, name),
                level,
                to_digits(derived, digits),
                to_digits(abs(derived * error / value), 2),
            )
