"""The search for a curve, step by step."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.algebra import summands_of, total_of
from symbed.formula.digits import shortest_rounding
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Lookup, Node, Tree, columns_of
from symbed.methods.laws import settings
from symbed.methods.laws.curves.axis import Axis, best_axis
from symbed.methods.laws.curves.catalogue import in_field_order
from symbed.methods.laws.curves.reporting import estimates_of, rival_names
from symbed.methods.laws.curves.search import CurveSearch
from symbed.methods.laws.curves.soundness import is_step
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.verdict import Claim
from symbed.model.curve import Curve
from symbed.nonlinear.constants import set_unknowns
from symbed.nonlinear.estimates import Estimates, estimate
from symbed.nonlinear.patterns import Pattern
from symbed.nonlinear.rounding import round_jointly
from symbed.runtime.run import Run
from symbed.tables.training import Training

# Dozens of curves are each fitted from many starts, so they are compared on this many rows.
_SEARCH_ROWS = 300


def search_curves(
    training: Training,
    rows: Ints,
    sample_of: Callable[[Ints], Sample],
    rival_unexplained: Callable[[], float],
    request: Request,
    run: Run,
) -> tuple[Claim | None, int]:
    """The best curve, and the moves made. `rival_unexplained` is what another model leaves."""
    # 1. Pick the column, unless no curve along it could be good enough.
    searched = rows[:_SEARCH_ROWS]
    sample = sample_of(searched)
    axis = best_axis(training, searched, sample)
    if not (axis and _is_promising(axis, sample, rival_unexplained)):
        return None, 0

    # 2. Fit the usual curves.
    search = CurveSearch(axis, sample, training.reader(searched))
    if not (trials := search.best_curves(request, run)):
        return None, search.moves
    best, *rivals = trials

    # 3. Fit the best to all rows, and round its constants.
    start = _with_usual_signs(best.fit, sample.target)
    if not (best.by_level or axis.covariates):
        start = in_field_order(best.form, start[None])[0]
    sample, template = sample_of(rows), best.fit.pattern.tree
    pattern = Pattern(template, training.reader(rows))
    noise = sample.noises[best.fit.noise.cofactor]
    fit = estimate(pattern, start, noise)
    if is_step(fit.values, training.reader(rows)(axis.column)):
        return None, search.moves
    constants = round_jointly(fit)

    def refit(is_kept: Bools) -> Floats:
        subset = Pattern(template, training.reader(rows[is_kept]))
        subset_noise = noise.on_rows(sample.target[is_kept], sample.weights[is_kept])
        return pattern.values(estimate(subset, fit.constants, subset_noise).constants)

    is_determined = ~pattern.is_scale | (fit.standard_errors < np.abs(constants))
    curve = Curve(
        best.form.name_for(constants[0]),
        columns_of(axis.column)[0],
        estimates_of(best.names, constants, fit.standard_errors, is_determined),
        category=axis.category.column if axis.category and best.by_level else None,
        rivals=rival_names(rival.name for rival in rivals if rival.name not in best.form.names),
    )
    claim = Claim(
        _write(template, constants),
        sample,
        noise,
        pattern.values(constants),
        penalty=settings.CURVE_CONSTANT_PENALTY * len(constants),
        n_fitted=len(constants),
        refit=refit,
        curve=curve,
        may_be_law=not best.form.is_descriptive,
    )
    return claim, search.moves


def _is_promising(axis: Axis, sample: Sample, rival_unexplained: Callable[[], float]) -> bool:
    """Whether a curve could leave little enough. Among several columns, only a close fit counts."""
    n_rows, noise_share = len(sample.target), axis.noise_share
    if n_rows < settings.FEW_ROWS:
        return sample.is_univariate or noise_share < settings.HIGH_NOISE
    if noise_share > (0.85 if sample.is_univariate else 0.5) * axis.line_share:
        return False
    if sample.is_univariate:
        # A wave that is sampled thinly looks much like noise.
        return noise_share < (2 * settings.HIGH_NOISE if axis.category else 0.8)
    if noise_share >= 2 * settings.LOW_NOISE:
        return False
    # The last term allows for the curvature between neighbours, which looks like noise.
    return noise_share < 1.5 * rival_unexplained() + 4 / n_rows**1.5


def _with_usual_signs(fit: Estimates, y: Floats) -> Floats:
    """Of the constants that give the same curve, those with positive heights and small phases."""
    pattern, best, weights = fit.pattern, fit.constants.copy(), np.ones(len(y))
    phases = [index for index in pattern.nonlinear if pattern.roles[index].name == "phase"]
    for index in phases:
        turned = best.copy()
        turned[index] += math.pi
        (trial,), _ = pattern.project(turned[None], pattern.values(best), weights)
        best = min(best, trial, key=lambda constants: (constants[pattern.linear] < 0).sum())
    best[phases] = (best[phases] + math.pi) % math.tau - math.pi
    if best[0] < 0:
        for a, b in combinations(pattern.nonlinear, 2):
            swapped = best.copy()
            swapped[[a, b]] = best[[b, a]]
            (trial,), residuals = pattern.project(swapped[None], fit.values, weights)
            if trial[0] > 0 and np.abs(residuals).max() < 1e-9 * np.ptp(y):
                return np.asarray(trial)
    return best


def _write(template: Tree, constants: Floats) -> Tree:
    tree = tuple(map(_with_default_level, set_unknowns(template, constants)))
    terms = summands_of(simplify(tree))
    if terms and terms[0].weight <= 0:
        # An approach is written as its plateau, less what is still missing.
        terms = sorted(terms, key=lambda term: bool(columns_of(term.tree)))
    return total_of(terms)


def _with_default_level(node: Node) -> Node:
    """An empty cell, or a new level, gets the mean of the levels' constants."""
    if not isinstance(node, Lookup):
        return node
    values = list(node.table.values())
    return replace(node, default=shortest_rounding(float(np.mean(values)), np.ptp(values) / 20))
