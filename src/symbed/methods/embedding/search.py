"""A local search on the penalised loss. A move drops terms of one axis, and selects others."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.embedding.nested import Nester
from symbed.methods.embedding.selection import Axis, Pool, Selection, Terms, width_of
from symbed.methods.embedding.starts import SPREAD
from symbed.methods.embedding.task import Task, Term
from symbed.methods.embedding.weights import fit_weights

# The steps that the weights take after a move. Few do, as the quadratic model starts them well.
_STEPS = 5
# That model is rough, so a move is tried even if it looks this much worse than no move.
_SLACK = 0.015
# A term with less than this share of the picture's spread moves no row that a plot would show.
_VISIBLE = 0.05
# Different rows in one place hide each other, which the smooth loss cannot see. Each costs this
# times the logarithm of their number. Any more, and it pays to split a scale into several terms.
_OVERPLOTTING_PENALTY = 0.04
# Terms cancel each other if their variances add up to this many times that of their sum: the sum
# then has half the spread that it would if they were uncorrelated.
_CANCELLING = 4.0


class State(NamedTuple):
    axes: list[Axis]
    # Axes by rows, and the loss's gradient there.
    points: Floats
    gradient: Floats
    # The loss and all the penalties.
    objective: float

    @property
    def width(self) -> int:
        return max(width_of(axis.terms) for axis in self.axes)


def _terms_of(axes: Sequence[Axis]) -> Terms:
    return tuple(term for axis in axes for term in axis.terms)


class Search:
    """With a `nester`, rewrites of an axis's terms are on offer beside the `pool`."""

    def __init__(self, task: Task, pool: Pool, nester: Nester | None = None) -> None:
        self.task, self._pool, self._nester = task, pool, nester
        required = (task.term(tree, "required") for tree in task.request.require)
        self._required = sorted(required, key=lambda term: -term.nodes)

    def assign_required(self, points: Floats, width: int) -> list[Terms] | None:
        """Give each required term to the axis most like it that has room, or else to the first."""
        for preferences in (points, np.zeros_like(points)):
            axes: list[Terms] = [()] * len(points)
            for term in self._required:
                for index in np.argsort(-np.abs(preferences @ term.values), kind="stable"):
                    if width_of((*axes[index], term)) <= width:
                        axes[index] += (term,)
                        break
            if sum(map(len, axes)) == len(self._required):
                return axes
        return None

    def imitate(self, points: Floats, width: int) -> State | None:
        """Select axes that are like these points, unless the required terms have no room."""
        if (required := self.assign_required(points, width)) is None:
            return None
        axes: list[Axis] = []
        for target, terms in zip(points, required, strict=True):
            selection = Selection(self.task, [self._pool], target, _terms_of(axes))
            axes.append(selection.extend(terms, width)[0])
        return self._fit(axes, 2 * _STEPS)

    def start_from(self, given: Sequence[Axis], other: State) -> Iterator[State]:
        """The user's axes, with those of `other` that are least like them for the rest."""
        n_given, points = len(given), np.array([axis.values for axis in given])
        likeness = np.abs(np.corrcoef(points, other.points)[:n_given, n_given:]).max(axis=0)
        rest = [other.axes[index] for index in np.argsort(likeness)[: len(other.axes) - n_given]]
        # A required term that an axis holds already is kept where it is.
        required = {term.tree: term for term in self._required}
        axes = [
            Axis(tuple(required.get(term.tree, term) for term in axis.terms), axis.weights)
            for axis in (*given, *rest)
        ]
        if not set(_terms_of(axes)) >= set(self._required):
            return
        # The user's axes may each have a scale of their own, or share one.
        spreads = points.std(axis=1)
        for units in (spreads, np.full(n_given, spreads.max())):
            rescaled = [
                Axis(axis.terms, axis.weights * SPREAD / unit)
                for axis, unit in zip(axes[:n_given], units, strict=True)
            ]
            yield self._fit([*rescaled, *axes[n_given:]], 4 * _STEPS)

    def improve(self, state: State, width: int, moves: int) -> State:
        """The axes take turns, until none has a new move or each has tried about `moves`."""
        n_axes = len(state.axes)
        moves_left = min(moves * n_axes, self.task.request.moves)
        tried: list[set[frozenset[Term]]] = [set() for _ in state.axes]
        index, idle_turns = 0, 0
        while idle_turns < n_axes and moves_left > 0 and not self.task.run.stopped:
            idle_turns += 1
            proposals = self._proposals(state, index, width)
            untried = (axis for axis in proposals if frozenset(axis.terms) not in tried[index])
            for axis in islice(untried, 3):
                tried[index].add(frozenset(axis.terms))
                self.task.moves += 1
                moves_left, idle_turns = moves_left - 1, 0
                axes = [*state.axes[:index], axis, *state.axes[index + 1 :]]
                trial = self._fit(axes, _STEPS, state.objective)
                if trial.objective < state.objective - 1e-4:
                    state = trial
                    break
            index = (index + 1) % n_axes
        return state

    def _proposals(self, state: State, index: int, width: int) -> list[Axis]:
        """Other terms for an axis, the best first, from dropping none, one or all of its own."""
        task, terms = self.task, state.axes[index].terms
        elsewhere = _terms_of(state.axes[:index] + state.axes[index + 1 :])
        pools = [self._pool]
        if self._nester and terms:
            pools.append(Pool(task, self._nester.propose(terms, elsewhere)))
        newton_step = task.loss.inverse_hessian @ state.gradient[index].astype(np.float32)
        selection = Selection(task, pools, state.points[index] - newton_step, elsewhere)
        optional = [term for term in terms if term.source != "required"]
        options = []
        for dropped in ([], *([term] for term in optional), optional):
            kept = tuple(term for term in terms if term not in dropped)
            options.append(selection.extend(kept, width, dropped[0] if len(dropped) == 1 else None))
        limit = selection.solve(terms)[2] + _SLACK
        return [
            axis
            for axis, objective in sorted(options, key=lambda option: option[1])
            if axis.terms and objective < limit and set(axis.terms) != set(terms)
        ]

    def _fit(self, axes: Sequence[Axis], steps: int, to_beat: float = np.inf) -> State:
        """Fit the weights of all the axes together, and add up the penalties."""
        task, terms = self.task, _terms_of(axes)
        uses = task.column_counts(terms)
        penalty = sum(term.penalty for term in terms)
        penalty += task.reuse_penalty * float(uses @ (uses - 1)) / 2
        designs, start = [axis.design for axis in axes], [axis.weights for axis in axes]
        is_coarse = np.array([term.is_coarse for term in terms])
        fit = fit_weights(task.loss, designs, start, steps, to_beat - penalty, is_coarse)
        axes = [Axis(axis.terms, weights) for axis, weights in zip(axes, fit.weights, strict=True)]
        objective = fit.loss + penalty + self._overplotting_penalty(axes, fit.points)
        if any(map(_terms_cancel, axes, fit.points)):
            # A whole unit of loss rules the state out, unless there is no other.
            objective += 1
        return State(axes, fit.points, fit.gradient, float(objective))

    def _overplotting_penalty(self, axes: Sequence[Axis], points: Floats) -> float:
        weights = np.concatenate([axis.weights for axis in axes])
        is_visible = np.abs(weights) > _VISIBLE * points.std(axis=1).max()
        # Irrational multipliers give different sums to rows that differ in any visible term.
        multipliers = np.where(is_visible, np.sqrt(np.arange(len(weights)) + np.pi), 0)
        hashes = multipliers @ np.concatenate([axis.design for axis in axes])
        counts = np.unique(hashes[self.task.distinct_rows].round(9), return_counts=True)[1]
        return float(_OVERPLOTTING_PENALTY * counts @ np.log(counts) / counts.sum())


def _terms_cancel(axis: Axis, values: Floats) -> bool:
    """An axis that holds only the user's terms is exempt."""
    has_chosen_terms = any(term.source == "search" for term in axis.terms)
    return has_chosen_terms and bool(axis.weights @ axis.weights > _CANCELLING * values.var())
