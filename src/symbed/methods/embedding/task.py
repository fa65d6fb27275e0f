"""What every step of the search needs: its rows, its loss, and the pieces' prices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import compress

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Column, Lookup, Tree, columns_of, count_nodes
from symbed.maps.neighbourhoods import tamed
from symbed.methods.embedding import settings
from symbed.methods.embedding.loss import Loss
from symbed.methods.embedding.unrelated import unrelated_columns
from symbed.model.model import History
from symbed.runtime.run import Run
from symbed.tables.training import Training
from symbed.terms.balances import Parts
from symbed.terms.members import Members
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import Scale


@dataclass(frozen=True, eq=False)
class Piece:
    """One term of an axis. Few of the scales that are tried are ever written as a tree."""

    write: Callable[[], Tree]
    # With a mean of 0 and a standard deviation of 1.
    values: Floats = field(repr=False)
    # The places in the table of the columns that it reads.
    columns: Ints
    nodes: int
    price: float
    # "found", or "given" or "required" for the user's own.
    kind: str = "found"
    is_scale: bool = False

    @cached_property
    def tree(self) -> Tree:
        return self.write()

    @cached_property
    def is_coarse(self) -> bool:
        """Whether the search chose it, and it would draw the rows as a few lines."""
        if self.kind != "found":
            return False
        has_few = len(np.unique(self.values.round(9))) <= settings.FEW_VALUES
        return has_few or (not self.is_scale and isinstance(self.tree[-1], Lookup))


class Task:
    """`request.max_features` is the number of axes."""

    def __init__(
        self, training: Training, rows: Ints, request: Request, objective: str, run: Run
    ) -> None:
        self.training, self.rows, self.request, self.run = training, rows, request, run
        self.read, self.values = training.reader(rows), training.compared[rows]
        self.n_axes, self.nat = request.max_features, settings.NAT + settings.LUCK / len(rows)
        self.places = {name: place for place, name in enumerate(training.names)}
        self.lows = {c.name: c.floor or c.low for c in training.columns if c.kind == "number"}
        self.parts = Parts(training, rows)
        self.moves, self.history = 0, History()

        spreads = np.where(np.ptp(self.values, axis=0), deviation(self.values, 0), np.inf)
        standard = (self.values - self.values.mean(axis=0)) / spreads * training.emphasis
        owners = [columns_of((leaf,))[0] for leaf in training.leaves]
        self.is_related = ~unrelated_columns(standard, owners, self.n_axes)
        self.is_related |= np.isin(owners, columns_of(sum((*request.init, *request.require), ())))
        self.is_related &= spreads < np.inf
        self.numeric = np.flatnonzero(self.is_related & (training.positions >= 0))
        self.members = self.members_of([owners[at] for at in self.numeric])
        logged = standard.copy()
        logged[:, self.numeric] = self.members.standard.T
        standard, logged = standard[:, self.is_related], logged[:, self.is_related]
        self.loss = Loss(standard, logged, objective, self.n_axes)
        # A piece's values times the Hessian of the loss's quadratic model.
        self.bent = cache(lambda piece: self.loss.metric @ piece.values.astype(np.float32))
        # Components by rows.
        self.scores = principal_scores(tamed(logged, settings.TAME), self.n_axes + settings.DENSE).T
        self.distinct = np.unique(standard, axis=0, return_index=True)[1]
        related = set(compress(owners, self.is_related))
        self.categories = [c for c in training.columns if len(c.levels) > 2 and c.name in related]

    def members_of(self, names: Sequence[str]) -> Members:
        values = np.reshape([self.read((Column(n),)) for n in names], (-1, len(self.values)))
        lows = np.array([self.lows[name] for name in names])
        return Members(names, values, lows, "log" in self.request.operators)

    def piece(self, tree: Tree, kind: str = "found", extra: float = 0.0) -> Piece:
        columns = np.array([self.places[name] for name in columns_of(tree)], int)
        levels = sum(len(node.levels) for node in tree if isinstance(node, Lookup))
        nodes = count_nodes(tree)
        # No search had to find the user's own.
        price = self._price(nodes, max(len(columns), levels), extra) if kind == "found" else 0.0
        return Piece(lambda: tree, _standard(self.read(tree)), columns, nodes, price, kind)

    def scale(self, scale: Scale) -> Piece:
        members = self.members
        columns = np.array([self.places[members.names[at]] for at in scale.places])
        values, price = _standard(members.values(*scale)), self._price(2, len(columns), 0)
        return Piece(partial(members.mean, *scale), values, columns, 2, price, is_scale=True)

    def _price(self, nodes: int, members: int, extra: float) -> float:
        nats = settings.NODE_PRICE * nodes + settings.MEMBER_PRICE * math.sqrt(members)
        return self.nat * (settings.TERM_PRICE + nats + extra)

    def report(self, total: float, done: float, status: str) -> None:
        self.history.append({"step": self.moves, "loss": total})
        self.run.show(round(100 * done), 100, status)


def _standard(values: Floats) -> Floats:
    """All 0 if the values do not vary."""
    centred = values - values.mean()
    size = np.abs(centred).max()
    if not 1e-13 * abs(values[0]) < size < np.inf:
        return np.zeros(len(values))
    centred /= size
    return centred / np.sqrt(centred @ centred / len(values))
