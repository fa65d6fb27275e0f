"""Gives each of a predictor's models its prediction intervals and its table of coefficients."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from symbed.formula.tree import Tree
from symbed.model.intervals import has_intervals
from symbed.model.model import Model
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.trust.coefficients import coefficients_of
from symbed.trust.promises import promises_of
from symbed.trust.spreads import spreads_of

# The rows that the chosen model's figures rest on. The smaller models are many, and get fewer.
_MOST_ROWS, _FRONT_ROWS = 50_000, 1500


def with_uncertainty(
    models: Sequence[Model],
    training: Training,
    target: Target,
    prespecified: Collection[Tree] | None,
    is_trial: bool,
) -> list[Model]:
    """The first model is the chosen one, which also gets its training scores.

    `prespecified` are the required terms, or None if all were typed. A trial needs only the chosen
    model's intervals.
    """
    order, n_rows = target.row_order(np.random.default_rng(0)), len(target.values)
    samples = [np.sort(order[:count]) for count in (_MOST_ROWS, _FRONT_ROWS)]
    large, small = [(training.reader(rows), target.subset(rows)) for rows in samples]
    n_candidates = 0 if prespecified is None else len(training.leaves) + training.n_screened

    @np.errstate(all="ignore")
    def measure(model: Model, is_chosen: bool) -> Model:
        read, sample = large if is_chosen else small
        features = np.column_stack(list(map(read, model.features)))
        if has_intervals(model):
            spreads = spreads_of(model, features, sample, n_rows, n_candidates)
            model = replace(model, spreads=spreads)
        if is_trial:
            return model
        assert model.glm
        coefficients = coefficients_of(model, read, sample, training.columns, prespecified)
        promises = promises_of(model.glm, features, sample) if is_chosen else ()
        return replace(model, coefficients=coefficients, promises=promises)

    chosen, *others = models
    return [
        measure(chosen, True),
        *(other if is_trial else measure(other, False) for other in others),
    ]
