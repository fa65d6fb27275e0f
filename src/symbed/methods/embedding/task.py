"""What every step of the search for a picture needs: its rows, its loss, and terms' penalties."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import compress
from typing import Literal

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Lookup, Tree, columns_of, count_nodes
from symbed.maps.components import Scaler, compress_tails
from symbed.methods.embedding.loss import Loss
from symbed.methods.embedding.unrelated import unrelated_columns
from symbed.methods.embedding.variables import members_of
from symbed.model.model import History
from symbed.runtime.run import Run
from symbed.tables.training import Training
from symbed.terms.balances import Parts
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import Scale

# Penalties are description lengths, in nats. A nat must gain the first of these in loss, to be
# worth reading, plus the second over the number of rows, to be more than overfitting.
_LEAST_GAIN, _OVERFITTING = 0.0002, 0.08
# The nats for a term, for each of its nodes, and for the root of its number of members or levels.
# The root lets a long mean, which is read as one thing, cost less than its members would.
_TERM_NATS, _NODE_NATS, _MEMBER_NATS = 4.0, 1.5, 1.2
# The nats for a column in a second axis. They are few, and only favour axes that are read apart.
_REUSE_NATS = 0.3
# A term with at most this many values, like a five-point answer, draws the rows as a few lines.
_FEW_VALUES = 5
# The principal components kept beyond one for each axis. Starts and scales are made from them.
_SPARE_COMPONENTS = 12

# A term is proposed by the search, or is the user's: offered as a start or a group, or required.
Source = Literal["search", "given", "required"]


@dataclass(frozen=True, eq=False)
class Term:
    """One term of an axis. Its tree is written on demand, as few of the scales ever need one."""

    write: Callable[[], Tree]
    # With a mean of 0 and a standard deviation of 1.
    values: Floats = field(repr=False)
    # The indices of the columns that it reads.
    columns: Ints
    nodes: int
    penalty: float
    source: Source = "search"
    is_scale: bool = False

    @cached_property
    def tree(self) -> Tree:
        return self.write()

    @cached_property
    def is_coarse(self) -> bool:
        """Whether the search chose it, and it would draw the rows as a few lines."""
        if self.source != "search":
            return False
        has_few_values = len(np.unique(self.values.round(9))) <= _FEW_VALUES
        return has_few_values or (not self.is_scale and isinstance(self.tree[-1], Lookup))


class Task:
    def __init__(
        self, training: Training, rows: Ints, request: Request, objective: str, run: Run
    ) -> None:
        self.training, self.rows, self.request, self.run = training, rows, request, run
        self.read, self.values = training.reader(rows), training.distance_values[rows]
        self.n_axes, self.parts = request.max_features, Parts(training, rows)
        self.column_index = {name: index for index, name in enumerate(training.names)}
        self.nat = _LEAST_GAIN + _OVERFITTING / len(rows)
        self.reuse_penalty = self.nat * _REUSE_NATS
        self.moves, self.history = 0, History()

        # Inputs of noise are set aside, unless the user has named their columns.
        scaler = Scaler(self.values)
        standard = scaler(self.values) * training.emphasis
        names = [columns_of((leaf,))[0] for leaf in training.leaves]
        self.is_related = ~unrelated_columns(standard, names, self.n_axes)
        self.is_related |= np.isin(names, columns_of(sum((*request.init, *request.require), ())))
        self.is_related &= scaler.deviations > 0
        related = set(compress(names, self.is_related))
        self.categories = [c for c in training.columns if len(c.levels) > 2 and c.name in related]

        # Neighbours are found with skewed columns logged, and all tails compressed.
        is_numeric = self.is_related & (training.positions >= 0)
        self.members = members_of(training, list(compress(names, is_numeric)), request, rows)
        logged = standard.copy()
        logged[:, is_numeric] = self.members.standard.T
        compressed = compress_tails(logged[:, self.is_related], cofactor=1)
        standard = standard[:, self.is_related]
        self.loss = Loss(standard, compressed, objective, self.n_axes)
        self.times_hessian = cache(lambda term: self.loss.hessian @ term.values.astype(np.float32))
        # Components by rows.
        self.scores = principal_scores(compressed, self.n_axes + _SPARE_COMPONENTS).T
        self.distinct_rows = np.unique(standard, axis=0, return_index=True)[1]

    def term(self, tree: Tree, source: Source = "search", extra_nats: float = 0.0) -> Term:
        """The user's terms have no penalty, as no search had to find them."""
        columns = np.array([self.column_index[name] for name in columns_of(tree)], int)
        n_levels = sum(len(node.levels) for node in tree if isinstance(node, Lookup))
        nodes, penalty = count_nodes(tree), 0.0
        if source == "search":
            penalty = self._penalty(nodes, max(len(columns), n_levels), extra_nats)
        return Term(lambda: tree, _standardise(self.read(tree)), columns, nodes, penalty, source)

    def scale(self, scale: Scale) -> Term:
        """A signed mean, which counts as two nodes."""
        members = self.members
        columns = np.array([self.column_index[members.names[index]] for index in scale.indices])
        values, penalty = _standardise(members.values(*scale)), self._penalty(2, len(columns), 0)
        return Term(partial(members.mean, *scale), values, columns, 2, penalty, is_scale=True)

    def _penalty(self, nodes: int, n_members: int, extra_nats: float) -> float:
        size_nats = _NODE_NATS * nodes + _MEMBER_NATS * math.sqrt(n_members)
        return self.nat * (_TERM_NATS + size_nats + extra_nats)

    def column_counts(self, terms: Iterable[Term]) -> Ints:
        """How many of the terms read each column."""
        columns = np.concatenate([np.zeros(0, int), *(term.columns for term in terms)])
        return np.bincount(columns, minlength=len(self.column_index))

    def report(self, objective: float, share_done: float, status: str) -> None:
        self.history.append({"step": self.moves, "loss": objective})
        self.run.show(round(100 * share_done), 100, status)


def _standardise(values: Floats) -> Floats:
    """The result is all 0 if the values overflow, or vary only by rounding."""
    centred = values - values.mean()
    largest = np.abs(centred).max()
    if not 1e-13 * abs(values[0]) < largest < np.inf:
        return np.zeros(len(values))
    centred /= largest
    return centred / np.sqrt(centred @ centred / len(values))
