"""The curve that the user names or that the design implies, for each level of a long table.

The general search takes the likeliest of all the curves. Here the expected one is kept, unless the
data clearly reject it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata

from symbed.constraints.request import Request
from symbed.errors import SymbedError, listing, notes
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.printer import bare_level
from symbed.formula.tree import Column
from symbed.methods.laws import settings
from symbed.methods.laws.curves.by_level import CurveFit, fit_curve
from symbed.methods.laws.curves.catalogue import FORMS, LINE, Form, forms_named, with_variants
from symbed.methods.laws.curves.design import design_of
from symbed.methods.laws.curves.reporting import estimates_of, rival_names
from symbed.methods.laws.curves.series import (
    MOST_DESIGN_COLUMNS,
    Series,
    groupings_of,
    numbered_levels,
    omitted_columns,
    series_of,
)
from symbed.methods.laws.residuals import serial_z_score
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.verdict import Claim
from symbed.model.curve import Curve
from symbed.nonlinear.least_squares import TINY
from symbed.nonlinear.noise import ADDITIVE
from symbed.tables.target import Target
from symbed.tables.training import Training

# Curves are compared on this many levels, and this many outliers are named, so that neither the
# time nor the warning grows with the table.
_FEW = 6
# A rival has at most one constant more than a Hill curve, as a freer one fits anything.
_MOST_CONSTANTS = 5
# With many rows any small misfit is significant, so a rival must also leave under this share of the
# expected curve's residual variance to reject it.
_REJECTING = 0.4
# A curve that leaves more of the variance than it explains is not what was measured.
_MOST_UNEXPLAINED = 0.5
# With this many rows in a level, even a wave changes little from one row to the next.
_DENSE_ROWS = 50
# Levels get curves of their own at this level of the F test, which is low as several are tried.
_TEST_LEVEL = 1e-3


class Expected(NamedTuple):
    claim: Claim
    fit: CurveFit


class _Rival(NamedTuple):
    fit: CurveFit
    # Its lead in nats over the expected curve, and the ratio of their residual variances.
    lead: float
    variance_ratio: float

    @property
    def fits_as_well(self) -> bool:
        return self.lead > -settings.STRONG_LEAD


def named_curve(training: Training, target: Target, name: str) -> Expected:
    if not (series := series_of(training, target)):
        raise SymbedError(
            f"A curve needs a numeric column with {settings.FEWEST_VALUES} different values."
        )
    forms = forms_named(name)
    if len(series.y) <= min(len(form.labels) for form in forms):
        raise SymbedError(f"The curve {name!r} has too many constants for {len(series.y)} rows.")
    if not (fit := _by_level(forms, groupings_of(series, training)) or _best_form(forms, series)):
        raise SymbedError(
            f"The curve {name!r} is not defined for all the values of {series.column!r}, which run "
            f"from {series.x.min():g} to {series.x.max():g}."
        )
    if numbered := numbered_levels(fit.series, fit.solution.residuals, training):
        raise SymbedError(
            f"{_ask_for_category(numbered[0])} To pool them, leave it out (--ignore)."
        )
    if omitted := omitted_columns(fit.series, fit.solution.residuals, training):
        notes.warning("The curve leaves out %s, on which the target depends too.", listing(omitted))
    return Expected(_claim_of(fit, _rivals_of(fit), target), fit)


def expected_curve(
    training: Training,
    target: Target,
    request: Request,
    matches_plain_model: Callable[[Claim, Ints], bool],
) -> Expected | None:
    """The curve of a designed experiment, or of a table with more levels than the search takes.

    Unless a design speaks for it, it must do as well as the plain model on its rows.
    """
    is_narrow = (training.positions >= 0).sum() <= MOST_DESIGN_COLUMNS
    if not (is_narrow and (series := series_of(training, target))):
        return None
    groupings = groupings_of(series, training)
    design = next(filter(None, map(design_of, [*groupings, series])), None)
    if design:
        forms = [form for name in design.curves for form in forms_named(name)]
    else:
        groupings = [grouped for grouped in groupings if _may_be_many_curves(grouped)]
        forms = [form for form in with_variants(FORMS) if len(form.labels) < _MOST_CONSTANTS]
    forms = [form for form in forms if request.has_operators(form.tree)]
    fit = _by_level(forms, groupings)
    if design and not fit:
        fit = _best_form(forms, series)
    if not fit:
        return None

    explains_most = fit.variance < _MOST_UNEXPLAINED * fit.inliers.y.var()
    is_curved = fit.has_response.any() and fit.form.name != LINE.name
    if not (explains_most and is_curved):
        return None
    if numbered := numbered_levels(fit.series, fit.solution.residuals, training):
        if design:
            notes.info("%s", _ask_for_category(numbered[0]))
        return None
    if omitted_columns(fit.series, fit.solution.residuals * ~fit.is_outlier, training):
        return None
    if not (design or matches_plain_model(_claim_of(fit, [], target), fit.inliers.rows)):
        return None
    rivals = _rivals_of(fit)
    if design and _is_rejected(fit, rivals, design.is_tentative):
        return None
    return Expected(_claim_of(fit, rivals, target), fit)


def _may_be_many_curves(series: Series) -> bool:
    """Whether there are more levels than the search takes, and neighbouring rows are alike.

    Half the mean squared difference of neighbours (von Neumann's) estimates what any curve leaves.
    """
    if len(series.levels) <= settings.MOST_LEVELS:
        return False
    # A few rows are far apart, so their differences hold much of the curve too.
    if len(series.y) < _DENSE_ROWS * len(series.levels):
        return True
    order = np.lexsort((series.x, series.codes))
    differences = np.diff(series.y[order])[np.diff(series.codes[order]) == 0]
    return bool((differences**2).mean() / 2 < _MOST_UNEXPLAINED * series.y.var())


def _ask_for_category(name: str) -> str:
    return (
        f"The curve differs between the values of {name!r}. For a curve for each, make it a "
        "category (--category, or a categorical column in Python)."
    )


def _ranked_fits(forms: list[Form], series: Series) -> list[CurveFit]:
    """The likeliest first. Each leaves two degrees of freedom in the median level, if any does."""
    fewest = min((len(form.labels) for form in forms), default=0)
    most = max(fewest, np.median(np.bincount(series.codes)) - 2)
    fits = (fit_curve(form, series) for form in forms if len(form.labels) <= most)
    return sorted(filter(None, fits), key=lambda fit: fit.score)


def _by_level(forms: list[Form], groupings: list[Series]) -> CurveFit | None:
    """A curve for each level of the best category, if its levels clearly differ."""
    fits = (_best_form(forms, grouped) for grouped in groupings)
    differing = [fit for fit in fits if fit and _levels_differ(fit)]
    return min(differing, key=lambda fit: fit.variance, default=None)


def _best_form(forms: list[Form], series: Series) -> CurveFit | None:
    """The final fit of the form that is likeliest in a few levels, and is defined in all."""
    if len(forms) > 1:
        ranked = _ranked_fits(forms, series.some_levels(_FEW))
        forms = [fit.form for fit in ranked] or forms
    return next(filter(None, (fit_curve(form, series, is_final=True) for form in forms)), None)


def _levels_differ(fit: CurveFit) -> bool:
    """The extra-sum-of-squares F test of a curve for each level against one for all."""
    inliers = fit.inliers
    pooled = fit_curve(fit.form, inliers._replace(codes=np.zeros_like(inliers.codes)))
    if not (pooled and fit.freedom):
        return False
    extra_squares = pooled.solution.squares.sum() - fit.solution.squares.sum()
    extra_freedom = pooled.solution.freedom.sum() - fit.freedom
    statistic = extra_squares / extra_freedom / (fit.variance + TINY)
    return bool(fdtrc(extra_freedom, fit.freedom, max(statistic, 0)) < _TEST_LEVEL)


def _rivals_of(fit: CurveFit) -> list[_Rival]:
    """The other curves whose constants the data determine, the likeliest first.

    They are not sought for many levels that determine their curve, and leave no pattern.
    """
    series, residuals = fit.inliers, fit.solution.residuals[~fit.is_outlier]
    by_level_then_x = series.codes + rankdata(series.x) / (len(series.x) + 1)
    is_random = serial_z_score(residuals, by_level_then_x) < settings.SERIAL_Z
    if len(series.levels) > _FEW and is_random and fit.is_determined.mean() > 0.5:
        return []
    series = series.some_levels(_FEW)
    if not (expected := fit_curve(fit.form, series)):
        return []
    forms = [form for form in with_variants(FORMS) if len(form.labels) <= _MOST_CONSTANTS]
    forms = [f for f in forms if not f.is_periodic and set(f.names).isdisjoint(fit.form.names)]
    return [
        _Rival(other, expected.score - other.score, other.variance / (expected.variance + TINY))
        for other in _ranked_fits(forms, series)
        if other.is_determined.mean() > 0.75
    ]


def _is_rejected(fit: CurveFit, rivals: list[_Rival], is_tentative: bool) -> bool:
    """A rival is far better; or the rows show no bend, and are a line or of a doubtful design."""
    if any(r.variance_ratio < _REJECTING and r.lead > settings.DECISIVE_LEAD for r in rivals):
        return True
    is_straight = any(rival.fit.form.name == LINE.name and rival.fits_as_well for rival in rivals)
    shows_bend = fit.is_determined[:, fit.pattern.nonlinear[0]].any()
    return not shows_bend and (is_straight or is_tentative)


def _claim_of(fit: CurveFit, rivals: list[_Rival], target: Target) -> Claim:
    series, is_inlier, constants = fit.inliers, ~fit.is_outlier, fit.rounded_constants
    sample = Sample([(Column(series.column),)], series.x[None], series.y, series.weights)
    values = np.broadcast_to(fit.pattern.values(constants[fit.series.codes].T), len(is_inlier))

    def refit(is_kept: Bools) -> Floats:
        subset_fit = fit_curve(fit.form, series.subset(is_kept)) or fit
        return fit.pattern.values(subset_fit.solution.constants[0])[is_inlier]

    levels: list[str | None] = [bare_level(level) for level in series.levels]
    names = [(label, level) for level in levels or [None] for label in fit.form.labels]
    standard_errors = fit.solution.standard_errors.ravel()
    outlier_numbers = target.rows[fit.series.rows[fit.is_outlier]] + 1
    curve = Curve(
        fit.name,
        series.column,
        estimates_of(names, constants.ravel(), standard_errors, fit.is_determined.ravel()),
        series.category,
        rivals=rival_names(rival.fit.name for rival in rivals if rival.fits_as_well),
        bad_rows=tuple(sorted(outlier_numbers.tolist())),
    )
    is_mechanism = not (fit.form.is_descriptive or series.category) and fit.is_determined.all()
    return Claim(
        fit.tree,
        sample,
        sample.noises[ADDITIVE],
        values[is_inlier],
        penalty=settings.CURVE_CONSTANT_PENALTY * constants.size,
        n_fitted=constants.size,
        refit=refit,
        curve=curve,
        may_be_law=bool(is_mechanism),
    )


def note_outliers(fit: CurveFit, target: Target) -> None:
    """Warns of the rows that were left out, and names the first few."""
    series, outliers, texts = fit.series, np.flatnonzero(fit.is_outlier), []
    for row in outliers[:_FEW]:
        level = f"{bare_level(series.levels[series.codes[row]])}, " if series.levels else ""
        x, y, residual = series.x[row], series.y[row], fit.solution.residuals[row]
        texts.append(
            f"row {target.rows[series.rows[row]] + 1} ({level}{series.column} {x:g}: {y:.3g}, "
            f"where the curve has {y - residual:.3g})"
        )
    if texts:
        more = f", and {len(outliers) - len(texts):,} more" if len(outliers) > len(texts) else ""
        notes.warning("Left out as far from the curve: %s%s.", "; ".join(texts), more)
