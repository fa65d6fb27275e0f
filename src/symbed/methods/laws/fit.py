"""The search for a law, step by step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from symbed.constraints.request import Request
from symbed.constraints.rescaling import Rescaling, note_fallback, without_faint_inputs
from symbed.errors import SymbedError
from symbed.formula.algebra import tidy
from symbed.formula.digits import roundest_between
from symbed.formula.operators import Bools, Floats, Ints, Operator
from symbed.formula.tree import Tree
from symbed.methods.laws import settings
from symbed.methods.laws.curves.expected import Expected, expected_curve, named_curve, note_outliers
from symbed.methods.laws.curves.fit import search_curves
from symbed.methods.laws.fitting import evaluate, fit_numbers, release_numbers
from symbed.methods.laws.models import model_of
from symbed.methods.laws.passes import search_products
from symbed.methods.laws.ranges import search_ranges
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.search import Candidate, Search
from symbed.methods.laws.structure import description_length, is_power_law, numbers_in
from symbed.methods.laws.verdict import (
    Claim,
    Standing,
    fits_closely,
    is_simple,
    matches_plain_model,
    standing_of,
)
from symbed.methods.laws.writing import equivalent_forms, shortest_form, tree_of, with_whole_bases
from symbed.model.model import Model
from symbed.nonlinear.noise import ADDITIVE
from symbed.runtime.run import Run
from symbed.tables.copies import independent_share
from symbed.tables.ordering import sequences
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.terms.origin import shift_origin

# The search needs this many independent rows to choose among thousands of formulas.
_FEWEST_ROWS = 12
# A true law holds on every row, so a small share is enough to hold out.
_HELD_OUT = 0.15
# A filled cell is far off any law, so rows with gaps are left out, if they are at most this share.
_MOST_GAPS = 0.2
# Over a range under this share of its values, every power of a column is a straight line.
_NARROW = 1e-5
# A formula with more fitted numbers than this can mimic a noisy target of any kind.
_NEAT_NUMBERS = 2


class _PlainModel(NamedTuple):
    """The rival of a law. It is fitted only when it is needed, and in the table's own units."""

    fit: Callable[[], Model]
    training: Training
    target_unit: float

    def predict(self, rows: Ints) -> Floats:
        model = self.fit()
        assert model.glm is not None
        features = np.column_stack(list(map(self.training.reader(rows), model.features)))
        return model.glm.predict(features) / self.target_unit

    def is_matched_by(self, claim: Claim, rows: Ints) -> bool:
        return matches_plain_model(claim, self.fit(), self.predict(rows))


class _Rows:
    """The distinct rows, shuffled. A copy of a row would confirm any formula that had fitted it."""

    def __init__(self, training: Training, target: Target, seed: int) -> None:
        self.training, self._target = training, target
        rows = np.random.default_rng(seed).permutation(len(target.values))[: settings.FINAL_ROWS]
        cells = pd.DataFrame(np.column_stack([training.values[rows, :50], target.values[rows]]))
        rows = rows[~cells.duplicated()]
        has_gap = np.zeros(len(rows), bool)
        for gaps in training.gaps.values():
            has_gap |= gaps[rows]
        self.all = rows[~has_gap] if has_gap.mean() <= _MOST_GAPS else rows

        first, rest = np.split(self.all, [settings.SEARCH_ROWS])
        held_out, self.searched = np.split(first, [round(_HELD_OUT * len(first))])
        self.held_out = np.concatenate([held_out, rest])
        values, y = training.values[self.searched], target.values[self.searched]
        is_numeric = (np.ptp(values, axis=0) > 0) & (training.positions >= 0)
        self.columns: list[Tree] = [(leaf,) for leaf in compress(training.leaves, is_numeric)]
        self.n_independent = 0.0
        if self.columns and len(set(y)) > 2:
            self.n_independent = len(y) * independent_share(values, y)

    def sample(self, columns: Sequence[Tree], rows: Ints) -> Sample:
        values = np.array(list(map(self.training.reader(rows), columns)))
        weights = self._target.weights[rows]
        return Sample(columns, values, self._target.values[rows], weights / weights.mean())


def fit(
    training: Training,
    target: Target,
    request: Request,
    rival: Callable[[], Model],
    seed: int,
    run: Run,
) -> tuple[Model | None, int]:
    """A law or a curve that is as good as the plain model, and the number of moves that were made.

    `rival` fits the plain model. It is called only in case of doubt.
    """
    rescaling = Rescaling(without_faint_inputs(training, is_quiet=True), target)
    plain = _PlainModel(rival, training, rescaling.unit)
    training, target = rescaling.training, rescaling.target(target)
    with np.errstate(all="ignore"):
        model, moves = _fit_expected_curve(training, target, request, plain), 0
        if not model:
            model, moves = _search(_Rows(training, target, seed), request, plain, run)
    if model:
        model = rescaling.model(model, request.max_nodes)
        if not model:
            note_fallback()
    return model, moves


def _fit_expected_curve(
    training: Training, target: Target, request: Request, plain: _PlainModel
) -> Model | None:
    """The curve that the user names, or that the table's design implies."""
    expected: Expected | None = None
    if request.curve:
        expected = named_curve(training, target, request.curve)
    elif request.target_scale != "log" and not request.patterns:
        expected = expected_curve(training, target, request, plain.is_matched_by)
    if not expected:
        return None
    claim, curve_fit = expected
    standing = Standing.CLIPPED if curve_fit.series.category else standing_of(claim)
    if request.curve and standing is Standing.CLIPPED:
        # A named curve is trusted beyond the rows, as a typed formula is.
        standing = Standing.FITTED
    if model := model_of(claim, standing, training, request):
        note_outliers(curve_fit, target)
    elif request.curve:
        raise SymbedError(
            f"The curve {request.curve!r} does not fit within max_nodes, max_features and monotone."
        )
    return model


def _search(
    rows: _Rows, request: Request, plain: _PlainModel, run: Run
) -> tuple[Model | None, int]:
    claims, moves = list[Claim](), 0
    if len(rows.all) < settings.FEWEST_CURVE_ROWS or not rows.n_independent:
        return None, 0

    # 1. Search among products of columns, and sums over a range.
    if rows.n_independent >= _FEWEST_ROWS:
        searches = _search_formulas(rows, request, plain, run)
        claims, moves = _best_claims(searches, rows), sum(search.moves for search in searches)

    # 2. Search among the usual curves.
    def best_unexplained() -> float:
        values = claims[0].values if claims else plain.predict(rows.all)
        return rows.sample(rows.columns[:1], rows.all).noises[ADDITIVE].unexplained(values)

    is_done = any(claim.is_exact and claim.is_neat for claim in claims)
    if not is_done and request.target_scale != "log":
        sample_of = partial(rows.sample, rows.columns)
        curve, curve_moves = search_curves(
            rows.training, rows.all, sample_of, best_unexplained, request, run
        )
        moves += curve_moves
        if curve:
            claims = sorted([*claims, curve], key=_score)

    # 3. Take the likeliest that passes the tests, and can be written within the limits.
    for claim in claims:
        if not _score(claim) < _score(claims[0]) + settings.DECISIVE_LEAD:
            continue
        standing = standing_of(claim)
        if _is_accepted(claim, standing, rows, plain) and (
            model := model_of(claim, standing, rows.training, request)
        ):
            return model, moves
    return None, moves


def _search_formulas(rows: _Rows, request: Request, plain: _PlainModel, run: Run) -> list[Search]:
    """One search in the columns; and, unless it is exact, in shifted columns and in statistics."""
    training, sample = rows.training, rows.sample(rows.columns, rows.searched)
    values, is_all_numeric = training.values[rows.searched], (training.positions >= 0).all()
    sample.is_whole_table = bool(is_all_numeric) and not sequences(training, values)
    searches = [Search(sample, request, run)]
    predictions = partial(plain.predict, rows.searched)

    def has_exact_law() -> bool:
        return any(search.best and search.best.unexplained < settings.EXACT for search in searches)

    search_products(searches[0], predictions)
    if not has_exact_law() and (columns := _from_near_origins(sample)) != sample.columns:
        searches.append(Search(rows.sample(columns, rows.searched), request, run))
        search_products(searches[-1], predictions)
    if has_exact_law():
        return searches
    if result := search_ranges(training, rows.searched, sample, request, run):
        statistics, law = result
        search = Search(rows.sample(statistics, rows.searched), request, run)
        search.sample.selection_penalty = sample.selection_penalty + 2
        search.try_laws([law], search.sample.noises[ADDITIVE])
        searches.append(search)
    return searches


def _from_near_origins(sample: Sample) -> list[Tree]:
    """The columns, with each that is far from 0 counted from a round value nearby."""
    columns = []
    for column, values in zip(sample.columns, sample.values, strict=True):
        low, width = float(values.min()), float(np.ptp(values))
        if width < _NARROW * abs(low):
            column = shift_origin(column, roundest_between(low - width, low + width, low))
        columns.append(column)
    return columns


def _best_claims(searches: list[Search], rows: _Rows) -> list[Claim]:
    """The best candidates that hold on the held-out rows, refitted to all rows, the best first."""
    finalists = [(candidate, search) for search in searches for candidate in search.ranked()[:3]]
    best_score, claims = min((candidate.score for candidate, _ in finalists), default=0), []
    for candidate, search in finalists:
        columns, request = search.sample.columns, search.request
        is_near = candidate.score < best_score + settings.DECISIVE_LEAD
        is_close = is_near and candidate.unexplained < settings.HIGH_NOISE
        if not (is_close and candidate.holds_on(rows.sample(columns, rows.held_out))):
            continue
        sample = rows.sample(columns, rows.all)
        sample.selection_penalty = search.sample.selection_penalty
        # These few last fits are made even if the time or the moves have run out.
        final = Search(sample, replace(request, moves=99), Run())
        noise = sample.noises[candidate.noise.cofactor]
        final.try_laws(equivalent_forms(candidate.law, sample), noise)
        if final.best:
            claims.append(_claim_of(final.best, sample, request))
    return sorted(claims, key=_score)


def _claim_of(candidate: Candidate, sample: Sample, request: Request) -> Claim:
    law, noise = candidate.law, candidate.noise

    def refit(is_kept: Bools) -> Floats:
        target, weights = sample.target[is_kept], sample.weights[is_kept]
        subset = Sample(sample.columns, sample.values[:, is_kept], target, weights)
        copy = release_numbers(law, sample)
        fit_numbers(copy, subset, noise.on_rows(target, weights))
        return evaluate(copy, sample)

    n_fitted = sum(not number.is_round for number in numbers_in(law))
    penalty = description_length(law)
    is_short = penalty < settings.LONGEST_LAW[-1] * 2 / 3 and n_fitted <= _NEAT_NUMBERS
    is_neat = is_power_law(law) or (candidate.has_round_powers and is_short)
    tree = tidy(tree_of(shortest_form(law, sample), sample.columns))
    if request.has_operators(rewritten := with_whole_bases(tree)):
        tree = rewritten
    return Claim(tree, sample, noise, candidate.values, penalty, n_fitted, refit, is_neat=is_neat)


def _score(claim: Claim) -> float:
    """A curve or a power law has a name, so any other formula must beat it decisively."""
    operators = {node.name for node in claim.tree if isinstance(node, Operator)}
    has_name = claim.curve or operators.isdisjoint(("add", "sub", "exp"))
    return claim.loss + claim.penalty + (0 if has_name else settings.DECISIVE_LEAD)


def _is_accepted(claim: Claim, standing: Standing, rows: _Rows, plain: _PlainModel) -> bool:
    """It is exact; or else it is simple, fits closely, and is as good as the plain model."""
    training = rows.training
    if claim.is_exact:
        return True
    if not is_simple(claim, training, rows.all):
        return False
    if standing is Standing.CLIPPED:
        return fits_closely(claim) and plain.is_matched_by(claim, rows.all)
    # No model can explain pure noise, but only the plain one reads all categories and empty cells.
    reads_all = not training.gaps and (training.positions >= 0).all()
    is_sure = reads_all and claim.unexplained < settings.LOW_NOISE / 4
    return bool(is_sure or plain.is_matched_by(claim, rows.all))
