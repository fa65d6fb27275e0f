"""What every step of the plain search needs: its rows, and the values and prices of pieces."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.stats import rankdata

from symbed.constraints.floors import floors_of, raised_floors
from symbed.constraints.monotone import sign_needed
from symbed.constraints.request import Request
from symbed.constraints.rescaling import require_size, without_faint_inputs
from symbed.formula.directions import course_of
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.spans import Span
from symbed.formula.tree import Column, Tree, columns_of
from symbed.glm.families import FAMILIES
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Likelihood, standardised
from symbed.methods.prediction import settings
from symbed.methods.prediction.confounders import confounders
from symbed.methods.prediction.noise import Noise
from symbed.methods.prediction.piece import Piece, date_owner
from symbed.methods.prediction.prices import price_of
from symbed.model.model import History
from symbed.runtime.run import Run
from symbed.tables.copies import independent_share
from symbed.tables.ordering import sequences
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.terms.calendars import jumps, period_of
from symbed.terms.codes import CODES, codes_in
from symbed.terms.members import Members

# Only a target of numbers has a choice.
Scale = Literal["own", "log", "counts"]
_SHAPES = (
    "line",
    "log",
    "power",
    "cap",
    "ramp",
    "clip",
    "step",
    "bowl",
    "pattern",
    "missing",
    "between",
    "curve",
)


class Rows:
    """Some training rows. Their weights add up to the number of independent ones."""

    def __init__(self, training: Training, target: Target, chosen: Ints) -> None:
        self.chosen, self.read, self._target = chosen, training.reader(chosen), target
        weights = target.weights[chosen]
        share = independent_share(training.cells(chosen[:2000]), target.values[chosen[:2000]])
        self.weights = weights * (weights.sum() / (weights @ weights) * share)
        self.n = float(self.weights.sum())

    def likelihood(self, scale: Scale) -> Likelihood:
        family = FAMILIES["poisson" if scale == "counts" else self._target.family]
        if family.is_least_squares:
            values = self._target.values[self.chosen]
            return Gaussian(values, self.weights, floor=1e-10, is_log=scale == "log")
        return family.of(self._target, self.chosen, self.weights)


class Task:
    def __init__(
        self, training: Training, target: Target, request: Request, seed: int, run: Run
    ) -> None:
        require_size(target)
        training = without_faint_inputs(training)
        self.unit = float(unit_of(np.nan_to_num(target.amounts))) if len(target.amounts) else 1.0
        self.training, self.target, self.request, self.run = training, target, request, run
        self.has_many_scores = FAMILIES[target.family].has_many_scores
        self.has_many_classes = FAMILIES[target.family].is_relative
        # A fit costs the square of the scores, for each row.
        crowding = max(1, len(target.classes) / 5) if self.has_many_classes else 1
        order = target.shuffled(np.random.default_rng(seed))
        n_levels = max(len(c.levels) * (c.kind == "many levels") for c in training.columns)
        least = max(1000, settings.ROWS_PER_LEVEL * n_levels)
        self.rows, self.all_rows = (
            Rows(training, target, np.sort(order[: max(least, int(count / crowding))]))
            for count in (settings.SEARCH_ROWS, settings.SETTLING_ROWS)
        )
        self.moves, self._most_moves = 0, request.moves / crowding**2
        self.begin_again()
        self.values = training.values[self.rows.chosen]
        is_varying = np.ptp(self.values, axis=0) > 0
        self.numeric = np.flatnonzero(is_varying & (training.positions >= 0))
        self.names = [training.names[at] for at in training.positions[self.numeric]]
        lows, highs = training.values.min(axis=0), training.values.max(axis=0)
        self.spans = {
            leaf.name: Span(float(low), float(high))
            for leaf, low, high in zip(training.leaves, lows, highs, strict=True)
            if isinstance(leaf, Column)
        }
        self.lows = {name: span.low for name, span in self.spans.items()}
        self.sequences = sequences(training, self.values)
        spectra = self.sequences if FAMILIES[target.family].fits_variance else []
        actual = target.amounts[:, self.rows.chosen]
        self.noise = Noise(training, spectra, self.values, actual, self.rows.read)
        n_categories = len(training.codes) + len(training.dates)
        # Luck had a try with each column that was screened out, too.
        self.n_choices = max(1, n_categories + training.n_screened + self._count_choices())
        self.naming = max(0.0, math.log(self.n_choices / settings.EXPECTED))
        # The rows for which a reader's effort is charged.
        self.reading = 0.0 if request.is_free else self.rows.likelihood("own").n_telling
        self.seed = seed
        is_cheap = request.is_free and not FAMILIES[target.family].fits_variance
        self.discount = settings.FREE_DISCOUNT if is_cheap else 1.0
        self.history: History = []
        self._standard: dict[Piece, Floats] = {}
        self._directions: dict[Piece, dict[str, float]] = {}
        self._conditions: dict[Tree, bool] = {}
        self._signs: dict[Tree, float] = {}
        self._copies: dict[str, frozenset[str]] = {}

    def _count_choices(self) -> float:
        """The numeric columns, but fewer if they repeat each other: luck then has fewer tries."""
        (p, n), ranks = self.ranks.shape, self.ranks
        gram = ranks @ ranks.T if p < n else ranks.T @ ranks
        # The sum of squared correlations, less what chance gives.
        repeats = max(1.0, ((gram**2).sum() - p * (p - 1) / (n - 1)) / (p or 1))
        return float(p / math.sqrt(repeats))

    def begin_again(self) -> None:
        """A search that starts from nothing gets a few moves, even after a stop."""
        self._fewest_moves = self.moves + settings.FEWEST_MOVES

    @property
    def is_over(self) -> bool:
        is_cut_short = self.run.stopped and self.moves >= self._fewest_moves
        return is_cut_short or self.moves >= self._most_moves

    def piece(self, tree: Tree, kind: str, extra: float = 0.0, ridge: float = 0.0) -> Piece:
        price = price_of(tree, kind, self.reading, self.naming) + extra - self.spared(kind)
        price *= self.discount
        if kind in ("line", "level", "table") and self.confounders.issuperset(columns_of(tree)):
            price = min(price, settings.CONFOUNDER_PRICE + extra / 2)
        # Many classes weigh each piece in their own way, so two cannot share a feature.
        is_shared = kind in _SHAPES and not self.has_many_scores
        is_owned = (
            is_shared
            or kind in ("table", "calendar")
            or (kind == "level" and not self.has_many_scores)
        )
        owner = (Column(columns_of(tree)[0]),) if is_owned else tree
        owner = date_owner(tree) if kind == "date" else owner
        return Piece(tree, kind, owner, price, 2 - is_shared, ridge + self.noise.ridge(tree))

    def spared(self, kind: str) -> float:
        """Of a few columns, each is likely to matter, so its plainest effect is cheap."""
        saving = min(math.log(settings.EXPECTED / self.n_choices), settings.BASE_PRICE / 2)
        is_spared = kind in ("line", "level", "table") and self.target.family in settings.SPARING
        return max(0.0, saving) * is_spared

    @cached_property
    def required(self) -> list[Piece]:
        """Each costs nothing, and is an effect by itself, but for a category's levels."""
        return [
            Piece(tree, "required", (Column(columns_of(tree)[0]),) if is_level else tree, 0.0, 2)
            for tree in self.request.require
            for is_level in [tree in self.request.levels]
        ]

    @cached_property
    def confounders(self) -> set[str]:
        terms = np.array([self.standard(piece) for piece in self.required])
        taken = {name for piece in self.required for name in columns_of(piece.tree)}
        names = [columns_of((leaf,))[0] for leaf in self.training.leaves] if taken else []
        places = [at for at, name in enumerate(names) if name not in taken]
        inputs, least = self.values[:, places].T, settings.CONFOUNDING + self.naming
        found = confounders(terms, inputs, self.rows.weights, least, self.request.max_features)
        return {names[places[at]] for at in found}

    def is_studied(self, piece: Piece) -> bool:
        """Whether it is required, or reads a confounder of a term that is."""
        return piece.kind == "required" or not self.confounders.isdisjoint(columns_of(piece.tree))

    def floors(self, trees: Iterable[Tree]) -> dict[str, float]:
        trees = list(trees)
        return raised_floors(trees, floors_of(trees, self.lows, self.request.monotone), self.lows)

    def sign_needed(self, tree: Tree) -> float:
        """For the weight on `tree` to obey `monotone`. See `terms.monotone`."""
        monotone = self.request.monotone
        if not monotone or monotone.keys().isdisjoint(columns_of(tree)):
            return 0.0
        if tree not in self._signs:
            self._signs[tree] = sign_needed(tree, monotone, self.floors([tree]))
        return self._signs[tree]

    def standard(self, piece: Piece) -> Floats:
        if piece not in self._standard:
            values = self.rows.read(piece.tree)[None]
            self._standard[piece] = standardised(values, self.rows.weights)[0][0]
        return self._standard[piece]

    def directions(self, piece: Piece) -> dict[str, float]:
        """Within the training ranges."""
        if piece not in self._directions:
            self._directions[piece] = course_of(piece.tree, self.spans.__getitem__).directions
        return self._directions[piece]

    @cached_property
    def members(self) -> Members:
        lows = np.array([self.lows[name] for name in self.names])
        values = np.ascontiguousarray(self.values[:, self.numeric].T)
        return Members(self.names, values, lows, "log" in self.request.operators)

    @cached_property
    def ranks(self) -> Floats:
        """Of the numeric columns, with a mean of 0 and a length of 1."""
        ranks = rankdata(self.values[:, self.numeric].T, axis=1) - (len(self.values) + 1) / 2
        return ranks / np.linalg.norm(ranks, axis=1, keepdims=True)

    @cached_property
    def codes(self) -> dict[str, list[float]]:
        """Of the columns that have any. One that must be monotone is taken at its word."""
        names = [name for name in self.names if name not in self.request.monotone]
        names = [n for n in names if ">" in self.request.operators and {*self.spans[n][:2]} & CODES]
        return {
            name: codes for name in names if (codes := codes_in(self.rows.read((Column(name),))))
        }

    def is_condition(self, tree: Tree) -> bool:
        if tree not in self._conditions:
            self._conditions[tree] = bool(np.isin(self.all_rows.read(tree), (0, 1)).all())
        return self._conditions[tree]

    def regular(self, name: str) -> Floats:
        """A column's values, without its codes."""
        values = self.rows.read((Column(name),))
        return values[~np.isin(values, self.codes[name])] if name in self.codes else values

    @cached_property
    def periods(self) -> dict[str, float]:
        """Of the columns that go once round a clock or a calendar, and whose ends are alike."""
        names = [name for name in self.names if self.lows[name] >= 0]
        names = names if "cos" in self.request.operators else []
        columns = {name: self.rows.read((Column(name),)) for name in names}
        periods = {name: period for name in names if (period := period_of(columns[name]))}
        # Only a year runs to 365, and its last days may well be a holiday.
        target = rankdata(self.target.values[self.rows.chosen]) if periods else np.empty(0)
        return {
            name: p for name, p in periods.items() if p == 365 or not jumps(columns[name], target)
        }

    @cached_property
    def in_sequence(self) -> Bools:
        """For each of `names`."""
        return np.isin(self.numeric, np.concatenate([[], *self.sequences]))

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def copies(self, piece: Piece) -> frozenset[str]:
        """The other columns that only repeat one of this piece's."""
        names = [name for name in piece.columns if name in self.places]
        for name in names:
            if name not in self._copies:
                likeness = np.abs(self.ranks @ self.ranks[self.places[name]])
                alike = np.flatnonzero(likeness > settings.COPY)
                self._copies[name] = frozenset(self.names[at] for at in alike)
        return frozenset().union(*(self._copies[name] for name in names)) - piece.columns

    def report(self, loss: float, done: float, status: str) -> None:
        self.history.append({"step": self.moves, "loss": loss})
        self.run.show(round(100 * done), 100, status)
