"""Whether a formula has earned the name of law. `docs/laws.md` has the same four tests."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri
from scipy.stats import rankdata

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.pi import PI_MULTIPLES
from symbed.formula.tree import Column, Constant, Tree, columns_of, count_nodes, numeric_columns_of
from symbed.methods.laws import settings
from symbed.methods.laws.residuals import lacks_fit, serial_z_score, winsorise
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.survey import Survey
from symbed.model.curve import Curve
from symbed.model.model import Model, Scatter
from symbed.nonlinear.constants import operations_in
from symbed.nonlinear.noise import ADDITIVE, RELATIVE, Noise
from symbed.nonlinear.robust import SIGNIFICANCE
from symbed.tables.ordering import sequences
from symbed.tables.training import Training

# What an angle is usually multiplied by, shifted by or raised to.
_USUAL_IN_ANGLES = {0.5, 1, 2, 3, 180, *PI_MULTIPLES}
# With more scatter beside the target's size, or fewer rows, a formula can mimic any noisy target.
_MOST_SCATTER, _FEWEST_NOISY_ROWS = 0.125, 100
# A polynomial in the columns must leave this share of a law's residuals. It takes some by accident.
_PATTERN_FREE = 0.8
# A law is tested on this share of the rows at the ends of its columns, by the three-sigma rule.
_OUTER_SHARE, _OUTER_RATIO = 0.2, 3.0
# Against the plain model, each node of a formula costs the choice among a handful of symbols.
_NODE_PENALTY = 1.5


class Claim(NamedTuple):
    """A finished formula or curve, with what the tests need to know of it."""

    tree: Tree
    sample: Sample
    noise: Noise
    values: Floats
    # Its description length, and how many of its numbers were fitted.
    penalty: float
    n_fitted: int
    # Fits those numbers again to some rows, and gives the values in all rows.
    refit: Callable[[Bools], Floats]
    curve: Curve | None = None
    # Whether it is a power law, or else short and round.
    is_neat: bool = False
    # A curve that can follow almost any target is no law, however well it fits.
    may_be_law: bool = True

    @property
    def residuals(self) -> Floats:
        return self.noise.residuals(self.values)

    @property
    def loss(self) -> float:
        return self.noise.loss(self.values)

    @property
    def unexplained(self) -> float:
        """The share of the variance. Small values of either sign would flatter relative noise."""
        share = self.noise.unexplained(self.values)
        if self.sample.changes_sign:
            return max(share, self.sample.noises[ADDITIVE].unexplained(self.values))
        return share

    @property
    def is_exact(self) -> bool:
        return self.unexplained < settings.EXACT

    @property
    def scatter(self) -> Scatter:
        is_relative = self.noise.cofactor == RELATIVE
        errors = (self.sample.target - self.values) / (self.noise.scales if is_relative else 1)
        size = 0.0 if self.unexplained < 1e-22 else math.sqrt(np.mean(errors**2))
        return Scatter(to_digits(size, 2), is_relative)

    @property
    def inputs(self) -> list[Floats]:
        """The values of its columns. Those with only two values count only if there is no other."""
        used = set(columns_of(self.tree))
        pairs = zip(self.sample.columns, self.sample.values, strict=True)
        inputs = [values for column, values in pairs if not used.isdisjoint(columns_of(column))]
        return [values for values in inputs if len(np.unique(values)) > 2] or inputs


class Standing(Enum):
    LAW = auto()
    # It holds beyond the rows, but its form is no evidence of a mechanism.
    FITTED = auto()
    # It may be trusted only near the rows.
    CLIPPED = auto()


def standing_of(claim: Claim) -> Standing:
    if claim.is_exact:
        return Standing.LAW
    if not (_leaves_only_noise(claim) and _extrapolates(claim)):
        return Standing.CLIPPED
    return Standing.LAW if claim.may_be_law else Standing.FITTED


def fits_closely(claim: Claim) -> bool:
    """Whether what is no law may still stand in for the plain model."""
    if not claim.curve:
        return claim.unexplained < settings.LOW_NOISE / 4
    # A curve follows the median, which much relative noise parts from the mean.
    if claim.scatter.is_relative and claim.scatter.size >= 2 * _MOST_SCATTER:
        return False
    limit = 2 * settings.HIGH_NOISE if claim.sample.is_univariate else settings.LOW_NOISE
    return claim.unexplained < limit


def is_simple(claim: Claim, training: Training, rows: Ints) -> bool:
    """It is short, its powers are small, and a wave with a fitted frequency makes a whole turn."""
    n_columns = min(len(numeric_columns_of(claim.tree)), len(settings.LONGEST_LAW))
    if not claim.curve and claim.penalty > settings.LONGEST_LAW[n_columns - 1]:
        return False
    # Powers of a spectrum's single columns are a regression in disguise.
    columns = [training.places[node] for node in claim.tree if isinstance(node, Column)]
    spectra = sequences(training, training.values[: settings.SEARCH_ROWS])
    if any(np.isin(columns, spectrum).any() for spectrum in spectra):
        return False
    for name, (*_, last) in operations_in(claim.tree):
        if name == "pow" and len(last) == 1 and isinstance(last[0], Constant):
            power = last[0].value
            if abs(power) > settings.MOST_POWER * (1 if power % 1 else 2):
                return False
        if name in ("sin", "cos") and columns_of(last):
            constants = {node.value for node in last if isinstance(node, Constant)}
            if constants - _USUAL_IN_ANGLES and np.ptp(training.reader(rows)(last)) < math.tau:
                return False
    return True


def matches_plain_model(claim: Claim, plain: Model, predictions: Floats) -> bool:
    """Whether it would do as well on new rows. Each is charged for what it fitted to these."""
    lead = claim.sample.likeliest_noise(predictions).loss(predictions) - claim.loss
    size = 2 * claim.n_fitted if claim.curve else count_nodes(claim.tree)
    # Written out, the plain model also has a coefficient for each feature, and an intercept.
    plain_size = plain.n_nodes + 3 * plain.n_features + 2
    return lead + _NODE_PENALTY * (plain_size - size) >= 0


def _leaves_only_noise(claim: Claim) -> bool:
    """Little is left, and it holds no pattern. Much noise hides errors, so it takes a neat law."""
    sample, scatter, inputs = claim.sample, claim.scatter, claim.inputs
    share = scatter.size / (1 if scatter.is_relative else np.abs(sample.target).mean())
    stands_out = share < _MOST_SCATTER and len(sample.target) >= _FEWEST_NOISY_ROWS
    limit = settings.HIGH_NOISE if claim.is_neat and stands_out else settings.LOW_NOISE
    if claim.unexplained >= limit:
        return False
    residuals = winsorise(claim.residuals)
    if max(serial_z_score(residuals, x) for x in (claim.values, *inputs)) >= settings.SERIAL_Z:
        return False
    if len(inputs) == 1 and lacks_fit(claim.residuals, inputs[0], claim.n_fitted):
        return False
    return Survey(sample).fit(residuals).unexplained > _PATTERN_FREE


def _extrapolates(claim: Claim) -> bool:
    """Fitted to the inner rows, it predicts those at the ends of its columns."""
    middle_rank = (len(claim.values) + 1) / 2
    distances = np.abs(rankdata(claim.inputs, axis=1) - middle_rank).max(axis=0)
    is_inner = distances < np.quantile(distances, 1 - _OUTER_SHARE, method="higher")
    n_outer, freedom = (~is_inner).sum(), is_inner.sum() - claim.n_fitted
    if freedom < 1:
        return False
    squares = claim.noise.residuals(claim.refit(is_inner)) ** 2
    if claim.curve:
        # Inner rows may say nothing of a fast rate, so Chow's test judges the loss the others add.
        inner_squares = squares[is_inner].sum()
        added = claim.residuals @ claim.residuals - inner_squares
        statistic = added / n_outer / (inner_squares / freedom + claim.noise.floor)
        return bool(statistic < fdtri(n_outer, freedom, 1 - SIGNIFICANCE))
    # Few rows say little about the scatter, and leave the numbers uncertain.
    ratio = _OUTER_RATIO * (1 + claim.n_fitted / freedom)
    return bool(squares[~is_inner].mean() < ratio**2 * claim.noise.error(claim.values))
