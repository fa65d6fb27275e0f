"""The default search without a target: a tournament of chains, and then the smaller sizes."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.kernels.primitives import Ints, Singles
from symbed.model.model import History
from symbed.search import atoms
from symbed.search.axes import MODES, OVERHEAD, Axis, Landscape, Layout, Mover, settle
from symbed.search.grammar import Grammar
from symbed.search.groups import aligned_groups, correlated_groups
from symbed.search.rounding import collected, rounded, weighted_sum
from symbed.search.run import Run
from symbed.search.terms import Breeder, Term
from symbed.search.windows import windows
from symbed.tables.ordering import runs, smoothness
from symbed.tables.training import Training

BATCH_ROWS, MAX_BATCHES = 480, 6
# How many chains run in each round. The best go on.
_ROUNDS = (8, 4, 4, 2, 2, 2)
_HEAT = 0.008
_TALLEST = 7.0
# In nats: for being a group, and for each column that it brings in.
_GROUP_COST, _MEMBER_COST = 6.0, 1.5
_MOST_COLUMNS = 1500
_FRONT_EFFORT = 0.04
_WITHOUT = ("sin", "cos", "tanh", "exp", "^")
_DENSE = 12
# A term with less than this share of its axis's spread is left out.
_NEGLIGIBLE = 0.015


def embedding_grammar(operators: Sequence[str] | str | None) -> Grammar:
    return Grammar(operators, without=_WITHOUT)


def embedding_atoms(
    training: Training,
    rows: Floats,
    scores: Floats,
    n_axes: int,
    automatic: bool,
    named: list[Ints],
    init: list[Tree],
) -> atoms.Atoms:
    """Columns and means of groups. Of very many columns, those that the main components explain."""
    inputs = np.flatnonzero(np.ptp(rows, axis=0))
    if len(inputs) > _MOST_COLUMNS:
        shared = ((scores[:, : len(rows)] @ rows[:, inputs]) ** 2).sum(axis=0)
        inputs = np.sort(inputs[np.argsort(-shared / rows[:, inputs].var(axis=0))[:_MOST_COLUMNS]])
    families = [atoms.columns(training, inputs)]
    families.append(atoms.means(training, named, np.full(len(named), families[0].costs[0])))
    families.append(atoms.needed_by(training, init, families[0].costs[0]))
    if automatic:
        numeric = inputs[training.positions[inputs] >= 0]
        groups = correlated_groups(rows, numeric)
        groups += aligned_groups(rows, numeric, _main_directions(rows[:, inputs], scores, n_axes))
        sizes = np.array([len(group) for group in groups])
        families.append(atoms.means(training, groups, _GROUP_COST + _MEMBER_COST * sizes))
        smooth = [run for run in runs(training, rows) if smoothness(rows, run) > 0.95]
        families += windows(training, smooth, [("mean", ())], 300, 0.05 * _MEMBER_COST)
    return atoms.Atoms(families)


def _main_directions(rows: Floats, scores: Floats, n_axes: int) -> Floats:
    """The leading components, one more than there are axes, and their simplest rotations."""
    leading = scores[: n_axes + 1, : len(rows)]
    units = leading / (np.linalg.norm(leading, axis=1, keepdims=True) + 1e-300)
    columns = (rows - rows.mean(axis=0)).T / (rows.std(axis=0)[:, None] * np.sqrt(len(rows)))
    return np.vstack([units, _varimax(units, columns), _varimax(units[:n_axes], columns)])


class EmbeddingSearch:
    """`rows` are the inputs of all batches, end to end. Each round searches on the next batch."""

    def __init__(
        self,
        leaves: atoms.Atoms,
        grammar: Grammar,
        rows: Floats,
        batches: Sequence[Landscape],
        whole: Landscape,
        seed: int,
        run: Run,
    ) -> None:
        self._whole, self._seed, self._run = whole, seed, run
        self._movers = [
            Mover(landscape, Breeder(leaves, leaves.pool(own), grammar, MODES, _TALLEST))
            for landscape, own in zip(batches, np.split(rows, len(batches)), strict=True)
        ]
        self._mover, pool = self._movers[0], self._movers[0].breeder.pool
        self.fewest_nodes = int(pool.nodes[pool.spreads > 0].min())
        self.history: History = []

    def search(self, n_axes: int, max_nodes: int, moves: int, init: list[Tree]) -> list[Layout]:
        """The best layout found for each of some budgets, from `max_nodes` down."""
        budget, run = max(max_nodes, self.fewest_nodes + OVERHEAD - 1), self._run
        layouts = run.map(lambda chain: self._start(n_axes, budget, chain, init), range(_ROUNDS[0]))
        # Long searches report, and so can be watched, more often.
        rounds = np.repeat(_ROUNDS, -(-moves // 4000))
        for number, count in enumerate(rounds):
            heat = _HEAT * (1 - number / len(rounds))
            layouts = self._ranked(layouts)[:count]
            self._report(number, len(rounds), moves, layouts[0])
            if run.stopped:
                break
            layouts = self._anneal(layouts, budget, moves // len(rounds) // count, heat, number)
        front = [self._ranked(layouts)[0]]
        self._report(len(rounds), len(rounds), moves, front[0])
        while (budget := int(0.72 * budget - 1) | 1) >= 3 and not run.stopped:
            if budget >= self.fewest_nodes + OVERHEAD - 1:
                effort = int(_FRONT_EFFORT * moves / 2)
                front.append(
                    self._ranked(self._anneal(front[-1:] * 2, budget, effort, _HEAT, -budget))[0]
                )
        return run.map(lambda layout: self._on_all_rows(layout, 0 if run.stopped else 12), front)

    def _rng(self, *key: int) -> Random:
        return Random(repr((self._seed, *key)))

    def _report(self, done: int, total: int, moves: int, best: Layout) -> None:
        nodes = sum(term.nodes + OVERHEAD for axis in best.axes for term in axis.terms)
        step, loss = moves * done // total, self._on_all_rows(best, 0).loss
        self.history.append({"step": step, "loss": loss, "n_nodes": nodes - len(best.axes)})
        self._run.show(done, total, "Searching")

    def _anneal(
        self, layouts: list[Layout], budget: int, moves: int, heat: float, stage: int
    ) -> list[Layout]:
        def work(chain: int) -> Layout:
            rng, mover = self._rng(stage, chain), self._movers[stage % len(self._movers)]
            if (start := mover.adopt(layouts[chain], budget, rng)) is None:
                return layouts[chain]
            return mover.anneal(start, budget, moves, heat, rng, self._run)

        return self._run.map(work, range(len(layouts)))

    def _ranked(self, layouts: list[Layout]) -> list[Layout]:
        """By all the batches, so that a chain gains nothing from fitting one too closely."""
        totals = self._run.map(lambda layout: self._on_all_rows(layout, 0).total, layouts)
        return [layouts[index] for index in np.argsort(totals, kind="stable")]

    def _on_all_rows(self, layout: Layout, steps: int) -> Layout:
        axes = []
        for axis in layout.axes:
            values = [[m.breeder.values(term) for term in axis.terms] for m in self._movers]
            centred = np.hstack(values) - np.array(values[0])[:, :1]
            axes.append(axis._replace(units=centred / axis.spreads[:, None]))
        return settle(self._whole, axes, layout.stiffness, steps)

    def _start(self, n_axes: int, budget: int, chain: int, init: list[Tree]) -> Layout:
        """Optimise a dense linear encoder, turn it to simple axes, and imitate those or `init`."""
        mover, rng = self._mover, self._rng(0, 0, chain)
        noise = np.random.default_rng(rng.getrandbits(62))
        scores = mover.landscape.scores[: n_axes + _DENSE]
        units, spreads = mover.standardise(scores[scores.std(axis=1) > 1e-6 * scores[0].std()])
        weights = np.eye(n_axes, len(units)) + 1e-3 * noise.normal(size=(n_axes, len(units)))
        if chain > 1:
            weights = 0.5 * weights + noise.normal(size=weights.shape) * (spreads / spreads[0]) ** 2
        inverse = np.linalg.inv(units @ mover.landscape.metric @ units.T).astype(np.float64)
        dense = [Axis([], units, spreads, 2 * row, inverse, 0.0) for row in weights]
        layout = settle(mover.landscape, dense, 0.2, 0 if self._run.stopped else 25)
        values = np.array([axis.weights @ units for axis in layout.axes])
        if chain % 2:
            values = _varimax(values, mover.breeder.pool.standard)
        offered: list[list[Term]] = [[] for _ in values]
        for number, term in enumerate(mover.breeder.terms_of(init)):
            # The typed formula takes the place of the axis that is most like it.
            (unit,), _ = mover.standardise(term.values[None])
            nearest = number + np.abs(values[number:] @ unit / values[number:].std(axis=1)).argmax()
            values[[number, nearest]] = values[[nearest, number]]
            values[number], offered[number] = unit * values[number].std(), [term]
            for _ in range(budget // 4):
                offered[number] = [p for t in offered[number] for p in mover.breeder.summands(t)]
            offered[number].append(term)
        axes = [
            mover.imitate(row, terms, layout.stiffness, budget, rng)
            for row, terms in zip(values, offered, strict=True)
        ]
        return settle(mover.landscape, axes, layout.stiffness, 0 if self._run.stopped else 10)

    def formulas(self, layout: Layout, calculate: Callable[[Tree], Floats]) -> list[Tree]:
        """Each axis, rounded, with its largest term first and positive. The widest has spread 1."""
        widest = max(float((axis.weights @ axis.units).std()) for axis in layout.axes)
        trees = []
        for axis in layout.axes:
            own = list(map(self._mover.breeder.tree, axis.terms))
            weights = collected(list(axis.weights / axis.spreads / widest), own)
            sizes = {term: abs(weight) * calculate(term).std() for term, weight in weights.items()}
            first, *rest = sorted(sizes, key=sizes.__getitem__, reverse=True)
            least = _NEGLIGIBLE * (axis.weights @ axis.units).std() / widest
            terms = [first, *(term for term in rest if sizes[term] > least)]
            total = weighted_sum([np.sign(weights[first]) * weights[t] for t in terms], terms)
            trees.append(_rounded_axis(total, calculate))
        return trees

    def bare(self, layout: Layout) -> list[Tree]:
        """The leading term of each axis, without a weight."""
        return [self._mover.breeder.tree(axis.terms[0]) for axis in layout.axes]


def _rounded_axis(tree: Tree, calculate: Callable[[Tree], Floats]) -> Tree:
    exact = calculate(tree)
    # Some operators change no row, such as `abs` of a count.
    for place in reversed(range(len(tree))):
        shorter = (*tree[:place], *tree[place + 1 :])
        if getattr(tree[place], "arity", 0) == 1 and (calculate(shorter) == exact).all():
            tree = shorter
    return rounded(tree, lambda trial: bool((calculate(trial) - exact).std() <= 0.02 * exact.std()))


def _varimax(values: Floats, columns: Floats | Singles) -> Floats:
    """Rotate axes so that each is correlated with few columns."""
    loadings, turn = columns @ values.T, np.eye(len(values))
    for _ in range(20):
        turned = loadings @ turn
        left, _, right = np.linalg.svd(loadings.T @ (turned**3 - turned * (turned**2).mean(axis=0)))
        turn = left @ right
    return turn.T @ values
