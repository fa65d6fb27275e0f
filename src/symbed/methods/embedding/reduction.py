"""A reduction to any number of features, which rebuild the table by linear regression."""

from collections.abc import Sequence

import numpy as np

from symbed.constraints.request import Request
from symbed.errors import SymbedError, count_text
from symbed.maps.decoding import linear_decoder
from symbed.methods.embedding.settings import WIDTHS
from symbed.methods.embedding.sparse_components import (
    Component,
    descend,
    relative_weights,
    varimax_start,
)
from symbed.methods.embedding.variables import Groups, Variables
from symbed.methods.embedding.writing import model_of
from symbed.model.model import Model
from symbed.runtime.run import Run
from symbed.tables.training import Training

# As in PCA, a feature's variance is the variance that it rebuilds, so that distances between rows
# are kept. But no standard deviation is under this share of the largest, where it would be lost.
_LEAST_SPREAD = 0.05


class Reduction:
    """`request.max_features` is the most features."""

    def __init__(self, training: Training, request: Request, groups: Groups, run: Run) -> None:
        self._training, self._request, self._run = training, request, run
        self.variables = Variables(training, request, groups)

    def components(
        self, count: int, max_nodes: int, start: Sequence[Component] | None = None
    ) -> list[Component]:
        """There are fewer than `count` only if the table has too few independent columns."""
        variables = self.variables
        moments, limits = variables.moments, variables.limits(max_nodes)
        # Shrinkage hides the rank, which is no more than the number of principal components.
        count = min(count, len(moments.variances)) if limits.may_stand.any() else 0
        # A required term is a feature by itself, unless there are more of them than features.
        shares = [variables.required[first::count] for first in range(count)]
        fixed = [Component(members, np.ones(len(members))) for members in shares if len(members)]
        if start is None:
            start = [*map(Component.single, variables.init), *varimax_start(moments, count, limits)]
        else:
            start = start[len(fixed) :]
        n_free = count - len(fixed)
        slots: list[Component | None] = [*filter(limits.allow, start), *[None] * n_free]
        return [*fixed, *descend(moments, slots[:n_free], fixed, limits, lambda: self._run.stopped)]

    def exactly(self, count: int) -> list[Component]:
        components = self.components(count, self._request.max_nodes)
        if len(components) < count:
            n_rows, n_inputs = self._training.values.shape
            raise SymbedError(
                f"{count} dimensions were asked for, but the table has only {len(components)} that "
                f"vary independently (n_features = {n_inputs}, n_samples = {n_rows}). "
                "Ask for fewer."
            )
        return components

    def enough_for(self, share: float) -> list[Component]:
        """About the fewest components that rebuild this share of the variance."""
        variables, moments = self.variables, self.variables.moments
        most, max_nodes = self._request.max_features, self._request.max_nodes
        # No fewer can do than principal components need.
        n_pca = 1 + int(moments.variances.cumsum().searchsorted(share * moments.total_variance))
        count = min(most, max(n_pca, len(variables.required), len(variables.init)))
        components = self.components(count, max_nodes)
        while (score := self._model(components, max_nodes).score or 0) < share:
            if len(components) < count or count == most:
                raise SymbedError(
                    f"{count_text(len(components), 'feature')} rebuild {score:.1%} of the "
                    f"variance, and there can be no more. Ask for less than {share:g}."
                )
            # Each further one adds about as much as the next principal component, at most.
            next_share = moments.variances[count - 1] / moments.total_variance
            count = min(most, count + int(np.clip((share - score) / next_share, 1, count)))
            components = self.components(count, max_nodes, components)
        return components

    def front(self, components: list[Component], with_narrower: bool) -> list[Model]:
        """The Pareto front: the best models with shorter formulas, and then these components'."""
        count, max_nodes = len(components), self._request.max_nodes
        models = [self._model(components, max_nodes)]
        if models[0].widest > max_nodes:
            raise no_room_error(count, max_nodes)
        for limit in WIDTHS if with_narrower else ():
            if limit < models[0].widest:
                components = self.components(count, limit, components)
                if len(components) < count:
                    break
                narrower = self._model(components, limit)
                if narrower.widest > limit:
                    break
                models.insert(0, narrower)
        return models

    def _model(self, components: Sequence[Component], max_nodes: int) -> Model:
        spreads = np.sqrt(relative_weights(self.variables.moments, components))
        spreads = np.maximum(spreads, _LEAST_SPREAD * spreads.max())
        trees = [
            self.variables.formula(component, spread, max_nodes)
            for component, spread in zip(components, spreads, strict=True)
        ]
        inputs = self._training.distance_values
        return model_of(
            trees, self._training, slice(None), lambda features: linear_decoder(features, inputs)
        )


def no_room_error(n_features: int, max_nodes: int) -> SymbedError:
    return SymbedError(
        f"The required terms, with their weights, do not fit in "
        f"{count_text(n_features, 'formula')} of {max_nodes} nodes. "
        "Raise max_nodes, or require less."
    )
