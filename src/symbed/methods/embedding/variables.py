"""What a reduction's features are made of, and how one is written as a formula."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, permutations
from typing import Any

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import shortest_rounding, to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import (
    Category,
    Column,
    Tree,
    call,
    columns_of,
    count_nodes,
    list_statistic,
)
from symbed.maps.components import loadings_of, unit_length
from symbed.maps.windows import means_and_slopes
from symbed.methods.embedding.settings import OVERHEAD
from symbed.methods.embedding.sparse_components import Component, Limits, Moments
from symbed.tables.ordering import sequences
from symbed.tables.training import Training
from symbed.terms.balances import Parts
from symbed.terms.members import Members, member_form
from symbed.terms.origin import shift_origin
from symbed.terms.rotation import varimax

# The factor model has this many more components than there are features. With 20, features
# rebuild 0.005 less of a wide table, and 200 gain nothing.
_SPARE_COMPONENTS = 60
# These bound the time: the rows from which candidates are proposed, before all rows judge them;
# the windows of a spectrum; and the columns that are tried in ratios.
_PROPOSING_ROWS, _WINDOWS, _RATIO_COLUMNS = 2000, 400, 20
# A ratio is harder to read than a column, so it must rebuild this many times as much as either.
_RATIO_GAIN = 1.5
# A very skewed column counts as its logarithm by this share, and otherwise as it is. Logarithms
# tell kinds of row apart better, but a linear decoder cannot undo them.
_LOG_SHARE = 0.3
# Centring costs nodes, so it is done only if 0 is this many standard deviations from the mean.
_FAR = 3.0

# The estimator's `groups`: whether the search finds means itself, or the columns of the user's.
Groups = str | bool | Mapping[str, Any] | None


def finds_means(groups: Groups) -> bool:
    return groups in ("auto", True)


def group_means(
    training: Training, groups: Groups, request: Request, rows: Ints | slice
) -> list[Tree]:
    """The signed mean of each of the user's groups, without its constant columns."""
    means = []
    for title, entries in groups.items() if isinstance(groups, Mapping) else ():
        signs = training.group(title, entries)
        members = members_of(training, list(signs), request, rows)
        if varying := np.flatnonzero(members.standard.any(axis=1)).tolist():
            means.append(members.mean(varying, [signs[members.names[index]] for index in varying]))
    return means


def members_of(
    training: Training, names: Sequence[str], request: Request, rows: Ints | slice
) -> Members:
    """These numeric columns as members of means, with the skewed ones logged if that is allowed."""
    read, n_rows = training.reader(rows), len(training.values[rows, :0])
    values = np.reshape([read((Column(name),)) for name in names], (-1, n_rows))
    lows = np.array([training.by_name[name].floor or training.by_name[name].low for name in names])
    return Members(names, values, lows, "log" in request.operators)


class Variables:
    """The variables' formulas, and a factor model of their correlations.

    The first may be members of a mean: columns, their logarithms, and levels. The others stand
    alone: the user's terms, ratios, balances and windows.
    """

    def __init__(self, training: Training, request: Request, groups: Groups) -> None:
        self._read, self._finds_means = training.reader(), finds_means(groups)
        means = group_means(training, groups, request, slice(None))
        varies = np.ptp(training.values, axis=0) > 0
        numeric = np.flatnonzero(varies & (training.positions >= 0))
        levels = np.flatnonzero(varies & [isinstance(leaf, Category) for leaf in training.leaves])
        columns = [training.columns[position] for position in training.positions[numeric]]
        names, lows = [c.name for c in columns], np.array([c.low for c in columns])
        values = training.values.T[numeric]
        self._raw = Members(names, values, lows, takes_logs=False)
        logged = Members(names, values, lows, "log" in request.operators)
        skewed = np.flatnonzero(logged.is_logged)
        self._trees: list[Tree] = [
            *map(self._raw.base, range(len(names))),
            *map(logged.base, skewed.tolist()),
            *((training.leaves[level],) for level in levels),
        ]
        self._n_members = len(self._trees)
        member_columns = [columns_of(tree)[0] for tree in self._trees]
        self._member_columns = np.unique(member_columns, return_inverse=True)[1]
        self.required = self._n_members + np.arange(len(request.require))
        first_init = self._n_members + len(request.require)
        self.init = range(first_init, first_init + len(request.init))

        # The table to rebuild holds the members and any parts of a composition.
        parts = Parts(training)
        blocks = self._raw.standard, logged.standard[skewed], training.values.T[levels]
        table = unit_length(np.vstack([*blocks, parts.standard]))
        shares = np.ones(len(table))
        shares[skewed], shares[len(names) : len(names) + len(skewed)] = 1 - _LOG_SHARE, _LOG_SHARE
        weighted = table * np.sqrt(shares)[:, None]
        variances, scores = _components(weighted, request.max_features + _SPARE_COMPONENTS)

        # The variables that stand alone are known only by their loadings on its components.
        rows = np.linspace(0, len(scores) - 1, min(len(scores), _PROPOSING_ROWS)).astype(int)
        stretches = sequences(training, training.values[rows])
        outside_spectra = np.setdiff1d(numeric, list(chain.from_iterable(stretches)))
        components = (scores[rows] * np.sqrt(variances)).T
        ratios = _ratios(training, outside_spectra, rows, components)
        balances = _balances(Parts(training, rows), components[: request.max_features])
        self._trees += [*request.require, *request.init, *means]
        self._trees += filter(request.allows, chain(ratios, balances))
        loadings = [table[: self._n_members] @ scores]
        for tree in self._trees[self._n_members :]:
            loadings.append(_safe_unit_length(training.reader()(tree)[None]) @ scores)
        if self._finds_means:
            for trees, block in means_and_slopes(training, stretches, training.values, _WINDOWS):
                self._trees += trees
                loadings.append(_safe_unit_length(block) @ scores)

        self._nodes = np.array(list(map(count_nodes, self._trees)))
        total, shrinkage = float((weighted**2).sum()), _unspanned_share(weighted)
        self.moments = Moments.of(np.vstack(loadings), variances, total, shrinkage)

    def limits(self, max_nodes: int) -> Limits:
        """Without means, members are terms of a weighted sum, and so there is room for few."""
        if self._finds_means and max_nodes > 1:
            most_members = self._n_members
        else:
            widest = self._nodes[: self._n_members].max(initial=1)
            most_members = max(1, (max_nodes + 1) // (widest + OVERHEAD))
        may_stand = self._nodes <= max_nodes
        may_join = may_stand & (np.arange(len(self._trees)) < self._n_members)
        return Limits(may_stand, may_join, self._member_columns, most_members)

    def formula(self, component: Component, spread: float, max_nodes: int) -> Tree:
        """The component, with a standard deviation of `spread` if there is room for a weight."""
        members, read = component.members, self._read
        # Most members point upwards, or in a tie the first does.
        signs = component.signs * np.sign(component.signs.sum() + component.signs[0] / 2)
        if self._finds_means and len(members) > 1 and members.max() < self._n_members:
            terms, signs = [self._mean(members, signs)], np.ones(1)
        else:
            terms = [self._trees[member] for member in members]
        weights = signs / [standard_deviation(read(term)) for term in terms]
        weights = weights * spread / (weights @ [read(term) for term in terms]).std()
        scaled = total_of(
            Summand(float(to_digits(weight, 2)), (term,))
            for weight, term in zip(weights, terms, strict=True)
        )
        centre = float(read(scaled).mean())
        origin = shortest_rounding(centre, 0.1 * spread, 0) if abs(centre) > _FAR * spread else 0
        for tree in (shift_origin(scaled, origin), scaled):
            if count_nodes(tree) <= max_nodes:
                return tree
        return terms[0] if len(terms) == 1 else scaled

    def _mean(self, members: Ints, signs: Floats) -> Tree:
        if members.max() < len(self._raw.names):
            return self._raw.mean(members.tolist(), signs.tolist())
        forms = []
        for member, sign in zip(members, signs, strict=True):
            values = self._read(self._trees[member])
            forms.append(
                member_form(self._trees[member], values.mean(), standard_deviation(values), sign)
            )
        return list_statistic("mean", forms)


def _safe_unit_length(columns: Floats) -> Floats:
    """Squares of very large or small values would leave the range of a double."""
    return unit_length(columns / (np.abs(columns).max(axis=1, keepdims=True) + 1e-300))


def _components(columns: Floats, count: int) -> tuple[Floats, Floats]:
    """The variances of the leading principal components, and their scores with a length of 1."""
    loadings = loadings_of(columns, min(count, *columns.shape))
    variances = (loadings**2).sum(axis=0)
    varies = variances > 1e-13 * variances[0]
    # Rounding leaves the smallest components of a spectrum not quite orthogonal.
    return variances[varies], np.linalg.qr(columns.T @ loadings[:, varies])[0]


def _unspanned_share(columns: Floats) -> float:
    """The share of a new row's variance that lies outside the span of the training rows.

    It is estimated by leaving each row out. With more rows than columns it is 0.
    """
    if len(columns) < columns.shape[1]:
        return 0.0
    gram = columns.T @ columns
    precisions = np.linalg.pinv(gram, rtol=1e-12, hermitian=True).diagonal()
    return float(min(0.9, (1 / np.maximum(precisions, 1e-300)).sum() / gram.trace()))


def _ratios(training: Training, inputs: Ints, rows: Ints, components: Floats) -> Iterator[Tree]:
    """Ratios of positive columns that rebuild clearly more of the table than either column."""

    def variance_rebuilt(columns: Floats) -> Floats:
        return ((_safe_unit_length(columns) @ components.T) ** 2).sum(axis=1)

    positive = [index for index in inputs if training.columns[training.positions[index]].low > 0]
    values = training.values[np.ix_(rows, positive)].T
    by_column = variance_rebuilt(values)
    best = np.argsort(-by_column, kind="stable")[:_RATIO_COLUMNS]
    pairs = np.array(list(permutations(best, 2)), int).reshape(-1, 2)
    with np.errstate(all="ignore"):
        by_ratio = variance_rebuilt(values[pairs[:, 0]] / values[pairs[:, 1]])
        is_better = by_ratio / by_column[pairs].max(axis=1) > _RATIO_GAIN
    for pair in islice(pairs[is_better], _RATIO_COLUMNS):
        yield call("quotient", *((training.leaves[positive[index]],) for index in pair))


def _balances(parts: Parts, components: Floats) -> Iterator[Tree]:
    """A composition's balances that follow a principal component, rotated or not."""
    if parts.names:
        unrotated = unit_length(components)
        rotated = varimax(unrotated, unit_length(parts.standard))
        yield from parts.balances_for(np.vstack([unrotated, rotated]))
