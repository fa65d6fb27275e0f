"""A local search on the loss plus the prices: add, swap and drop pieces while that helps."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from symbed.formula.operators import Bools
from symbed.formula.tree import Column, columns_of
from symbed.glm.likelihood import Likelihood
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import BOLD, JOINT, Piece, effects_in, widths_of
from symbed.methods.prediction.pool import Pool
from symbed.methods.prediction.prices import crowding
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.sense import Sense
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.task import Scale, Task
from symbed.methods.prediction.weighing import weigher_for

# In nats. A move must gain this much.
_GAIN = 0.05


class Search:
    def __init__(
        self, task: Task, scale: Scale = "own", likelihood: Likelihood | None = None
    ) -> None:
        self.task, self.scale, self.sense = task, scale, Sense(task)
        self.likelihood = likelihood or task.rows.likelihood(scale)
        self.ridge, self._scores = self.likelihood.search_ridge, weigher_for(task, self.likelihood)
        self._turn_price = settings.TURN_PRICE + settings.CLEAR_SHARE * task.reading
        # The least that a model can hold.
        self.empty = self.fit(task.required)

    def fit(self, pieces: Iterable[Piece], near: State | None = None) -> State:
        """`near` is a state whose coefficients are a good start."""
        task, chosen = self.task, tuple(pieces)
        task.moves += 1
        design = np.reshape(
            [task.standard(piece) for piece in chosen], (len(chosen), len(task.values))
        )
        ridges, start = np.array([piece.ridge + self.ridge for piece in chosen]), None
        if near and not self.likelihood.fits_variance:
            # The coefficients whose scores are nearest to those of `near`.
            whole = np.vstack([design, np.ones(len(task.values))])
            gram, scores = whole @ whole.T + np.eye(len(whole)), near.solution.scores
            start = np.linalg.solve(gram, whole @ scores.T).T
            start[:, -1] -= start[0, -1] * task.has_many_classes
        if task.has_many_scores:
            solution = self._scores.fit(chosen, design, ridges, start)
        else:
            solution = self.likelihood.fit(design, ridges, start=start)
        turns = self.sense.turns(chosen, design, solution.coefficients[:, :-1])
        prices = (
            np.inf if turns is None else turns * self._turn_price + sum(p.price for p in chosen)
        )
        prices *= crowding(self.likelihood, len(chosen))
        n_bold = (turns or 0) + sum(piece.kind in BOLD for piece in chosen)
        return State(chosen, design, ridges, solution, solution.loss + prices, n_bold)

    def without(self, state: State, places: Sequence[int], *added: Piece) -> State:
        kept = (piece for at, piece in enumerate(state.pieces) if at not in places)
        return self.fit((*kept, *added), state)

    def descend(self, state: State, pools: Sequence[Pool], limits: Limits, patience: int) -> State:
        failed: set[tuple[int, str, int]] = set()
        while not self.task.is_over:
            better, left = None, patience
            for piece, drops in self._moves(state, pools, limits, failed):
                trials = (self.without(state, places, piece) for places in drops)
                if better := next((t for t in trials if self._is_better(t, state, limits)), None):
                    break
                failed.add(piece.sort)
                if not (left := left - 1) or self.task.is_over:
                    break
            if not (better := better or self._pruned(state)):
                break
            state = better
        return state

    def replaced(self, state: State, new: Sequence[Piece], limits: Limits) -> State:
        """With these pieces in place of their owners' others, if that is better."""
        owners = {piece.owner for piece in new}
        places = [at for at, piece in enumerate(state.pieces) if piece.owner in owners]
        trial = self.shrunk(self.without(state, places, *new), limits)
        return trial if self._is_better(trial, state, limits) else state

    def _is_better(self, new: State, old: State, limits: Limits) -> bool:
        if not (new.total < old.total - _GAIN and new.is_within(limits)):
            return False
        if new.n_bold <= old.n_bold or old.total == np.inf:
            return True
        # A gain that rests on a few rows would not come back in a resample.
        errors, shares = self.likelihood.errors, self.task.rows.weights / self.task.rows.n
        gains = errors(old.solution.scores) - errors(new.solution.scores)
        standard_error = np.sqrt((gains - gains @ shares) ** 2 @ shares / self.task.rows.n)
        return bool(gains @ shares > settings.COMES_BACK * standard_error)

    def _pruned(self, state: State) -> State | None:
        for at, piece in enumerate(state.pieces):
            is_doubtful = (
                state.n_bold or state.total == np.inf or state.worth([at]) < 2 * piece.price
            )
            may_go = piece.kind != "required" and is_doubtful
            if may_go and (trial := self.without(state, [at])).total < state.total:
                return trial
        return None

    def shrunk(self, state: State, limits: Limits) -> State:
        """Without the pieces that matter least, until it is within the limits and makes sense."""
        while not state.is_within(limits) or state.total == np.inf:
            effects = effects_in(state.pieces)
            widths = widths_of(state.pieces)
            wide = [
                effect
                for effect, width in zip(effects, widths, strict=True)
                if width > limits.nodes
            ]
            options = [[at] for at in wide[0]] if wide else effects
            options = [effect for effect in options if state.pieces[effect[0]].kind != "required"]
            options = [effect for effect in options if self._is_against(state, effect)] or options
            if not options:
                break
            options.sort(
                key=lambda effect: (
                    state.worth(effect) - sum(state.pieces[at].price for at in effect)
                )
            )
            state = self.without(state, options[0])
        return state

    def beats_chance(self, state: State, each: float = 0.0) -> bool:
        """Prices assume that several columns matter. Here none is assumed to.

        `each` is what a piece has been spared of the price of its choice.
        """
        count, discount = len(state.pieces), math.log(min(self.task.n_choices, settings.EXPECTED))
        members = sum(
            len(columns_of(piece.tree)) for piece in state.pieces if piece.kind == "tally"
        )
        full = state.total + count * (discount + each) - math.lgamma(count + 1) + 1.5 * members
        full += sum(self.task.spared(piece.kind) for piece in state.pieces)
        full += sum(piece.price for piece in state.pieces) * (1 / self.task.discount - 1)
        # With many classes, a piece has several weights with which to be lucky.
        n_weights = int(np.count_nonzero(state.solution.coefficients[:, :-1]))
        full += settings.WEIGHT_PRICE * max(0, n_weights - count)
        return full < self.empty.total - settings.EVIDENCE

    def _is_against(self, state: State, places: list[int]) -> bool:
        """Whether a weight has the sign that `monotone` forbids."""
        signs = [self.task.sign_needed(state.pieces[at].tree) for at in places]
        return not (signs * state.solution.coefficients[0, places] >= 0).all()

    def _moves(
        self, state: State, pools: Sequence[Pool], limits: Limits, failed: set[tuple[int, str, int]]
    ) -> Iterator[tuple[Piece, list[list[int]]]]:
        """Promising pieces, the best first, each with the ways to make room for it."""
        screen, pieces = Screen(self.likelihood, state), state.pieces
        prices = np.array([-np.inf if p.kind == "required" else p.price for p in pieces])
        found = []
        for pool in (pool for pool in pools if pool.pieces):
            gains, worths = screen.gains(pool.values, pool.ridges + self.ridge, pool)
            savings, rivals = prices - worths, self._rivals(state, pool, limits)
            promises = gains - pool.prices + np.maximum(savings, 0).sum(axis=1)
            forced = np.where(rivals, savings, -np.inf).max(axis=1, initial=-np.inf)
            promises += np.where(rivals.any(axis=1), np.minimum(forced, 0), 0)
            promises[pool.nodes > limits.nodes] = 0
            if self.task.request.monotone:
                # A piece that would go the wrong way must not use up the search's patience.
                signs = np.array([self.task.sign_needed(piece.tree) for piece in pool.pieces])
                is_wrong = signs * (pool.values @ screen.falls[0].astype(np.float32)) < 0
                promises[is_wrong] = 0
            hopeful = np.flatnonzero(promises > _GAIN)
            for at in hopeful[np.argsort(-promises[hopeful], kind="stable")][:400]:
                found.append((promises[at], pool.pieces[at], savings[at], rivals[at]))
        for _, piece, savings, rivals in sorted(found, key=lambda move: -move[0]):
            if piece in pieces or piece.sort in failed:
                continue
            copies = self.task.copies(piece) if piece.kind not in ("given", "required") else ()
            needed = {at for at, old in enumerate(pieces) if not old.columns.isdisjoint(copies)}
            needed |= {at for at, old in enumerate(pieces) if old.side and old.side == -piece.side}
            if rivals.any() and not rivals[list(needed)].any():
                needed.add(int(np.where(rivals, savings, -np.inf).argmax()))
            # A piece that fills an effect replaces all that was in it.
            needed |= {
                at for at, p in enumerate(pieces) if p.owner == piece.owner and piece.places > 1
            }
            if any(pieces[at].kind == "required" for at in needed):
                continue
            spare = [int(at) for at in np.argsort(-savings) if savings[at] > 0 and at not in needed]
            counts = dict.fromkeys([len(spare), min(len(spare), 0 if needed else 1)])
            yield piece, [[*needed, *spare[:count]] for count in counts]

    def _rivals(self, state: State, pool: Pool, limits: Limits) -> Bools:
        """Candidates by chosen pieces. To add a candidate that has any, one must go."""
        pieces, effects = state.pieces, effects_in(state.pieces)
        is_kin = pool.owners[:, None] == np.array([piece.owner_id for piece in pieces], int)
        places = is_kin @ np.array([piece.places for piece in pieces], int) + pool.places
        nodes = is_kin @ np.array([piece.nodes + JOINT for piece in pieces], int) + pool.nodes
        rivals = is_kin & ((places > 2) | (nodes > limits.nodes))[:, None]
        for at, piece in enumerate(pieces):
            rivals[:, at] |= (pool.sides == -piece.side) & bool(piece.side)
            if copies := self.task.copies(piece):
                rivals[:, at] |= np.isin(pool.owners, [hash((Column(name),)) for name in copies])
        if len(effects) >= limits.features:
            is_alone = np.isin(
                range(len(pieces)), [effect[0] for effect in effects if len(effect) == 1]
            )
            is_new = ~(is_kin.any(axis=1) | rivals.any(axis=1))
            rivals[is_new] = is_alone if is_alone.any() else True
        return rivals
