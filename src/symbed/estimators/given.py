"""The user's own clusters or map, which `FormulaClusters` explains."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, count_text, notes
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.clusters import Faithfulness
from symbed.model.model import Model
from symbed.model.outputs import Label
from symbed.tables.target import MAX_CLASSES, as_classes, per_row
from symbed.tables.training import Training

# One row in so many is held out, which leaves most of them to find the same formulas.
_HELD_OUT = 4
# A score on fewer rows than this would be little but noise.
_FEWEST_HELD_OUT = 5
# A large table's sample has this many rows of each cluster, so that a rare one still gets markers.
_FEWEST_IN_SAMPLE = 8


class Given(NamedTuple):
    # Each row's index in `labels`, or -1 if it has none.
    clusters: Ints | None = None
    labels: tuple[Label, ...] = ()
    # Rows by axes.
    layout: Floats | None = None

    @property
    def is_empty(self) -> bool:
        return self.clusters is None and self.layout is None

    def subset(self, rows: Ints) -> "Given":
        clusters = None if self.clusters is None else self.clusters[rows]
        return Given(clusters, self.labels, None if self.layout is None else self.layout[rows])

    def keeps_every_cluster(self, rows: Ints) -> bool:
        return self.clusters is None or len(set(self.clusters[rows])) == len(self.labels)

    def shuffled_rows(self, n_rows: int, rng: np.random.Generator) -> Ints:
        """The rows that have all that is given. A few of each cluster come first."""
        order, is_complete = rng.permutation(n_rows), np.ones(n_rows, bool)
        if self.layout is not None:
            is_complete &= ~np.isnan(self.layout).any(axis=1)
        if self.clusters is not None:
            is_complete &= self.clusters >= 0
            ranks = pd.Series(order).groupby(self.clusters[order]).cumcount().to_numpy()
            order = order[np.argsort(np.minimum(ranks, _FEWEST_IN_SAMPLE), kind="stable")]
        if not is_complete.all():
            left_out = count_text((~is_complete).sum(), "row")
            notes.info("Left out %s with no cluster or place.", left_out)
        return order[is_complete[order]]


def given_of(clusters: Any, layout: Any, n_rows: int, n_clusters: int | str) -> Given:
    """Check and read what `fit` was given as `clusters` and `layout`. Either may be None."""
    points = None if layout is None else _layout_of(layout, n_rows)
    if clusters is None:
        return Given(layout=points)
    cells = per_row(clusters)
    if isinstance(clusters, str) or np.shape(cells) not in ((n_rows,), (n_rows, 1)):
        raise SymbedError(f"clusters takes one value for each of the {n_rows:,} rows.")
    series = as_classes(pd.Series(np.asarray(cells).ravel()).infer_objects())
    if points is not None:
        series = series.astype(object).mask(np.isnan(points).any(axis=1))
    if len({isinstance(label, str) for label in series.dropna().unique()}) > 1:
        raise SymbedError("The given clusters must be all text or all whole numbers.")
    codes, labels = pd.factorize(series, sort=True)
    if not 1 <= len(labels) <= MAX_CLASSES:
        raise SymbedError(
            f"{count_text(len(labels), 'cluster')} were given; it takes from 1 to {MAX_CLASSES}."
        )
    if n_clusters not in ("auto", len(labels)):
        raise SymbedError(f"{n_clusters} clusters were asked for, but {len(labels)} were given.")
    return Given(codes, tuple(np.array(labels.tolist()).tolist()), points)


def _layout_of(layout: Any, n_rows: int) -> Floats:
    cells = per_row(layout)
    table = Table(np.asarray(cells)[:, None] if np.ndim(cells) == 1 else cells)
    if table.n_rows != n_rows or not 1 <= len(table.names) <= 3:
        raise SymbedError(
            f"A layout has 1 to 3 columns, and one place for each of the {n_rows:,} rows."
        )
    for name in table.names:
        table.refuse_infinity(table.numbers(name), name)
    points = np.column_stack(list(map(table.numbers, table.names)))
    if len(np.unique(points[~np.isnan(points).any(axis=1)][:10_000], axis=0)) < 2:
        raise SymbedError("The layout puts every row in the same place.")
    return points


def faithfulness_of(
    training: Training, given: Given, refit: Callable[[Ints], Model]
) -> Faithfulness | None:
    """The held-out accuracy for the given clusters, and R² for the given layout.

    `refit` repeats the search on some rows. The split is stratified by cluster.
    """
    n_rows = len(training.values)
    strata = np.zeros(n_rows, int) if given.clusters is None else given.clusters
    ranks = pd.Series(strata).groupby(strata).cumcount().to_numpy()
    is_held_out = ranks % _HELD_OUT == _HELD_OUT - 1
    if is_held_out.sum() < _FEWEST_HELD_OUT:
        return None
    model, held_out = refit(np.flatnonzero(~is_held_out)), training.subset(is_held_out)
    accuracy = r2 = None
    if given.clusters is not None and model.choice:
        winners = held_out.values_of(model.choice.trees, model).argmax(axis=1)
        accuracy = float(np.mean(winners == given.clusters[is_held_out]))
    if given.layout is not None:
        actual = given.layout[is_held_out]
        squared_errors = (held_out.values_of(model.features, model) - actual) ** 2
        r2 = float(1 - squared_errors.mean(axis=0).sum() / (actual.var(axis=0).sum() or np.inf))
    return Faithfulness(accuracy, r2, int(is_held_out.sum()))
