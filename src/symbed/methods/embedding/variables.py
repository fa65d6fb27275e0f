"""What a reduction's features are made of, and how one is written as a formula."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, permutations

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import shortest, to_digits
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Category, Tree, call, columns_of, count_nodes, listed
from symbed.maps.components import loadings_of, normalised
from symbed.methods.embedding.settings import OVERHEAD
from symbed.methods.embedding.sparse_components import Component, Limits, Moments
from symbed.tables.ordering import sequences
from symbed.tables.training import Training
from symbed.terms.balances import Parts
from symbed.terms.members import Members, member_form
from symbed.terms.rotation import varimax
from symbed.terms.shapes import shifted
from symbed.terms.windows import windows

# The factor model has this many more components than there are features. With 20, features
# rebuild 0.005 less of a wide table, and 200 gain nothing.
_SPARE_COMPONENTS = 60
# Candidates are proposed from this many rows, which bounds the time. All rows then judge them.
_PROPOSING_ROWS, _MOST_WINDOWS, _RATIO_COLUMNS = 2000, 400, 20
# A ratio is offered if it rebuilds this many times as much as either of its columns.
_RATIO_GAIN = 1.5
# A very skewed column counts as its logarithm by this share, and otherwise as it is. Logarithms
# tell kinds of row apart better, but a linear decoder cannot undo them.
_LOG_SHARE = 0.3
# A feature is centred if its mean is further from 0 than this many standard deviations.
_FAR = 3.0


class Variables:
    """First those that may be members of a mean: columns, their logarithms, and levels.

    Then those that stand alone: the user's `given` terms, windows, ratios and balances.
    """

    def __init__(
        self,
        training: Training,
        request: Request,
        n_features: int,
        given: Sequence[Tree],
        finds_means: bool,
    ) -> None:
        self.read, self._finds_means = training.reader(), finds_means
        varies = np.ptp(training.values, axis=0) > 0
        numeric = np.flatnonzero(varies & (training.positions >= 0))
        is_level = [isinstance(leaf, Category) for leaf in training.leaves]
        levels = np.flatnonzero(varies & is_level)
        columns = [training.columns[position] for position in training.positions[numeric]]
        names, lows = [c.name for c in columns], np.array([c.low for c in columns])
        values = training.values.T[numeric]
        self._raw = Members(names, values, lows, takes_logs=False)
        logged = Members(names, values, lows, "log" in request.operators)
        skewed = np.flatnonzero(logged.is_logged)

        self.trees: list[Tree] = [
            *map(self._raw.base, range(len(names))),
            *map(logged.base, skewed.tolist()),
            *((training.leaves[level],) for level in levels),
        ]
        self.n_members = len(self.trees)
        parts = Parts(training)
        blocks = self._raw.standard, logged.standard[skewed], training.values.T[levels]
        table = normalised(np.vstack([*blocks, parts.standard]))
        shares = [1 - _LOG_SHARE * logged.is_logged, np.full(len(skewed), _LOG_SHARE)]
        shares.append(np.ones(len(levels) + len(parts.names)))
        weighted = table * np.sqrt(np.concatenate(shares))[:, None]
        variances, scores = _components(weighted, n_features + _SPARE_COMPONENTS)
        loadings = [table[: self.n_members] @ scores]

        self.trees += given
        rows = np.linspace(0, len(scores) - 1, min(len(scores), _PROPOSING_ROWS)).astype(int)
        stretches = sequences(training, training.values[rows])
        others = np.setdiff1d(numeric, list(chain.from_iterable(stretches)))
        components = (scores[rows] * np.sqrt(variances)).T
        proposed = chain(
            _ratios(training, others, rows, components),
            _balances(Parts(training, rows), components[:n_features]),
        )
        self.trees += filter(request.allows, proposed)
        for tree in self.trees[self.n_members :]:
            loadings.append(_unit(training.reader()(tree)[None]) @ scores)
        kinds: list[tuple[str, Tree]] = [("mean", ()), ("slope", ())]
        for family in windows(training, stretches, kinds, _MOST_WINDOWS) if finds_means else ():
            self.trees += map(family.tree, range(len(family.costs)))
            loadings.append(_unit(family.compute(training.values)) @ scores)

        self._nodes = np.array(list(map(count_nodes, self.trees)))
        owners = [columns_of(tree)[0] for tree in self.trees[: self.n_members]]
        self._columns = np.unique(owners, return_inverse=True)[1]
        self.moments = Moments.of(
            np.vstack(loadings), variances, float((weighted**2).sum()), _unseen_share(weighted)
        )

    def limits(self, max_nodes: int) -> Limits:
        """Without means, members are terms of a weighted sum, and so there is room for few."""
        if self._finds_means and max_nodes > 1:
            most = self.n_members
        else:
            widest = self._nodes[: self.n_members].max(initial=1)
            most = max(1, (max_nodes + 1) // (widest + OVERHEAD))
        may_stand = self._nodes <= max_nodes
        may_join = np.arange(len(self.trees)) < self.n_members
        return Limits(may_stand, may_join & may_stand, self._columns, most)

    def formula(self, component: Component, spread: float, max_nodes: int) -> Tree:
        """With this standard deviation, if there is room for a weight."""
        members, read = component.members, self.read
        signs = component.signs * np.sign(component.signs.sum() + component.signs[0] / 2)
        if self._finds_means and len(members) > 1 and members.max() < self.n_members:
            terms = [(1.0, self._mean(members, signs))]
        else:
            terms = [(sign, self.trees[m]) for sign, m in zip(signs, members, strict=True)]
        weights = np.array([sign / deviation(read(tree)) for sign, tree in terms])
        values = weights @ [read(tree) for _, tree in terms]
        weights = np.array([to_digits(weight * spread / values.std(), 2) for weight in weights])
        scaled = total_of(
            Summand(float(w), (tree,)) for w, (_, tree) in zip(weights, terms, strict=True)
        )
        centre = float(read(scaled).mean())
        origin = shortest(centre, 0.1 * spread, 0) if abs(centre) > _FAR * spread else 0
        for tree in (shifted(scaled, origin), scaled):
            if count_nodes(tree) <= max_nodes:
                return tree
        return terms[0][1] if len(terms) == 1 else scaled

    def _mean(self, members: Ints, signs: Floats) -> Tree:
        if members.max() < len(self._raw.names):
            return self._raw.mean(members.tolist(), signs.tolist())
        forms = []
        for member, sign in zip(members, signs, strict=True):
            values = self.read(tree := self.trees[member])
            forms.append(member_form(tree, values.mean(), deviation(values), sign))
        return listed("mean", forms)


def _unit(values: Floats) -> Floats:
    """Squares of very large or small values would leave the range of a double."""
    return normalised(values / (np.abs(values).max(axis=1, keepdims=True) + 1e-300))


def _components(columns: Floats, count: int) -> tuple[Floats, Floats]:
    """The variances of the leading principal components, and their scores with a length of 1."""
    loadings = loadings_of(columns, min(count, *columns.shape))
    variances = (loadings**2).sum(axis=0)
    is_real = variances > 1e-13 * variances[0]
    # Rounding leaves the smallest components of a spectrum not quite orthogonal.
    return variances[is_real], np.linalg.qr(columns.T @ loadings[:, is_real])[0]


def _unseen_share(columns: Floats) -> float:
    """The share of a new row's variance that lies outside the span of the training rows.

    It is estimated by leaving each row out. With more rows than columns it is 0.
    """
    if len(columns) < columns.shape[1]:
        return 0.0
    gram = columns.T @ columns
    inverse = np.linalg.pinv(gram, rtol=1e-12, hermitian=True)
    return float(min(0.9, (1 / np.maximum(inverse.diagonal(), 1e-300)).sum() / gram.trace()))


def _ratios(training: Training, inputs: Ints, rows: Ints, components: Floats) -> Iterator[Tree]:
    """Of the positive columns that share most with the table."""

    def gains(values: Floats) -> Floats:
        return ((_unit(values) @ components.T) ** 2).sum(axis=1)

    positive = [i for i in inputs if training.columns[training.positions[i]].low > 0]
    values = training.values[np.ix_(rows, positive)].T
    alone = gains(values)
    best = np.argsort(-alone, kind="stable")[:_RATIO_COLUMNS]
    pairs = np.array(list(permutations(best, 2)), int).reshape(-1, 2)
    with np.errstate(all="ignore"):
        leads = gains(values[pairs[:, 0]] / values[pairs[:, 1]]) / alone[pairs].max(axis=1)
    for above, below in islice(pairs[leads > _RATIO_GAIN], _RATIO_COLUMNS):
        leaves = training.leaves[positive[above]], training.leaves[positive[below]]
        yield call("quotient", *((leaf,) for leaf in leaves))


def _balances(parts: Parts, components: Floats) -> Iterator[Tree]:
    """Those of each size that follow a principal component, rotated or not."""
    if not parts.names:
        return
    units = normalised(components)
    aims = np.vstack([units, varimax(units, normalised(parts.standard))])
    yield from parts.following(aims)
