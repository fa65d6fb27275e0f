"""The search for a curve, step by step."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.algebra import summands_of, total_of
from symbed.formula.digits import shortest
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Lookup, Node, columns_of, with_unknowns
from symbed.methods.laws import settings
from symbed.methods.laws.curves.axis import Axis, best_axis
from symbed.methods.laws.curves.catalogue import in_field_order
from symbed.methods.laws.curves.reporting import estimates_of
from symbed.methods.laws.curves.search import CurveSearch
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.verdict import Claim
from symbed.model.curve import Curve
from symbed.nonlinear.estimates import Estimates, estimated
from symbed.nonlinear.patterns import Pattern
from symbed.nonlinear.rounding import rounded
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
    start = _in_usual_form(trial.fit, first.target)
    if not (trial.by_level or axis.beside):
        start = in_field_order(trial.form, start[None])[0]
    fit = estimated(pattern, start, noise)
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
        return pattern.values(estimated(inner, fit.constants, like).constants)

    name = trial.form.name.split("|")[-1 if numbers[0] < 0 else 0]
    is_scale = [role.is_scale and i in pattern.others for i, role in enumerate(pattern.roles)]
    is_determined = ~np.array(is_scale) | (fit.errors < np.abs(numbers))
    curve = Curve(
        name,
        columns_of(axis.column)[0],
        tuple(estimates_of(trial.names, numbers, fit.errors, is_determined)),
        axis.category.column if axis.category and trial.by_level else None,
        tuple(
            dict.fromkeys(r.name for r in search.rivals if r.name not in trial.form.name.split("|"))
        )[: settings.MOST_RIVALS],
    )
    values, price = pattern.values(numbers), settings.CURVE_PRICE * len(numbers)
    return Claim(
        tree,
        sample,
        noise,
        values,
        price,
        len(numbers),
        refitted,
        curve,
        may_be_law=not trial.form.is_descriptive,
    ), search.moves


def _with_default(node: Node) -> Node:
    """An empty cell, or a new level, gets the average level's constant."""
    if not isinstance(node, Lookup):
        return node
    weights = list(node.table.values())
    return replace(node, default=shortest(float(np.mean(weights)), np.ptp(weights) / 20))


def _in_usual_form(fit: Estimates, y: Floats) -> Floats:
    """Of the constants that give the same curve, those with positive heights and small phases."""
    pattern, best = fit.pattern, fit.constants.copy()
    phases = [at for at in pattern.others if pattern.roles[at].name == "phase"]
    for at in phases:
        turned = best + math.pi * (np.arange(len(best)) == at)
        (trial,), _ = pattern.solved(turned[None], pattern.values(best), np.ones(len(y)))
        best = min(best, trial, key=lambda constants: (constants[pattern.linear] < 0).sum())
    best[phases] = (best[phases] + math.pi) % math.tau - math.pi
    for a, b in combinations(pattern.others, 2) if best[0] < 0 else ():
        swapped = best.copy()
        swapped[[a, b]] = best[[b, a]]
        (trial,), left = pattern.solved(swapped[None], fit.values, np.ones(len(y)))
        if trial[0] > 0 and np.abs(left).max() < 1e-9 * np.ptp(y):
            return np.asarray(trial)
    return best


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
