"""Fits the usual curves along an axis, from the simplest up, and picks the likeliest.

It minimises a description length: the loss, and for each constant one nat, as in AIC, plus the
digits to which the data fix it.
"""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats
from symbed.formula.printer import bare_level
from symbed.formula.tree import (
    Column,
    Lookup,
    Node,
    NumberLookup,
    Tree,
    Unknown,
    call,
    columns_of,
    substitute,
)
from symbed.methods.laws import settings
from symbed.methods.laws.curves.axis import Axis
from symbed.methods.laws.curves.catalogue import FORMS, LINE, Form, form_of_pattern, tree_along
from symbed.methods.laws.curves.reporting import Name
from symbed.methods.laws.curves.soundness import is_sound
from symbed.methods.laws.residuals import serial_z_score
from symbed.methods.laws.sample import Sample
from symbed.nonlinear.estimates import Estimates, estimate
from symbed.nonlinear.guesses import Guesses, Reader, roles_in
from symbed.nonlinear.least_squares import linear_coefficients, linear_residuals
from symbed.nonlinear.noise import ADDITIVE, MIXED, RELATIVE, Noise
from symbed.nonlinear.patterns import Pattern
from symbed.runtime.run import Run
from symbed.terms.patterns import ARGUMENT

# Choosing which constants differ by level takes many fits, so only this many curves get that.
_FINALISTS = 5
# The best of many curves can beat the mean by accident. It must lead by this many nats, with the
# penalty of a rare curve counted three times.
_LEAD = 0.5
_by_score = attrgetter("score")


class Trial(NamedTuple):
    form: Form
    # The indices, among the form's constants, of those that differ by level.
    by_level: frozenset[int]
    # The name of each fitted constant.
    names: list[Name]
    fit: Estimates
    score: float

    @property
    def name(self) -> str:
        return self.form.name_for(self.fit.constants[0])


class CurveSearch:
    def __init__(self, axis: Axis, sample: Sample, read: Reader) -> None:
        self._axis, self._sample, self._read = axis, sample, read
        self._x, self._y = read(axis.column), sample.target
        self._levels = axis.category.levels if axis.category else ()
        self._is_single_curve = not (self._levels or axis.covariates)
        y = self._y
        if axis.covariates:
            y = linear_residuals(np.transpose([*map(read, axis.covariates), np.ones(len(y))]), y)
        self._guesses = Guesses(read, y)
        cofactors = (ADDITIVE,) if sample.changes_sign else (ADDITIVE, MIXED, RELATIVE)
        self._noises = [sample.noises[cofactor] for cofactor in cofactors]
        self.moves = 0

    def best_curves(self, request: Request, run: Run) -> list[Trial]:
        """The best curve and those that fit about as well, if it beats a line and the mean."""
        forms = [*map(form_of_pattern, request.patterns), *FORMS]
        forms = [form for form in forms if request.has_operators(self._tree(form, frozenset()))]
        additive = self._sample.noises[ADDITIVE]
        trials, noise = list[Trial](), additive
        for n_constants, group in groupby(sorted(forms, key=_fewest_constants), _fewest_constants):
            if trials:
                best = min(trials, key=_by_score)
                # A curve that leaves no pattern meets only those with up to two more constants.
                if n_constants > len(best.form.labels) + 2 and self._leaves_no_pattern(best.fit):
                    break
                noise = best.fit.noise
            for form in group:
                if not run.stopped:
                    trials += self._fit_variants(form, noise)
        if not trials:
            return []
        finalists = sorted(trials, key=_by_score)[:_FINALISTS]
        best, *rivals = sorted(map(self._select_by_level, finalists), key=_by_score)
        mean = np.full(len(self._y), np.average(self._y, weights=self._sample.weights))
        beats_mean = best.score + 2 * max(best.form.penalty, 0) < additive.loss(mean) - _LEAD
        if best.form.name == LINE.name or not beats_mean:
            return []
        return [best, *(r for r in rivals if r.score < best.score + settings.STRONG_LEAD)]

    def _leaves_no_pattern(self, fit: Estimates) -> bool:
        is_exact = fit.noise.unexplained(fit.values) < 1e-20
        return is_exact or serial_z_score(fit.noise.residuals(fit.values), self._x) < 1.5

    def _fit_variants(self, form: Form, noise: Noise) -> Iterator[Trial]:
        """Fits the form with its baseline and, unless that is clearly needed, without it."""
        for variant in form.variants:
            # At first, it is the linear constants that differ by level.
            _, linear = roles_in(substitute(variant.tree, {ARGUMENT: self._axis.column}))
            by_level = frozenset(linear if self._levels else ())
            trial = self._fit_form(variant, by_level, noise)
            if not trial:
                continue
            yield trial
            if self._levels and (shared := set(range(len(variant.labels))) - by_level):
                # Levels often differ in a curve's location, which is its first non-linear constant.
                yield from filter(None, [self._refit_by_level(trial, by_level | {min(shared)})])
            baseline, standard_error = trial.fit.constants[-1], trial.fit.standard_errors[-1]
            if self._is_single_curve and abs(baseline) > 8 * standard_error:
                return

    def _fit_form(self, form: Form, by_level: frozenset[int], noise: Noise) -> Trial | None:
        if not (pattern := self._pattern(form, by_level)):
            return None
        self.moves += 1
        root_weights = np.sqrt(self._sample.weights) / noise.scales
        constants, squares = pattern.fit(self._y, root_weights, self._guesses)
        if form.name.startswith("ratio of two") and self._is_single_curve:
            start = _rational_start(self._x, self._y, degree=len(form.labels) // 2)
            other_constants, other_squares = pattern.refine(start, self._y, root_weights)
            if other_squares < squares:
                constants, squares = other_constants, other_squares
        # A Hill curve with a negative slope is also one with a positive slope, upside down.
        labels = [label for label, _ in self._names(form, by_level)]
        if (is_mirrored := np.isin(labels, "Hill slope") & (constants < 0)).any():
            start = np.where(is_mirrored, -constants, constants)
            constants, squares = pattern.refine(start, self._y, root_weights)
        return self._trial(form, by_level, pattern, constants) if squares < math.inf else None

    def _trial(
        self, form: Form, by_level: frozenset[int], pattern: Pattern, start: Floats
    ) -> Trial | None:
        """The better sound fit from `start`, under the two likeliest models of the noise."""

        def noise_penalty(noise: Noise) -> float:
            """Noise that grows with the target counts as one more constant."""
            return 0.0 if noise.cofactor == ADDITIVE else settings.CURVE_CONSTANT_PENALTY

        names, n_covariates = self._names(form, by_level), len(self._axis.covariates)
        # A covariate's label is blanked, so that no word in a column's name makes it a peak.
        labels = [label for label, _ in names[: len(names) - n_covariates]] + [""] * n_covariates
        values, trials = pattern.values(start), []
        noises = sorted(self._noises, key=lambda noise: noise.loss(values) + noise_penalty(noise))
        for noise in noises[:2]:
            fit = estimate(pattern, start, noise)
            if is_sound(fit, labels, self._axis.column, self._read):
                per_constant = 1 - math.log(noise.unexplained(fit.values)) / 2
                # Of two forms that give the same curve, the one with a positive height wins.
                penalty = form.penalty + noise_penalty(noise) + (0.5 if fit.constants[0] < 0 else 0)
                score = noise.loss(fit.values) + len(start) * per_constant + penalty
                trials.append(Trial(form, by_level, names, fit, score))
        return min(trials, key=_by_score, default=None)

    def _select_by_level(self, best: Trial) -> Trial:
        """Stepwise selection of the constants that differ by level: it adds, drops or swaps one."""
        indices = range(len(best.form.labels))
        while self._levels:
            changes = [{index} for index in indices]
            changes += [{a, b} for a in best.by_level for b in indices if b not in best.by_level]
            trials = (self._refit_by_level(best, best.by_level ^ change) for change in changes)
            better = min(filter(None, trials), key=_by_score, default=best)
            if better.score >= best.score:
                break
            best = better
        return best

    def _refit_by_level(self, old: Trial, by_level: frozenset[int]) -> Trial | None:
        """Starts from the old constants: copied to each level, or averaged over the levels."""
        if not (pattern := self._pattern(old.form, by_level)):
            return None
        remaining, start, n_levels = iter(old.fit.constants), list[float](), len(self._levels)
        for index in range(len(old.form.labels)):
            values = [next(remaining) for _ in range(n_levels if index in old.by_level else 1)]
            start += [*np.resize(values, n_levels)] if index in by_level else [np.mean(values)]
        root_weights = np.sqrt(self._sample.weights) / old.fit.noise.scales
        constants, squares = pattern.refine(np.array([*start, *remaining]), self._y, root_weights)
        return self._trial(old.form, by_level, pattern, constants) if squares < math.inf else None

    def _names(self, form: Form, by_level: frozenset[int]) -> list[Name]:
        names: list[Name] = []
        for index, label in enumerate(form.labels):
            levels = map(bare_level, self._levels) if index in by_level else [None]
            names += [(label, level) for level in levels]
        return names + [(f"slope in {columns_of(x)[0]}", None) for x in self._axis.covariates]

    def _pattern(self, form: Form, by_level: frozenset[int]) -> Pattern | None:
        """It is None if it would leave under two degrees of freedom."""
        pattern = Pattern(self._tree(form, by_level), self._read)
        return pattern if len(pattern.roles) + 2 <= len(self._x) else None

    def _tree(self, form: Form, by_level: frozenset[int]) -> Tree:
        """The form in the table's columns, with a table for each constant that differs by level."""
        nodes: list[Node] = list(tree_along(form, self._axis.column, self._x))
        if category := self._axis.category:
            positions = [index for index, node in enumerate(nodes) if isinstance(node, Unknown)]
            weights = (Unknown(),) * len(category.levels)
            table: Node = NumberLookup(Column(category.column), category.levels, weights)
            if isinstance(category.levels[0], str):
                table = Lookup(category.column, category.levels, weights)
            for index, position in enumerate(positions):
                if index in by_level:
                    nodes[position] = table
        tree = tuple(nodes)
        for covariate in self._axis.covariates:
            tree = call("add", tree, call("mul", (Unknown(),), covariate))
        return tree


def _fewest_constants(form: Form) -> int:
    """The user's patterns count as having none, and so come first."""
    return 0 if form.is_users else len(form.variants[-1].labels)


def _rational_start(x: Floats, y: Floats, degree: int) -> Floats:
    """A ratio of polynomials, by Sanathanan and Koerner's reweighted linear regressions."""
    units = np.abs(x).max() ** np.arange(degree + 1.0)
    powers, denominators = x[:, None] ** np.arange(degree + 1) / units, np.ones(len(x))
    for _ in range(5):
        design = np.hstack([powers, -y[:, None] * powers[:, 1:]]) / denominators[:, None]
        constants = linear_coefficients(design.T, y / denominators)
        denominators = np.maximum(np.abs(1 + powers[:, 1:] @ constants[degree + 1 :]), 1e-6)
    return np.asarray(constants / np.append(units, units[1:]))
