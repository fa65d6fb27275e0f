"""The curve that the user names or that the design implies, for each level of a long table.

The general search takes the likeliest of all the curves. Here the expected one is kept, unless the
data clearly reject it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from symbed.constraints.request import Request
from symbed.errors import SymbedError, listing, notes
from symbed.formula.operators import Bools, Floats
from symbed.formula.printer import bare_level
from symbed.formula.tree import Column
from symbed.methods.laws import settings
from symbed.methods.laws.curves.by_level import CurveFit, fit_curve
from symbed.methods.laws.curves.catalogue import FORMS, LINE, Form, forms_named, with_variants
from symbed.methods.laws.curves.design import design_of
from symbed.methods.laws.curves.reporting import estimates_of
from symbed.methods.laws.curves.series import Series, groupings_of, other_influences, series_of
from symbed.methods.laws.residuals import serial_score
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.verdict import Claim
from symbed.model.curve import Curve
from symbed.nonlinear.noise import ADDITIVE
from symbed.tables.target import Target
from symbed.tables.training import Training

# An experiment has few numeric columns. Curves are compared on this many of its levels.
_MOST_COLUMNS, _COMPARED = 6, 6
# Rivals have at most this many constants.
_MOST_CONSTANTS = 5
# A rival rejects the expected curve if it leaves this share of the variance, and leads by the
# second in nats. The expected curve must explain the third share of the target.
_REJECTING, _CLEAR_LEAD, _LEAST_EXPLAINED = 0.4, 8.0, 0.5
# Levels get curves of their own if those are better at this level of the F test.
_TEST_LEVEL = 1e-3


class Expected(NamedTuple):
    claim: Claim
    # Whether the design or the user speaks for it. Otherwise it must beat the plain model.
    is_trusted: bool
    fit: CurveFit


def named_curve(training: Training, target: Target, name: str) -> Expected:
    if not (series := series_of(training, target)):
        raise SymbedError(
            f"A curve needs a numeric column with {settings.FEWEST_VALUES} different values."
        )
    forms = forms_named(name)
    if len(series.y) <= min(len(form.labels) for form in forms):
        raise SymbedError(f"The curve {name!r} has too many constants for {len(series.y)} rows.")
    if not (fit := _best_grouping(forms, series, list(groupings_of(series, training)))):
        raise SymbedError(
            f"The curve {name!r} is not defined for all the values of {series.column!r}, which run "
            f"from {series.x.min():g} to {series.x.max():g}."
        )
    if others := other_influences(fit.series, fit.fit.residuals, training):
        notes.warning("The curve leaves out %s, on which the target depends too.", listing(others))
    return Expected(_claim(fit, _rivals(fit), target), True, fit)


def expected_curve(training: Training, target: Target, request: Request) -> Expected | None:
    """None, unless the table is a designed experiment or has more curves than the search takes."""
    if (training.positions >= 0).sum() > _MOST_COLUMNS or not (
        series := series_of(training, target)
    ):
        return None
    groupings = list(groupings_of(series, training))
    design = next(filter(None, map(design_of, [*groupings, series])), None)
    if design:
        forms = [form for name in design.curves for form in forms_named(name)]
    else:
        groupings = [each for each in groupings if len(each.levels) > settings.MOST_LEVELS]
        forms = [form for form in with_variants(FORMS) if len(form.labels) < _MOST_CONSTANTS]
    forms = [form for form in forms if request.has_operators(form.tree)]
    if not (design or groupings) or not (fit := _best_grouping(forms, series, groupings)):
        return None

    kept = ~fit.is_bad
    explains = (
        fit.variance < (1 - _LEAST_EXPLAINED) * fit.series.y[kept].var() and fit.has_response.any()
    )
    if not explains or fit.form.name == LINE.name or not (design or fit.series.category):
        return None
    if other_influences(fit.series, fit.fit.residuals * kept, training):
        return None
    rivals = _rivals(fit)
    if design and _is_rejected(fit, rivals, design.is_tentative):
        return None
    return Expected(_claim(fit, rivals, target), bool(design), fit)


def _best_of(forms: Iterable[Form], series: Series) -> list[CurveFit]:
    """The likeliest first. Each leaves two degrees of freedom in the usual level, if any does."""
    forms, n_rows = list(forms), np.median(np.bincount(series.codes))
    fewest = min((len(form.labels) for form in forms), default=0)
    fits = (
        fit_curve(form, series) for form in forms if len(form.labels) <= max(fewest, n_rows - 2)
    )
    return sorted(filter(None, fits), key=lambda fit: fit.criterion)


def _best_grouping(forms: list[Form], series: Series, groupings: list[Series]) -> CurveFit | None:
    """One curve for all the rows, or one for each level if that is clearly better."""

    def best(each: Series) -> CurveFit | None:
        fits = _best_of(forms, each.first_groups(_COMPARED)) if forms[1:] else []
        choices = [fit.form for fit in fits] or forms
        return next(
            filter(None, (fit_curve(form, each, is_careful=True) for form in choices)), None
        )

    def is_better(grouped: CurveFit) -> bool:
        codes = np.zeros(len(grouped.series.y), int)
        pooled = grouped.series._replace(codes=codes).subset(np.flatnonzero(~grouped.is_bad))
        if not (one := fit_curve(grouped.form, pooled)):
            return False
        n_within = grouped.fit.freedom.clip(0).sum()
        n_between = one.fit.freedom.sum() - n_within
        ratio = (
            (one.fit.squares.sum() - grouped.fit.squares.sum())
            / n_between
            / (grouped.variance + 1e-300)
        )
        return bool(n_within and fdtrc(n_between, n_within, max(ratio, 0)) < _TEST_LEVEL)

    fits = filter(is_better, filter(None, map(best, groupings)))
    return min(fits, key=lambda fit: fit.variance, default=None) or best(series)


class _Rival(NamedTuple):
    fit: CurveFit
    # In nats, and as a ratio of the residual variances.
    lead: float
    ratio: float


def _rivals(fit: CurveFit) -> list[_Rival]:
    """The other curves whose constants the data determine, the likeliest first.

    They are not sought for many levels that show their curve, and leave no pattern.
    """
    is_kept = ~fit.is_bad
    series = fit.series.subset(np.flatnonzero(is_kept))
    places = series.codes + rankdata(series.x) / (len(series.x) + 1)
    is_quiet = serial_score(fit.fit.residuals[is_kept], places) < settings.RUNS
    if len(series.levels) > _COMPARED and is_quiet and fit.is_determined.mean() > 0.5:
        return []
    series = series.first_groups(_COMPARED)
    if not (again := fit_curve(fit.form, series)):
        return []
    names = set(fit.form.name.split("|"))
    forms = [
        form
        for form in with_variants(FORMS)
        if len(form.labels) <= _MOST_CONSTANTS
        and names.isdisjoint(form.name.split("|"))
        and not any(role.name == "frequency" for role in form.roles)
    ]
    return [
        _Rival(other, again.criterion - other.criterion, other.variance / (again.variance + 1e-300))
        for other in _best_of(forms, series)
        if other.is_determined.mean() > 0.75
    ]


def _is_rejected(fit: CurveFit, rivals: list[_Rival], is_tentative: bool) -> bool:
    """Also if the rows show no bend of it, and are a line or may be of another design."""
    if any(rival.ratio < _REJECTING and rival.lead > _CLEAR_LEAD for rival in rivals):
        return True
    is_straight = any(r.fit.form.name == LINE.name and r.lead > -settings.ALIKE for r in rivals)
    shows_no_bend = not fit.is_determined[:, fit.pattern.others[0]].any()
    return shows_no_bend and (is_straight or is_tentative)


def _claim(fit: CurveFit, rivals: list[_Rival], target: Target) -> Claim:
    is_kept = ~fit.is_bad
    levels: list[str | None] = [bare_level(level) for level in fit.series.levels]
    series, constants = fit.series.subset(np.flatnonzero(is_kept)), fit.rounded
    sample = Sample([(Column(series.column),)], series.x[None], series.y, series.weights)
    values = np.broadcast_to(fit.pattern.values(constants[fit.series.codes].T), len(is_kept))

    def refitted(is_inner: Bools) -> Floats:
        inner = fit_curve(fit.form, series.subset(np.flatnonzero(is_inner)))
        return fit.pattern.values((inner or fit).fit.constants[0])[is_kept]

    estimates = estimates_of(
        [(label, level) for level in levels or [None] for label in fit.form.labels],
        constants.ravel(),
        fit.fit.errors.ravel(),
        fit.is_determined.ravel(),
    )
    curve = Curve(
        fit.name,
        series.column,
        tuple(estimates),
        series.category,
        tuple(dict.fromkeys(r.fit.name for r in rivals if r.lead > -settings.ALIKE))[
            : settings.MOST_RIVALS
        ],
        tuple(sorted((target.rows[fit.series.rows[fit.is_bad]] + 1).tolist())),
    )
    price, noise = settings.CURVE_PRICE * constants.size, sample.noises[ADDITIVE]
    is_mechanism = not (fit.form.is_descriptive or series.category) and fit.is_determined.all()
    return Claim(
        fit.tree,
        sample,
        noise,
        values[is_kept],
        price,
        constants.size,
        refitted,
        curve,
        may_be_law=bool(is_mechanism),
    )


def note_bad_rows(fit: CurveFit, target: Target) -> None:
    series, places = fit.series, np.flatnonzero(fit.is_bad)
    texts = [
        f"row {target.rows[series.rows[place]] + 1} ("
        + (f"{bare_level(series.levels[series.codes[place]])}, " if series.levels else "")
        + f"{series.column} {series.x[place]:g}: {series.y[place]:.3g}, where the curve has "
        + f"{series.y[place] - fit.fit.residuals[place]:.3g})"
        for place in places[:_COMPARED]
    ]
    if texts:
        more = f", and {len(places) - len(texts):,} more" if len(places) > len(texts) else ""
        notes.warning("Left out as far from the curve: %s%s.", "; ".join(texts), more)
