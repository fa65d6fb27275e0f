"""Gives each of a predictor's models its intervals and its table, and the chosen one promises."""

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

# The rows that the chosen model's figures rest on, and each smaller one's.
_MOST_ROWS, _FRONT_ROWS = 50_000, 1500


def assured(
    models: Sequence[Model],
    training: Training,
    target: Target,
    fixed: Collection[Tree] | None,
    is_brief: bool = False,
) -> list[Model]:
    """The chosen model is first. `fixed` are the required terms, or None if all were typed.

    A brief result, for a repeated search, has only the chosen model's intervals.
    """
    order, n_rows = target.shuffled(np.random.default_rng(0)), len(target.values)
    samples = [np.sort(order[:count]) for count in (_MOST_ROWS, _FRONT_ROWS)]
    views = [(training.reader(rows), target.subset(rows)) for rows in samples]
    results = list(models)
    for place, model in enumerate(models[:1] if is_brief else models):
        head = model.head
        assert head
        read, seen = views[place > 0]
        with np.errstate(all="ignore"):
            features = np.column_stack(list(map(read, model.features)))
            if has_intervals(model):
                width = len(training.leaves) + training.n_screened
                spreads = spreads_of(model, features, seen, n_rows, width, fixed is None)
                model = replace(model, spreads=spreads)
            if not is_brief:
                table = coefficients_of(model, read, seen, training.columns, fixed)
                promises = () if place else promises_of(head, features, seen)
                model = replace(model, coefficients=table, promises=promises)
        results[place] = model
    return results
