"""One chain of the embedding search. An axis is a weighted sum of terms.

A move drops terms from one axis, breeds and screens new ones, refills the budget on a quadratic
model of the loss, and then lets all the weights settle on the loss itself.
"""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from symbed.formula.operators import Floats
from symbed.kernels import variation
from symbed.kernels.primitives import Ints, Singles
from symbed.kernels.refill import refill
from symbed.search.atoms import padded
from symbed.search.run import Run
from symbed.search.terms import Breeder, Term

MODES = {
    variation.SIGNED: 4,
    variation.SCALE: 2,
    variation.WRAP: 2,
    variation.REPLACE: 2,
    variation.ADD: 1,
    variation.CROSS: 1,
    variation.PRUNE: 1.5,
    variation.TUNE: 0.3,
    variation.INTERACT: 0.3,
}
# A term's weight, its `*` and its `+`.
OVERHEAD = 3
# The loss that a nat of description must earn, times the rows; and that a node must earn.
_NAT_PRICE, _NODE_PRICE = 0.08, 0.0002
# A term with less than this share of the picture's spread moves no row that a plot would show.
_VISIBLE = 0.02
_SCREENED = 12
_STEPS = 4


class Landscape(Protocol):
    n_rows: int
    metric: Singles
    # Principal components by rows.
    scores: Floats

    def descend(
        self, terms: Floats, axes: Ints, weights: Floats, inverse: Floats, steps: int, bar: float
    ) -> tuple[float, Floats, float]: ...

    def hiding(self, places: Floats) -> float: ...


class Axis(NamedTuple):
    terms: Sequence[Term]
    # The terms' values less their means and over their `spreads`, which `weights` multiply.
    units: Floats
    spreads: Floats
    weights: Floats
    # Of the units' Gram matrix in the landscape's metric.
    inverse: Floats
    price: float


class Layout(NamedTuple):
    axes: tuple[Axis, ...]
    loss: float
    gradient: Floats
    # The loss's curvature over the metric's.
    stiffness: float

    @property
    def total(self) -> float:
        return self.loss + sum(axis.price for axis in self.axes)


def settle(
    landscape: Landscape, axes: Sequence[Axis], stiffness: float, steps: int, bar: float = math.inf
) -> Layout:
    """Optimise all the weights, unless the total is unlikely to get under `bar`."""
    sizes = [len(axis.weights) for axis in axes]
    weights, inverse = np.concatenate([axis.weights for axis in axes]), np.zeros((sum(sizes),) * 2)
    spans, start = [], 0
    for axis, size in zip(axes, sizes, strict=True):
        spans.append(slice(start, start := start + size))
        inverse[spans[-1], spans[-1]] = axis.inverse / stiffness
        bar -= axis.price
    units, owners = (
        np.concatenate([axis.units for axis in axes]),
        np.arange(len(axes)).repeat(sizes),
    )
    loss, gradient, curvature = landscape.descend(units, owners, weights, inverse, steps, bar)
    if loss < bar:
        # Rows that agree in the sum of the axes agree in each, but for a fluke.
        visible = weights * (np.abs(weights) > _VISIBLE * (weights @ units).std())
        loss += landscape.hiding(visible @ units[:, : landscape.n_rows])
    if curvature:
        stiffness *= min(max(curvature, 0.25), 4.0) ** 0.2
    moved = [axis._replace(weights=weights[span]) for axis, span in zip(axes, spans, strict=True)]
    return Layout(tuple(moved), loss, gradient, stiffness)


class Mover:
    """The moves for one landscape and one pool of atoms. It keeps no state, so chains share it."""

    def __init__(self, landscape: Landscape, breeder: Breeder) -> None:
        self.landscape, self.breeder = landscape, breeder
        self._real: Floats = padded(np.ones(landscape.n_rows), 0)
        self._nat = _NAT_PRICE / landscape.n_rows
        atoms = breeder.pool.standard
        self._roughness = np.einsum("ij,ij->i", atoms @ landscape.metric, atoms) + 1e-20
        self._typical = float(np.median(self._roughness[breeder.pool.spreads > 0]))
        self._prices = self._nat * breeder.pool.costs + 1e9 * (breeder.pool.spreads == 0)

    def standardise(self, values: Floats) -> tuple[Floats, Floats]:
        n = self.landscape.n_rows
        units = (values - values[:, :n].sum(axis=1, keepdims=True) / n) * self._real
        spreads = np.sqrt(np.einsum("ij,ij->i", units, units) / n) + 1e-300
        return units / spreads[:, None], spreads

    def fill(
        self,
        kept: Sequence[Term],
        offered: Sequence[Term],
        pull: Floats,
        stiffness: float,
        max_nodes: int,
        rng: Random,
    ) -> tuple[Axis, Floats]:
        """The axis z with the least `stiffness*z@metric@z/2 - pull@z`, and the pull left over."""
        terms = [*kept, *offered]
        units, spreads = self.standardise(self.breeder.stack(terms))
        singles = units.astype(np.float32)
        bent = singles @ self.landscape.metric
        gram, pulls = (bent @ singles.T).astype(np.float64), units @ pull / stiffness
        nodes = np.array([term.nodes + OVERHEAD for term in terms], np.int64)
        prices = self._nat * np.array([term.cost + 3 for term in terms]) + _NODE_PRICE * nodes
        budget, seed = max_nodes + 1, rng.getrandbits(62)
        chosen = refill(gram, pulls, len(kept), nodes, prices / stiffness, budget, seed)
        inverse: Any = np.linalg.inv(gram[chosen][:, chosen])
        weights, picked = inverse @ pulls[chosen], [terms[index] for index in chosen]
        axis = Axis(picked, units[chosen], spreads[chosen], weights, inverse, prices[chosen].sum())
        return axis, pull - stiffness * (weights @ bent[chosen])

    def screen(self, pull: Floats, stiffness: float, max_nodes: int, count: int) -> list[Term]:
        pool = self.breeder.pool
        gains = (pool.standard @ pull.astype(np.float32)) ** 2 / (2 * stiffness * self._roughness)
        merits = gains - self._prices - 1e6 * (pool.nodes + OVERHEAD > max_nodes + 1)
        best = np.argsort(-merits, kind="stable")[:count]
        return [self.breeder.atom(index) for index in best if pool.spreads[index]]

    def imitate(
        self, values: Floats, offered: Sequence[Term], stiffness: float, max_nodes: int, rng: Random
    ) -> Axis:
        """A formula close to an axis that is given by its values."""
        pull = left = stiffness * (self.landscape.metric @ values)
        for _ in range(3):
            offered = [*offered, *self.screen(left, stiffness, max_nodes, 2 * _SCREENED)]
            axis, left = self.fill([], offered, pull, stiffness, max_nodes, rng)
        return axis

    def adopt(self, layout: Layout, max_nodes: int, rng: Random) -> Layout | None:
        """A layout from other rows or a larger budget, unless an axis is flat in these rows."""
        axes = []
        for axis in layout.axes:
            terms = [term._replace(values=self.breeder.values(term)) for term in axis.terms]
            values = np.nan_to_num(axis.weights / axis.spreads @ self.breeder.stack(terms))
            if not (terms := [term for term in terms if term.is_usable]):
                return None
            centred = (values - values[: self.landscape.n_rows].mean()) * self._real
            if sum(term.nodes + OVERHEAD for term in terms) <= max_nodes + 1:
                pull = layout.stiffness * (self.landscape.metric @ centred)
                axes.append(self.fill(terms, [], pull, layout.stiffness, max_nodes, rng)[0])
            else:
                axes.append(self.imitate(centred, terms, layout.stiffness, max_nodes, rng))
        if all(axis.terms for axis in axes):
            return settle(self.landscape, axes, layout.stiffness, 2 * _STEPS)
        return None

    def _offspring(
        self, layout: Layout, number: int, kept: list[Term], left: Floats, limit: int, rng: Random
    ) -> list[Term]:
        """Variants of the last of `kept`, which they would replace."""
        breeder, axis, found = self.breeder, layout.axes[number], []
        curvature = layout.stiffness * self._typical / self.landscape.n_rows * rng.uniform(0.3, 1)
        target = axis.weights @ axis.units + left / curvature
        aim, others = (target, self._real * (curvature / 2 / self._nat)), breeder.stack(kept[:-1])
        parent: Term | None = kept[-1]
        for _ in range(3):
            mode = breeder.draw_mode(rng)
            donor = rng.choice(rng.choice(layout.axes).terms)
            if child := breeder.vary(mode, parent, donor, others, aim, limit, rng):
                found.append(child)
            parent = child if child and rng.random() < 0.5 else kept[-1]
        return found

    def move(self, layout: Layout, max_nodes: int, bar: float, rng: Random) -> Layout:
        number, stiffness = rng.randrange(len(layout.axes)), layout.stiffness
        axis, slope = layout.axes[number], layout.gradient[number]
        pull = (
            stiffness * (self.landscape.metric @ (axis.weights @ axis.units).astype("f4")) - slope
        )
        terms = rng.sample(axis.terms, len(axis.terms))
        cut = max(0, len(terms) - rng.choice((1, 2, 2, 3, 3, 4)))
        kept, (barred, *offered) = terms[:cut], terms[cut:]
        left = self.fill(kept, [], pull, stiffness, max_nodes, rng)[1] if kept else pull
        room = max_nodes + 1 - OVERHEAD - sum(term.nodes + OVERHEAD for term in kept)
        if room > 1 and rng.random() < 0.75:
            company = [*kept, *offered[: rng.randint(0, len(offered))], barred]
            offered += self._offspring(layout, number, company, -slope, room, rng)
        if rng.random() < 0.3:
            offered += rng.choice(layout.axes).terms
        offered += self.screen(left, stiffness, max_nodes, _SCREENED)
        offered += self.screen(-slope, stiffness, max_nodes, _SCREENED // 2)
        offered = [term for term in offered if term.genes.tobytes() != barred.genes.tobytes()]
        if all(term.nodes + OVERHEAD > max_nodes + 1 for term in [*kept, *offered]):
            return layout
        axes = list(layout.axes)
        axes[number] = self.fill(kept, offered, pull, stiffness, max_nodes, rng)[0]
        return settle(self.landscape, axes, stiffness, _STEPS, bar)

    def anneal(
        self, layout: Layout, max_nodes: int, moves: int, heat: float, rng: Random, run: Run
    ) -> Layout:
        """The best layout met while the temperature falls from `heat` to nothing."""
        best = layout
        for number in range(moves):
            if run.stopped:
                break
            bar = layout.total - heat * (1 - number / moves) * math.log(1 - rng.random())
            trial = self.move(layout, max_nodes, bar, rng)
            if trial.total < bar:
                layout = trial
                best = min(best, trial, key=lambda kept: kept.total)
        return best
