"""Whether a formula has earned the name of law. `docs/laws.md` has the same steps."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri
from scipy.stats import rankdata

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats, Ints, Operator
from symbed.formula.pi import PI
from symbed.formula.tree import (
    Column,
    Constant,
    Tree,
    call,
    columns_of,
    count_nodes,
    fold,
    numeric_columns_of,
)
from symbed.methods.laws import settings
from symbed.methods.laws.residuals import serial_score
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.survey import Survey
from symbed.model.curve import Curve
from symbed.model.model import Model, Scatter
from symbed.nonlinear.noise import ADDITIVE, RELATIVE, Noise
from symbed.tables.ordering import sequences
from symbed.tables.training import Training

# What an angle is usually multiplied by, shifted by or raised to.
_ANGLES = {0.5, 1, 2, 3, 180, *PI}


class Claim(NamedTuple):
    tree: Tree
    sample: Sample
    noise: Noise
    values: Floats
    # In nats, and how many of its numbers were fitted.
    price: float
    n_numbers: int
    # Gives its values in all rows, after those numbers are fitted to some.
    refitted: Callable[[Bools], Floats]
    curve: Curve | None = None
    # Whether it is a power law, or else short and round.
    is_neat: bool = False
    # A curve that can follow almost any target is none, however well it fits.
    may_be_law: bool = True

    @property
    def misses(self) -> Floats:
        return self.noise.misses(self.values)

    @property
    def loss(self) -> float:
        return self.noise.loss(self.values)

    @property
    def left(self) -> float:
        """The share of the variance. Small values of either sign would flatter a relative one."""
        noises = {self.noise, *[self.sample.noises[ADDITIVE]] * bool(self.sample.changes_sign)}
        return max(noise.error(noise.misses(self.values)) / noise.variance for noise in noises)

    @property
    def is_exact(self) -> bool:
        return self.left < 1e-12

    @property
    def scatter(self) -> Scatter:
        is_relative = self.noise.softness == RELATIVE
        misses = (self.sample.target - self.values) / (self.noise.sizes if is_relative else 1)
        size = 0.0 if self.left < 1e-22 else math.sqrt(np.mean(misses**2))
        return Scatter(to_digits(size, 2), is_relative)


class Standing(Enum):
    LAW = auto()
    # It holds beyond the rows, but its form is no evidence of a mechanism.
    FITTED = auto()
    # It may be trusted only near the rows.
    CLIPPED = auto()


def standing_of(claim: Claim) -> Standing:
    if not (claim.is_exact or (leaves_only_noise(claim) and holds_outside(claim))):
        return Standing.CLIPPED
    return Standing.LAW if claim.may_be_law or claim.is_exact else Standing.FITTED


def is_close(claim: Claim) -> bool:
    """Whether what is no law may still stand in for plain effects."""
    if not claim.curve:
        return claim.left < settings.CLEAR / 4
    # A curve follows the median, which much relative noise parts from the mean.
    is_near = not claim.scatter.is_relative or claim.scatter.size < 2 * settings.SCATTER
    is_alone = claim.sample.n_amounts == 1
    return is_near and claim.left < (2 * settings.FAINT if is_alone else settings.CLEAR)


def is_simple(claim: Claim, training: Training, rows: Ints) -> bool:
    """It is short, its powers are small, and a wave with a fitted frequency comes round."""
    read, names = training.reader(rows), numeric_columns_of(claim.tree)
    # Few columns show little, so a long formula of them could be any smooth curve.
    faults = [not claim.curve and claim.price > settings.CLAIMED[min(len(names), 3) - 1]]
    # Powers of a spectrum's single columns are a regression in disguise.
    places = [training.places[node] for node in claim.tree if isinstance(node, Column)]
    faults += [
        bool(np.isin(places, run).any())
        for run in sequences(training, training.values[: settings.ROWS])
    ]

    def apply(operator: Operator, parts: list[Tree]) -> Tree:
        last = parts[-1]
        if operator.name == "pow" and isinstance(power := last[0], Constant) and not last[1:]:
            faults.append(abs(power.value) > settings.POWER * (1 if power.value % 1 else 2))
        if operator.name in ("sin", "cos") and columns_of(last):
            has_scale = any(isinstance(n, Constant) and n.value not in _ANGLES for n in last)
            faults.append(has_scale and float(np.ptp(read(last))) < math.tau)
        return call(operator.name, *parts)

    fold(claim.tree, lambda leaf: (leaf,), apply)
    return not any(faults)


def leaves_only_noise(claim: Claim) -> bool:
    """Little is left, and it holds no pattern. Much noise hides errors, so it takes a neat law."""
    sample, scatter = claim.sample, claim.scatter
    share = scatter.size / (1 if scatter.is_relative else np.abs(sample.target).mean())
    is_faint = (
        claim.is_neat and share < settings.SCATTER and len(sample.target) >= settings.FAINT_ROWS
    )
    if claim.left >= (settings.FAINT if is_faint else settings.CLEAR):
        return False
    misses = np.clip(claim.misses, *np.quantile(claim.misses, [0.02, 0.98]))
    runs = max(serial_score(misses, x) for x in (claim.values, *_inputs(claim)))
    if runs >= settings.RUNS or (
        len(inputs := _inputs(claim)) == 1 and _lacks_fit(claim, inputs[0])
    ):
        return False
    return Survey(sample).of(misses, []).unexplained > settings.PATTERN


def _lacks_fit(claim: Claim, x: Floats) -> bool:
    """By the F test of a polynomial in the residuals, with a few more terms than were fitted."""
    degree, residuals = claim.n_numbers + settings.MORE_DEGREES - 1, claim.misses
    if (freedom := len(x) - degree - 1) < 3 or len(np.unique(x)) <= degree:
        return False
    basis = np.polynomial.legendre.legvander(2 * rankdata(x) / len(x) - 1, degree)
    left = residuals - basis @ np.linalg.lstsq(basis, residuals)[0]
    ratio = (residuals @ residuals / (left @ left) - 1) * freedom / settings.MORE_DEGREES
    return bool(ratio > fdtri(settings.MORE_DEGREES, freedom, 1 - settings.LACK_OF_FIT))


def holds_outside(claim: Claim) -> bool:
    """Fitted to the inner rows, it predicts those at the ends of its columns."""
    inputs = _inputs(claim)
    ranks = np.array(
        [
            np.searchsorted(np.sort(x), x, "left") + np.searchsorted(np.sort(x), x, "right")
            for x in inputs
        ]
    )
    reach = np.abs(ranks - len(claim.values)).max(axis=0)
    is_inner = reach < np.quantile(reach, 1 - settings.OUTER, method="higher")
    if (spare := is_inner.sum() - claim.n_numbers) < 1:
        return False
    squares = claim.noise.misses(claim.refitted(is_inner)) ** 2
    if claim.curve:
        # Inner rows may say nothing of a fast rate, so what counts is the loss that the others add.
        added = claim.misses @ claim.misses - squares[is_inner].sum()
        ratio = added / (~is_inner).sum() / (squares[is_inner].sum() / spare + claim.noise.floor)
        return bool(ratio < fdtri((~is_inner).sum(), spare, 0.99))
    # Few rows say little about the scatter, and leave the numbers in doubt.
    ratio = settings.OUTER_RATIO * (1 + claim.n_numbers / spare)
    return bool(squares[~is_inner].mean() < ratio**2 * claim.noise.error(claim.misses))


def _inputs(claim: Claim) -> list[Floats]:
    sample, used = claim.sample, set(columns_of(claim.tree))
    pairs = zip(sample.bases, sample.values, strict=True)
    inputs = [values for base, values in pairs if not used.isdisjoint(columns_of(base))]
    # A column of two values has no inner rows.
    return [values for values in inputs if len(np.unique(values)) > 2] or inputs


def beats(claim: Claim, plain: Model, predictions: Floats) -> bool:
    """Whether it would do as well on new rows. Each is charged for what it fitted to these."""
    lead = claim.sample.likeliest(predictions)[0] - claim.loss
    size = 2 * claim.n_numbers if claim.curve else count_nodes(claim.tree)
    nodes = plain.n_nodes + 3 * plain.n_features + 2 - size
    return lead + settings.NODE_PRICE * nodes >= 0
