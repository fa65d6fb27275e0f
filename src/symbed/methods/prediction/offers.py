"""Rounds of the search. Each offers new pieces that suit the model so far, and then descends."""

from collections.abc import Collection
from functools import cache

from symbed.formula.tree import Tree
from symbed.methods.prediction import catalogue, settings
from symbed.methods.prediction.balances import balances
from symbed.methods.prediction.curves import Curves
from symbed.methods.prediction.dates import date_effects
from symbed.methods.prediction.indexes import Indexes
from symbed.methods.prediction.many_levels import long_tables
from symbed.methods.prediction.piece import WAVES, Piece
from symbed.methods.prediction.pool import Pool, joined
from symbed.methods.prediction.products import Products
from symbed.methods.prediction.screening import ApartFrom, Screen
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.spectra import curvature_pool
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.tables import tables
from symbed.methods.prediction.tallies import tallies
from symbed.methods.prediction.task import Task


class Offers:
    def __init__(self, task: Task, given: list[Piece]) -> None:
        self._task, self.atoms = task, catalogue.atoms(task)
        values = (task.rows.read(piece.tree) for piece in given)
        self.pools = [
            Pool.of(given, values, task.rows.weights, task.unit),
            self.atoms,
            joined([catalogue.groups(task), catalogue.scales(task), curvature_pool(task)]),
        ]
        self._known: set[Tree] = set()
        self._shaped: dict[str, int] = {}
        self._indexes: Indexes | None = None
        self._curves, self._products = Curves(task), Products(task)
        # The last state that was offered curves.
        self._curved: State | None = None

    def improved(self, search: Search, state: State, limits: Limits, with_indexes: bool) -> State:
        for _ in range(settings.ROUNDS):
            if self._task.is_over:
                break
            self._list_shapes(search, state)
            own = self.suited(search, state, limits, with_indexes)
            before, state = (
                state,
                search.descend(state, [*self.pools, own], limits, settings.PATIENCE),
            )
            if any(piece.kind == "product" for piece in state.pieces):
                apart_from = _screens(search, state)
                for pieces in self._products.crossings(apart_from([]), apart_from):
                    if all(self._task.request.allows(piece.tree) for piece in pieces):
                        state = search.replaced(state, pieces, limits)
            if state.total > before.total - 1:
                break
        return self._with_peaks(search, state, limits)

    def _with_peaks(self, search: Search, state: State, limits: Limits) -> State:
        """One peak gains less than a season or a table does, but two may do better than those."""
        kinds = ("season", "calendar")
        for name in sorted({min(piece.columns) for piece in state.pieces if piece.kind in kinds}):
            own = [
                at
                for at, p in enumerate(state.pieces)
                if p.columns == {name} and p.kind in (*kinds, "peak")
            ]
            rest, peaks = search.without(state, own), list[Piece]()
            # The first two are fitted again, each beside the other.
            for place in (0, 1, 0, 1, 2):
                others = search.without(rest, [], *peaks[:place], *peaks[place + 1 :])
                if not (peak := self._curves.peak(name, Screen(search.likelihood, others))):
                    break
                peaks[place : place + 1] = [peak]
                trial = search.without(rest, [], *peaks)
                state = trial if trial.total < state.total and trial.is_within(limits) else state
        return state

    def _list_shapes(self, search: Search, state: State) -> None:
        task, falls = self._task, search.likelihood.derivatives(state.solution.scores)[0]
        chosen = sorted({name for p in state.pieces for name in p.columns if name in task.places})
        likely = catalogue.worth_shaping(task, falls) if task.names else []
        # One reading of a long spectrum is bent only once it is in the model.
        if len(task.noise.sizes) > 2 * settings.WIDE:
            likely = [name for name in likely if name not in task.noise.sizes]
        new = []
        for names, count in (([*likely, *chosen], settings.KNOTS), (chosen, settings.FINE_KNOTS)):
            names = [name for name in dict.fromkeys(names) if self._shaped.get(name, 0) < count]
            self._shaped |= dict.fromkeys(names, count)
            new.append(catalogue.shapes(task, names, count, self._known))
        if len(self.pools) > 4:
            new.insert(0, self.pools.pop())
        self.pools.append(joined(new))

    def suited(
        self,
        search: Search,
        state: State,
        limits: Limits,
        with_indexes: bool,
        kinds: Collection[str] = settings.PRICES,
    ) -> Pool:
        """Pieces with fitted parts. One that is in the model is made anew, without itself.

        Curves and products are dear, and are offered only if they are among the `kinds`.
        """
        task, apart_from = self._task, _screens(search, state)
        pieces = list(tables(task, screen := apart_from([]), apart_from))
        pieces += long_tables(task, screen, apart_from)
        pieces += date_effects(task, screen, apart_from)
        if state is not self._curved and not {"curve", *WAVES}.isdisjoint(kinds):
            self._curved = state
            pieces += self._curves.offer(screen, apart_from)
        if with_indexes and "product" in kinds and "*" in task.request.operators:
            pieces += self._products.offer(screen, apart_from)
        pieces += tallies(task, state, limits, apart_from)
        pieces += balances(task, state, apart_from)
        if with_indexes and len(self.atoms.pieces) > 1:
            self._indexes = self._indexes or Indexes(task, self.atoms)
            is_full = state.n_features >= limits.features
            pieces += self._indexes.offer(screen, settings.INDEX_CELLS, is_full)
        return catalogue.pool_of(task, dict.fromkeys(pieces))


def _screens(search: Search, state: State) -> ApartFrom:
    @cache
    def without(*places: int) -> Screen:
        return Screen(search.likelihood, search.without(state, places) if places else state)

    return lambda places: without(*places)
