"""Proposes tables: a weight for each level, shrunk as far as the evidence suggests."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.tree import (
    Category,
    Column,
    Constant,
    DatePart,
    Tree,
    call,
    columns_of,
    constant,
    lookup,
)
from symbed.glm.likelihood import standardised
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.screening import ApartFrom, Screen
from symbed.methods.prediction.task import Task
from symbed.terms.calendars import calendar_values

# The variances of the levels' weights that are tried.
VARIANCES = 10.0 ** np.arange(-4, 1.1, 0.25)


class Fitting(NamedTuple):
    tree: Tree
    # The Occam factor of a normal prior on the weights, which is the table's price.
    occam: float
    ridge: float


def tables(task: Task, screen: Screen, apart_from: ApartFrom) -> Iterator[Piece]:
    """Of categories, and of numbers that look like hours, days or months."""
    pieces = screen.state.pieces
    for column in task.training.columns:
        levels: list[Tree] = [(Category(column.name, level),) for level in column.indicators]
        if column.name in task.places and task.lows[column.name] >= 0:
            values = calendar_values(task.rows.read((Column(column.name),)))
            levels = [call("eq", (Column(column.name),), constant(value)) for value in values]
        if len(levels) > 2:
            own = [at for at, p in enumerate(pieces) if p.columns == {column.name}]
            rest = apart_from([at for at in own if pieces[at].kind != "required"])
            if table := table_of(task, levels, rest, screen.variance):
                kind = "table" if column.levels else "calendar"
                yield task.piece(table.tree, kind, table.occam, table.ridge)


def table_of(
    task: Task, levels: list[Tree], screen: Screen, noise: float, factor: Tree = ()
) -> Fitting | None:
    """`screen` is of a model without this table, and `noise` the variance with it.

    With a `factor`, the weights are its slopes.
    """
    values, size = np.array(list(map(task.rows.read, levels))), 1.0
    if factor:
        size = float(np.abs(task.rows.read(factor)).mean())
        values = values * (task.rows.read(factor) / size)
    found = []
    for output in range(len(screen.falls)):
        falls, hessian = screen.quadratic(values, output)
        sizes, vectors = np.linalg.eigh(hessian)
        sizes, along, ridges = np.maximum(sizes, 0), falls @ vectors, noise / VARIANCES[:, None]
        occam = np.log1p(sizes / ridges).sum(axis=1) / 2
        evidence = (along**2 / (sizes + ridges)).sum(axis=1) / (2 * noise) - occam
        best = int(evidence.argmax())
        weights = vectors @ (along / (sizes + ridges[best]))
        found.append((evidence[best], weights, float(ridges[best, 0]), float(occam[best])))
    gain, weights, ridge, price = max(found, key=lambda own: own[0])
    if gain <= 0:
        return None
    spread = standardised((weights @ values)[None], task.rows.weights)[2][0]
    key = part if isinstance(part := levels[0][0], DatePart) else columns_of(levels[0])[0]
    tree = lookup(key, dict(zip(map(_level, levels), weights / size, strict=True)))
    tree = call("mul", tree, factor) if factor else tree
    return Fitting(tree, price, ridge * (weights @ weights) / spread**2)


def _level(condition: Tree) -> Any:
    return next(
        n.level if isinstance(n, Category) else n.value
        for n in condition
        if isinstance(n, Category | Constant)
    )
