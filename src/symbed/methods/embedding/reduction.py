"""A reduction to any number of features, which rebuild the table by linear regression."""

from collections.abc import Sequence

import numpy as np

from symbed.constraints.floors import floors_of, raised_floors
from symbed.constraints.request import Request
from symbed.errors import SymbedError, counted
from symbed.formula.tree import Tree
from symbed.maps.decoding import by_added_variance, linear_decoder
from symbed.methods.embedding import settings
from symbed.methods.embedding.sparse_components import (
    Component,
    descend,
    relative_weights,
    rotated_means,
)
from symbed.methods.embedding.variables import Variables
from symbed.model.model import Model
from symbed.runtime.run import Run
from symbed.tables.training import Training

# As in PCA, a feature's variance is the variance that it rebuilds, so that distances between rows
# are kept. But no standard deviation is under this share of the largest.
_LEAST_SPREAD = 0.05


class Reduction:
    """`request.max_features` is the most features. `means` are those of the user's groups."""

    def __init__(
        self,
        training: Training,
        request: Request,
        means: Sequence[Tree],
        finds_means: bool,
        run: Run,
    ) -> None:
        self._training, self._request, self._run = training, request, run
        given = [*request.require, *request.init, *means]
        self.variables = Variables(training, request, request.max_features, given, finds_means)
        self._required = self.variables.n_members + np.arange(len(request.require))
        self._init = self.variables.n_members + len(request.require) + np.arange(len(request.init))

    def _fixed(self, count: int) -> list[Component]:
        """A required term is a feature by itself, unless there are more of them than features."""
        shared = (self._required[first::count] for first in range(min(count, len(self._required))))
        return [Component(members, np.ones(len(members))) for members in shared]

    def components(
        self, count: int, max_nodes: int, start: Sequence[Component] | None = None
    ) -> list[Component]:
        """Fewer than `count` only if the table has too few independent columns."""
        moments, limits = self.variables.moments, self.variables.limits(max_nodes)
        # Shrinkage hides the rank, which is no more than the number of principal components.
        count = min(count, len(moments.variances)) if limits.may_stand.any() else 0
        fixed = self._fixed(count)
        if start is None:
            start = [
                *map(Component.of, self._init.tolist()),
                *rotated_means(moments, count, limits),
            ]
        else:
            start = start[len(fixed) :]
        kept = [component for component in start if limits.allow(component)]
        places = [*kept, *[None] * count][: count - len(fixed)]
        return [*fixed, *descend(moments, places, fixed, limits, lambda: self._run.stopped)]

    def exactly(self, count: int) -> list[Component]:
        components = self.components(count, self._request.max_nodes)
        if len(components) < count:
            raise SymbedError(
                f"{count} dimensions were asked for, but the table has only {len(components)} that "
                f"vary independently (n_features = {self._training.values.shape[1]}, n_samples = "
                f"{len(self._training.values)}). Ask for fewer."
            )
        return components

    def model(self, components: Sequence[Component], max_nodes: int) -> Model:
        training = self._training
        spreads = np.sqrt(relative_weights(self.variables.moments, components))
        spreads = np.maximum(spreads, _LEAST_SPREAD * spreads.max())
        pairs = zip(components, spreads, strict=True)
        trees = [self.variables.formula(*pair, max_nodes) for pair in pairs]
        features = np.column_stack(list(map(self.variables.read, trees)))
        order, shares = by_added_variance(features, training.compared)
        decoder, score = linear_decoder(features[:, order], training.compared)
        lows = {c.name: c.floor or c.low for c in training.columns if c.kind == "number"}
        return Model.of(
            [trees[index] for index in order],
            kind="map",
            decoder=decoder,
            score=score,
            floors=raised_floors(trees, floors_of(trees, lows), lows),
            variance_shares=shares,
        )

    def enough_for(self, share: float) -> list[Component]:
        """About the fewest components that rebuild this share of the variance."""
        moments, most = self.variables.moments, self._request.max_features
        max_nodes = self._request.max_nodes
        # No fewer can do than principal components need.
        count = int(np.searchsorted(np.cumsum(moments.variances), share * moments.total_variance))
        count = min(most, max(count + 1, len(self._required), len(self._init)))
        components = self.components(count, max_nodes)
        while (score := self.model(components, max_nodes).score or 0) < share:
            if len(components) < count or count == most:
                raise SymbedError(
                    f"{counted(len(components), 'feature')} rebuild {score:.1%} of the "
                    f"variance, and there can be no more. Ask for less than {share:g}."
                )
            # Each further one adds about as much as the next principal component, at most.
            next_share = moments.variances[count - 1] / moments.total_variance
            count = min(most, count + int(np.clip((share - score) / next_share, 1, count)))
            components = self.components(count, max_nodes, components)
        return components

    def front(self, components: list[Component], with_narrower: bool) -> list[Model]:
        """The model of these components, after the best ones with shorter formulas."""
        count, max_nodes = len(components), self._request.max_nodes
        models = [self.model(components, max_nodes)]
        if models[0].widest > max_nodes:
            raise SymbedError(
                f"The required terms, with their weights, do not fit in "
                f"{counted(count, 'formula')} of {max_nodes} nodes. "
                "Raise max_nodes, or require less."
            )
        for limit in settings.WIDTHS if with_narrower else ():
            if limit < models[0].widest:
                components = self.components(count, limit, components)
                if (
                    len(components) < count
                    or (model := self.model(components, limit)).widest > limit
                ):
                    break
                models.insert(0, model)
        return models
