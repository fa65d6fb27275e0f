"""Fits the usual curves along an axis, from the simplest up, and picks the likeliest."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats
from symbed.formula.printer import bare_level
from symbed.formula.tree import (
    AnyLookup,
    Column,
    Lookup,
    NumberLookup,
    Tree,
    Unknown,
    call,
    columns_of,
    substitute,
)
from symbed.methods.laws import settings
from symbed.methods.laws.curves.axis import Axis
from symbed.methods.laws.curves.catalogue import LINE, Form, along, with_patterns, without_baseline
from symbed.methods.laws.curves.soundness import is_sound
from symbed.methods.laws.residuals import serial_score
from symbed.methods.laws.sample import Sample
from symbed.nonlinear.estimates import Estimates, estimated
from symbed.nonlinear.guesses import Guesses, roles_in
from symbed.nonlinear.noise import ADDITIVE, MIXED, RELATIVE, Noise
from symbed.nonlinear.patterns import Pattern
from symbed.runtime.run import Run
from symbed.terms.patterns import ARGUMENT

# In nats: for each constant, and for noise that is not the same in all rows.
_CONSTANT_PRICE, _NOISE_PRICE = 1.0, 5.0
# The curves that are tried with other noise, and with other constants for each level.
_FINALISTS = 5
# What the best of so many curves must gain over the mean, beyond its price, in which a rare
# curve's counts three times.
_EVIDENCE = 0.5


class Trial(NamedTuple):
    form: Form
    # The places, among the form's constants, of those that differ by level.
    by_level: frozenset[int]
    # Each fitted constant's label, and its level if it has one.
    names: list[tuple[str, str | None]]
    fit: Estimates
    total: float

    @property
    def name(self) -> str:
        return self.form.name.split("|")[-1 if self.fit.constants[0] < 0 else 0]


class CurveSearch:
    def __init__(self, axis: Axis, sample: Sample, read: Callable[[Tree], Floats]) -> None:
        self._axis, self._sample, self._read = axis, sample, read
        self._x, self._levels = read(axis.column), axis.category.levels if axis.category else ()
        rest = sample.target
        if axis.beside:
            design = np.transpose([*map(read, axis.beside), np.ones(len(rest))])
            rest = rest - design @ np.linalg.lstsq(design, rest)[0]
        self._guesses = Guesses(read, rest)
        softnesses = (ADDITIVE,) if sample.changes_sign else (ADDITIVE, MIXED, RELATIVE)
        self._noises = [sample.noises[softness] for softness in softnesses]
        self.moves = 0
        # The curves that fit about as well as the best.
        self.rivals: list[Trial] = []

    def best(self, request: Request, run: Run) -> Trial | None:
        """None if no curve beats a straight line, or chance."""
        forms = [
            f
            for f in with_patterns(request.patterns)
            if request.has_operators(self._tree(f, frozenset()))
        ]
        forms.sort(key=_fewest_constants)
        trials, noise = list[Trial](), self._noises[0]
        for count, group in groupby(forms, _fewest_constants):
            if trials and self._is_enough(best := min(trials, key=_total), count):
                break
            noise = best.fit.noise if trials else noise
            for form in (form for form in group if not run.stopped):
                trials += self._scanned(form, noise)
        finalists = sorted(trials, key=_total)[:_FINALISTS]
        finalists = sorted(map(self._by_levels, finalists), key=_total)
        found = finalists[0] if finalists else None
        self.rivals = [t for t in finalists[1:] if t.total < finalists[0].total + settings.ALIKE]
        additive = self._noises[0]
        by_the_mean = additive.loss(
            np.full(len(self._x), np.average(self._sample.target, weights=self._sample.weights))
        )
        is_curved = found and found.form.name != LINE.name
        return (
            found
            if found
            and is_curved
            and found.total + 2 * max(found.form.price, 0) < by_the_mean - _EVIDENCE
            else None
        )

    def _is_enough(self, best: Trial, count: int) -> bool:
        """A curve that leaves no pattern meets only those with up to two more constants."""
        misses = best.fit.noise.misses(best.fit.values)
        is_exact = best.fit.noise.error(misses) < 1e-20 * best.fit.noise.variance
        is_quiet = is_exact or serial_score(misses, self._x) < 1.5
        return is_quiet and count > len(best.form.labels) + 2

    def _scanned(self, form: Form, noise: Noise) -> Iterator[Trial]:
        """With its baseline and without. At first, the linear constants differ by level."""
        for variant in filter(None, (form, without_baseline(form))):
            by_level = frozenset(
                roles_in(substitute(variant.tree, {ARGUMENT: self._axis.column}))[1]
                if self._levels
                else ()
            )
            pattern = Pattern(self._tree(variant, by_level), self._read)
            if len(pattern.roles) + 2 > len(self._x):
                continue
            self.moves += 1
            roots = np.sqrt(self._sample.weights) / noise.sizes
            constants, loss = pattern.best(self._sample.target, roots, self._guesses)
            if variant.name.startswith("ratio of two") and not (self._levels or self._axis.beside):
                start = _linearised(self._x, self._sample.target, len(variant.labels) // 2)
                other = pattern.polished(start, self._sample.target, roots)
                constants, loss = min((constants, loss), other, key=lambda pair: pair[1])
            labels = [label for label, _ in self._names(variant, by_level)]
            if (is_mirrored := np.isin(labels, "Hill slope") & (constants < 0)).any():
                # Such a curve is its own mirror image, with another height and baseline.
                start = np.where(is_mirrored, -constants, constants)
                constants, loss = pattern.polished(start, self._sample.target, roots)
            if loss < math.inf and (trial := self._trial(variant, by_level, pattern, constants)):
                yield trial
                if self._levels and (others := set(range(len(variant.labels))) - by_level):
                    # Levels often differ in a curve's place, which is its first other constant.
                    yield from filter(None, [self._with_levels(trial, by_level | {min(others)})])
                if (
                    variant is form
                    and abs(trial.fit.constants[-1]) > 8 * trial.fit.errors[-1]
                    and not (self._levels or self._axis.beside)
                ):
                    return

    def _names(self, form: Form, by_level: frozenset[int]) -> list[tuple[str, str | None]]:
        names = [
            (label, None if level is None else bare_level(level))
            for at, label in enumerate(form.labels)
            for level in (self._levels if at in by_level else [None])
        ]
        names += [(f"slope in {columns_of(column)[0]}", None) for column in self._axis.beside]
        return names

    def _trial(
        self, form: Form, by_level: frozenset[int], pattern: Pattern, start: Floats
    ) -> Trial | None:
        def price(noise: Noise) -> float:
            return _NOISE_PRICE * (noise.softness != ADDITIVE)

        names = self._names(form, by_level)
        labels = [label for label, _ in names[: len(names) - len(self._axis.beside)]]
        labels += [""] * len(self._axis.beside)
        values = pattern.values(start)
        ranked = sorted(self._noises, key=lambda noise: noise.loss(values) + price(noise))
        trials = []
        for noise in ranked[:2]:
            fit = estimated(pattern, start, noise)
            if is_sound(fit, labels, self._axis.column, self._read):
                # A constant costs more the more precisely it is fitted.
                left, count = noise.error(noise.misses(fit.values)) / noise.variance, len(start)
                total = noise.loss(fit.values) + count * (_CONSTANT_PRICE - math.log(left) / 2)
                total += form.price + price(noise) + 0.5 * (fit.constants[0] < 0)
                trials.append(Trial(form, by_level, names, fit, total))
        return min(trials, key=_total, default=None)

    def _by_levels(self, best: Trial) -> Trial:
        """Makes one or two constants at a time shared, or a level's own, while that is likelier."""
        count = len(best.form.labels)
        while self._levels:
            changes = [{at} for at in range(count)]
            changes += [
                {a, b} for a in best.by_level for b in range(count) if b not in best.by_level
            ]
            trials = (self._with_levels(best, best.by_level ^ change) for change in changes)
            if (better := min(filter(None, trials), key=_total, default=best)).total >= best.total:
                break
            best = better
        return best

    def _with_levels(self, old: Trial, by_level: frozenset[int]) -> Trial | None:
        remaining, start, size = iter(old.fit.constants), list[float](), len(self._levels)
        for at in range(len(old.form.labels)):
            values = [next(remaining) for _ in range(size if at in old.by_level else 1)]
            start += [*np.resize(values, size)] if at in by_level else [float(np.mean(values))]
        pattern = Pattern(self._tree(old.form, by_level), self._read)
        if len(pattern.roles) + 2 > len(self._x):
            return None
        roots = np.sqrt(self._sample.weights) / old.fit.noise.sizes
        found, loss = pattern.polished(np.array([*start, *remaining]), self._sample.target, roots)
        return self._trial(old.form, by_level, pattern, found) if loss < math.inf else None

    def _tree(self, form: Form, by_level: frozenset[int]) -> Tree:
        """In the table's columns, with those that stand beside it."""
        category, places = self._axis.category, iter(range(len(form.labels)))
        table: AnyLookup | None = None
        if category:
            weights = (Unknown(),) * len(self._levels)
            table = NumberLookup(Column(category.column), self._levels, weights)
            if isinstance(self._levels[0], str):
                table = Lookup(category.column, self._levels, weights)
        nodes = tuple(
            table if table and isinstance(n, Unknown) and next(places) in by_level else n
            for n in form.tree
        )
        terms = (call("mul", (Unknown(),), column) for column in self._axis.beside)
        return reduce(partial(call, "add"), terms, along(form, nodes, self._axis.column, self._x))


def _fewest_constants(form: Form) -> int:
    """The user's patterns count as having none, and so come first."""
    return len((without_baseline(form) or form).labels) if form.price >= 0 else 0


def _linearised(x: Floats, y: Floats, degree: int) -> Floats:
    """A ratio of polynomials, by Sanathanan and Koerner's reweighted linear regressions."""
    units = np.abs(x).max() ** np.arange(degree + 1.0)
    powers, divisors = x[:, None] ** np.arange(degree + 1) / units, np.ones(len(x))
    for _ in range(5):
        design = np.hstack([powers, -y[:, None] * powers[:, 1:]]) / divisors[:, None]
        lengths = np.linalg.norm(design, axis=0) + 1e-300
        constants = np.linalg.lstsq(design / lengths, y / divisors)[0] / lengths
        divisors = np.maximum(np.abs(1 + powers[:, 1:] @ constants[degree + 1 :]), 1e-6)
    return np.asarray(constants / np.append(units, units[1:]))


def _total(trial: Trial) -> float:
    return trial.total
