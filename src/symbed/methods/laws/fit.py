"""The search for a law, step by step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress

import numpy as np
import pandas as pd

from symbed.constraints.request import Request
from symbed.constraints.rescaling import Rescaling, note_fallback, without_faint_inputs
from symbed.errors import SymbedError
from symbed.formula.algebra import tidy
from symbed.formula.digits import roundest
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Tree
from symbed.methods.laws import settings
from symbed.methods.laws.curves.expected import Expected, expected_curve, named_curve, note_bad_rows
from symbed.methods.laws.curves.fit import curve_among
from symbed.methods.laws.fitting import Trace
from symbed.methods.laws.fitting import fit as fit_numbers
from symbed.methods.laws.models import model_of
from symbed.methods.laws.passes import among_products
from symbed.methods.laws.ranges import over_ranges
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.search import Candidate, Search
from symbed.methods.laws.starts import loosened
from symbed.methods.laws.structure import numbers_in, price_of
from symbed.methods.laws.verdict import Claim, Standing, beats, is_close, is_simple, standing_of
from symbed.methods.laws.writing import multiplied_out, tree_of, with_whole_bases
from symbed.model.model import Model
from symbed.nonlinear.noise import ADDITIVE
from symbed.runtime.run import Run
from symbed.tables.copies import independent_share
from symbed.tables.ordering import sequences
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.terms.shapes import shifted


def fit(
    training: Training,
    target: Target,
    request: Request,
    rival: Callable[[], Model],
    seed: int,
    run: Run,
) -> tuple[Model | None, int]:
    """A law or a curve that is as good as the plain model, and the moves that were made.

    `rival` fits the plain model, in case of doubt.
    """
    rescaling = Rescaling(without_faint_inputs(training, is_quiet=True), target)

    def rival_on(rows: Ints) -> Floats:
        model = rival()
        assert model.head is not None
        features = np.column_stack(list(map(training.reader(rows), model.features)))
        return model.head.predict(features) / rescaling.unit

    training_seen, target_seen = rescaling.training, rescaling.target(target)
    with np.errstate(all="ignore"):
        law, moves = _expected(training_seen, target_seen, request, rival, rival_on), 0
        if not law:
            law, moves = _search(
                _Rows(training_seen, target_seen, seed), request, rival, rival_on, run
            )
    if law and not (law := rescaling.model(law, request.max_nodes)):
        note_fallback()
    return law, moves


def _expected(
    training: Training,
    target: Target,
    request: Request,
    rival: Callable[[], Model],
    rival_on: Callable[[Ints], Floats],
) -> Model | None:
    """The curve that the user names, or that the table's design implies."""
    if request.curve:
        found: Expected | None = named_curve(training, target, request.curve)
    else:
        is_open = request.target_scale != "log" and not request.patterns
        found = expected_curve(training, target, request) if is_open else None
    if not found:
        return None
    claim, fit = found.claim, found.fit
    if not (found.is_trusted or beats(claim, rival(), rival_on(fit.series.rows[~fit.is_bad]))):
        return None
    standing = Standing.CLIPPED if fit.series.category else standing_of(claim)
    if request.curve and standing is Standing.CLIPPED:
        # As a typed formula is, it is trusted beyond the rows.
        standing = Standing.FITTED
    if model := model_of(claim, standing, training, request):
        note_bad_rows(fit, target)
    elif request.curve:
        raise SymbedError(
            f"The curve {request.curve!r} does not fit within max_nodes, max_features and monotone."
        )
    return model


class _Rows:
    """The distinct rows, shuffled. A copy of a row would confirm any formula that had fitted it."""

    def __init__(self, training: Training, target: Target, seed: int) -> None:
        self.training, self._target = training, target
        order = np.random.default_rng(seed).permutation(len(target.values))[
            : settings.SETTLING_ROWS
        ]
        cells = pd.DataFrame(np.column_stack([training.values[order, :50], target.values[order]]))
        order = order[~cells.duplicated()]
        # A filled cell is far off any law, so a few such rows are left out.
        has_gap = np.any(
            [np.zeros(len(order), bool), *(gaps[order] for gaps in training.gaps.values())], axis=0
        )
        self.order = order[~has_gap] if has_gap.mean() <= settings.GAPS else order
        first = self.order[: settings.ROWS]
        held, self.seen = np.split(first, [round(settings.HELD_OUT * len(first))])
        self.held, values = (
            np.concatenate([held, self.order[settings.ROWS :]]),
            training.values[self.seen],
        )
        is_numeric = (np.ptp(values, axis=0) > 0) & (training.positions >= 0)
        self.columns: list[Tree] = [(leaf,) for leaf in compress(training.leaves, is_numeric)]
        self.share = independent_share(values, target.values[self.seen]) if self.columns else 0
        self.share *= len(set(target.values[self.seen])) >= 3

    def sample(self, bases: Sequence[Tree], rows: Ints) -> Sample:
        values, weights = (
            np.array(list(map(self.training.reader(rows), bases))),
            self._target.weights[rows],
        )
        return Sample(bases, values, self._target.values[rows], weights / weights.mean())


def _search(
    rows: _Rows,
    request: Request,
    rival: Callable[[], Model],
    rival_on: Callable[[Ints], Floats],
    run: Run,
) -> tuple[Model | None, int]:
    training, claims, moves = rows.training, list[Claim](), 0
    if len(rows.order) < settings.FEWEST_FOR_A_CURVE or not rows.share:
        return None, 0

    # 1. Search among products of columns and sums over a range.
    if len(rows.seen) * rows.share >= settings.FEWEST_ROWS:
        claims, moves = _among_formulas(rows, request, cache(partial(rival_on, rows.seen)), run)

    # 2. Search among the usual curves.
    def bar() -> float:
        values = claims[0].values if claims else rival_on(rows.order)
        noise = rows.sample(rows.columns[:1], rows.order).noises[ADDITIVE]
        return noise.error(noise.misses(values)) / noise.variance

    is_done = any(claim.is_exact and claim.is_neat for claim in claims)
    if not is_done and request.target_scale != "log":
        sample_of = partial(rows.sample, rows.columns)
        curve, more = curve_among(training, rows.order, sample_of, bar, request, run)
        claims, moves = [*claims, curve] if curve else claims, moves + more

    # 3. Take the likeliest that passes the tests, and can be written.
    claims.sort(key=_total)
    for claim in (claim for claim in claims if _total(claim) < _total(claims[0]) + settings.NEAR):
        standing = standing_of(claim)
        if _is_accepted(claim, standing, rows, rival, rival_on) and (
            model := model_of(claim, standing, training, request)
        ):
            return model, moves
    return None, moves


def _is_accepted(
    claim: Claim,
    standing: Standing,
    rows: _Rows,
    rival: Callable[[], Model],
    rival_on: Callable[[Ints], Floats],
) -> bool:
    """It is exact; or else it is simple, fits closely, and is as good as the plain model."""
    training = rows.training
    if claim.is_exact:
        return True
    if not is_simple(claim, training, rows.order):
        return False
    if standing is Standing.CLIPPED:
        return is_close(claim) and beats(claim, rival(), rival_on(rows.order))
    # Nothing beats pure noise, but only the plain model reads all categories and empty cells.
    reads_all = not training.gaps and (training.positions >= 0).all()
    is_sure = reads_all and claim.left < settings.CLEAR / 4
    return bool(is_sure or beats(claim, rival(), rival_on(rows.order)))


def _total(claim: Claim) -> float:
    """A curve has a name, and so wins a tie with any formula but a power law."""
    is_power_law = not any(
        getattr(node, "name", "") in ("add", "sub", "exp") for node in claim.tree
    )
    return claim.loss + claim.price + settings.NAMELESS * (not (claim.curve or is_power_law))


def _among_formulas(
    rows: _Rows, request: Request, rival: Callable[[], Floats], run: Run
) -> tuple[list[Claim], int]:
    """The best that hold on the rows that the search has not seen, the likeliest first."""
    training, sample = rows.training, rows.sample(rows.columns, rows.seen)
    sample.is_all = bool((training.positions >= 0).all()) and not sequences(
        training, training.values[rows.seen]
    )
    searches = [Search(sample, request, run)]
    among_products(searches[0], request, rival)
    if not _is_exact(searches[0]) and (near := _from_near_origins(sample)) != sample.bases:
        searches.append(Search(rows.sample(near, rows.seen), request, run))
        among_products(searches[1], request, rival)
    if not any(map(_is_exact, searches)):
        for bases, law in over_ranges(training, rows.seen, sample, request, run):
            searches.append(search := Search(rows.sample(bases, rows.seen), request, run))
            search.sample.naming = sample.naming + 2
            search.judge([law], search.sample.noises[ADDITIVE])
    found = [(candidate, search.sample) for search in searches for candidate in search.ranked()[:3]]
    best, claims = min((candidate.total for candidate, _ in found), default=0), list[Claim]()
    for candidate, sample in found:
        is_near = candidate.total < best + settings.NEAR and candidate.unexplained < settings.FAINT
        if is_near and candidate.holds_on(rows.sample(sample.bases, rows.held)):
            final = Search(rows.sample(sample.bases, rows.order), replace(request, moves=99), Run())
            final.sample.naming = sample.naming
            final.rewrite(candidate._replace(noise=final.sample.noises[candidate.noise.softness]))
            claims += [_claim(settled, final.sample, request) for settled in final.ranked()[:1]]
    return sorted(claims, key=_total), sum(search.moves for search in searches)


def _claim(candidate: Candidate, sample: Sample, request: Request) -> Claim:
    law, noise = candidate.law, candidate.noise
    n_fitted, price = sum(not number.is_round for number in numbers_in(law)), price_of(law, 0)

    def refitted(is_kept: Bools) -> Floats:
        target, weights = sample.target[is_kept], sample.weights[is_kept]
        inner, loose = (
            Sample(sample.bases, sample.values[:, is_kept], target, weights),
            loosened(law, sample, 2.5),
        )
        fit_numbers(loose, inner, noise.like(target, weights))
        return Trace(loose, sample).values

    is_short = price < settings.CLAIMED[-1] * 2 / 3 and n_fitted <= settings.FAINT_NUMBERS
    is_neat = not (law[1:] or law[0].factors) or (candidate.is_round and is_short)
    tree = tidy(tree_of(multiplied_out(law, sample), sample.bases))
    if request.has_operators(rewritten := with_whole_bases(tree)):
        tree = rewritten
    return Claim(tree, sample, noise, candidate.values, price, n_fitted, refitted, None, is_neat)


def _is_exact(search: Search) -> bool:
    return any(own.unexplained < 1e-12 for own in search.ranked()[:1])


def _from_near_origins(sample: Sample) -> list[Tree]:
    """Far from 0, every power of a column is a line. So it is counted from a round value nearby."""
    bases = []
    for base, values in zip(sample.bases, sample.values, strict=True):
        low, width = float(values.min()), float(np.ptp(values))
        is_far = width < settings.NARROW * abs(low)
        bases.append(shifted(base, roundest(low - width, low + width, low)) if is_far else base)
    return bases
