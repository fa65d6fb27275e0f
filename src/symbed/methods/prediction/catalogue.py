"""The pieces that can be listed: each column's shapes, levels, and windows of sequences."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from symbed.constraints.floors import floors_of, span_above
from symbed.formula.algebra import Summand
from symbed.formula.directions import course_of
from symbed.formula.simplifier import simplify
from symbed.formula.tree import (
    Category,
    Column,
    Missing,
    Tree,
    call,
    constant,
    substitute,
    with_unknowns,
)
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.pool import Pool, joined
from symbed.methods.prediction.spectra import window_pool
from symbed.methods.prediction.task import Task
from symbed.terms.patterns import ARGUMENT, ON_REQUEST, guesses_for, parse_patterns
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import found_scales
from symbed.terms.shapes import Shape, bends, beside_codes, curves, slopes_between

# A level, or an empty cell, needs this many rows to be judged.
_FEWEST = 3
# A pattern must have a value for inputs up to this size.
_FAR = 1e30


def pool_of(task: Task, pieces: Iterable[Piece]) -> Pool:
    allowed = [piece for piece in pieces if task.request.allows(piece.tree)]
    allowed = [piece for piece in allowed if not math.isnan(task.sign_needed(piece.tree))]
    return Pool.of(
        allowed, (task.rows.read(piece.tree) for piece in allowed), task.rows.weights, task.unit
    )


def atoms(task: Task) -> Pool:
    """Columns as they are, levels, empty cells and windows."""
    lines = [task.piece((Column(name),), "line") for name in task.names if name not in task.codes]
    return joined([pool_of(task, [*lines, *indicators(task)]), window_pool(task)])


def indicators(task: Task) -> Iterator[Piece]:
    """Levels, special codes and empty cells."""
    for name, codes in task.codes.items():
        trees = (call("eq", (Column(name),), constant(code)) for code in codes)
        yield from (task.piece(t, "code") for t in trees if task.rows.read(t).sum() >= _FEWEST)
    for column in task.training.columns:
        levels: list[Tree] = [(Category(column.name, level),) for level in column.indicators]
        counts = {level: task.rows.read(level).sum() for level in levels}
        if len(levels) == 2 and not column.n_missing:
            levels = [min(levels, key=counts.__getitem__)]
        extra = math.log(len(levels) or 1)
        yield from (task.piece(own, "level", extra) for own in levels if counts[own] >= _FEWEST)
        if column.is_usable and column.n_missing >= _FEWEST and len(column.levels) != 1:
            yield task.piece((Missing(column.name),), "missing")


def scales(task: Task) -> Pool:
    """Signed means of columns that rise and fall together, whatever the target does."""
    standard, pieces = task.members.standard, []
    if settings.WIDE < len(standard) <= settings.MOST_SCALED and not task.sequences:
        scores = principal_scores(standard[:, :1000].T, settings.FACTORS[-1]).T
        for scale in found_scales(standard[:, :1000], scores, settings.FACTORS):
            price = settings.SCALE_MEMBER_PRICE * len(scale.places)
            pieces += [task.piece(task.members.mean(*scale), "scale", price)] * (
                len(scale.places) > 2
            )
    return pool_of(task, pieces)


def shapes(task: Task, names: Iterable[str], n_knots: int, known: set[Tree]) -> Pool:
    """Those that are not yet `known`. A finer knot is a larger choice, and so costs more."""
    pieces, extra = [], math.log(n_knots / settings.KNOTS) / 2
    for name in names:
        column, span = (Column(name),), task.spans[name]
        values = task.regular(name)
        own = [*curves(column, span.low, span.high), *bends(column, values, n_knots)]
        if n_knots > settings.KNOTS:
            own += slopes_between(column, values, settings.KNOTS)
        if name in task.codes:
            own = list(beside_codes(column, own, values, task.codes[name]))
        own += _patterned(task, column, n_knots)
        pieces += [task.piece(tree, kind, extra) for kind, tree in own if tree not in known]
    known.update(piece.tree for piece in pieces)
    return pool_of(task, pieces)


def _patterned(task: Task, column: Tree, n_knots: int) -> Iterator[Shape]:
    """The user's patterns, and the operators that are used only on request."""
    request, values = task.request, task.rows.read(column)
    named = [text for name, text in ON_REQUEST.items() if name in request.operators]
    for pattern in [*request.patterns, *parse_patterns(named if request.names_operators else ())]:
        for guess in guesses_for(pattern, values, n_knots > settings.KNOTS):
            constants = iter(guess)
            tree = with_unknowns(pattern, lambda _: next(constants))  # noqa: B023
            tree = simplify(substitute(tree, {ARGUMENT: column}), in_decimal=True)
            # It must have a value between the rows too, and beyond them.
            floors = floors_of([tree], task.lows)
            span = course_of(tree, partial(span_above, floors, top=_FAR)).span
            if not span.may_be_nan or tree[-1:] in (call("sigmoid"), call("expcap")):
                yield Shape("pattern", tree)


def groups(task: Task) -> Pool:
    """The dimensionless groups of positive columns, and their logarithms."""
    pieces = []
    for powers in task.request.units.groups([name for name in task.names if task.lows[name] > 0]):
        above, below = (
            tuple(
                call("pow", (Column(name),), constant(abs(power)))
                if abs(power) > 1
                else (Column(name),)
                for name, power in powers.items()
                if side * power > 0
            )
            for side in (1, -1)
        )
        tree = Summand(1.0, above, below).tree
        pieces += [task.piece(own, "group") for own in (tree, call("log", tree)) if len(powers) > 1]
    return pool_of(task, pieces)


def worth_shaping(task: Task, falls: np.ndarray) -> list[str]:
    """All columns or, of too many, those along which the errors most clearly slope or curve."""
    most = max(10, settings.CATALOGUE_CELLS // (4 * settings.KNOTS * len(task.values)))
    if len(task.names) > settings.VERY_WIDE:
        most = min(most, settings.MOST_SHAPED)
    in_sequence = task.in_sequence
    squares = task.ranks**2 - 1 / len(task.values)
    squares /= np.linalg.norm(squares, axis=1, keepdims=True) + 1e-9
    ties = ((task.ranks @ falls.T) ** 2 + (squares @ falls.T) ** 2).sum(axis=1)
    ranked = np.argsort(-ties, kind="stable")
    # The columns of a sequence mostly repeat each other.
    kept = [*ranked[~in_sequence[ranked]][:most], *ranked[in_sequence[ranked]][:10]]
    return [task.names[at] for at in sorted(kept)]
