"""The user's knowledge in the search: terms to start from, terms to keep, and directions."""

import math
from collections.abc import Callable, Iterable

from symbed.constraints.monotone import is_monotone
from symbed.errors import SymbedError, listing
from symbed.formula.algebra import summands_of
from symbed.formula.printer import to_text
from symbed.formula.tree import AnyLookup, Category, Column, Tree, columns_of
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import Piece, date_owner
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.state import State
from symbed.methods.prediction.task import Task
from symbed.model.model import Model


def given_pieces(task: Task) -> list[Piece]:
    """The starting terms, without those that are required or could never obey `monotone`."""
    for tree in task.request.require:
        if math.isnan(task.sign_needed(tree)):
            raise SymbedError(
                f"The required term {to_text(tree)} conflicts with monotone: with no weight does "
                f"it always move the right way with {_constrained(task, [tree])}."
            )
    trees = (tree for tree in dict.fromkeys(task.request.init) if tree not in task.request.require)
    return [_given(task, tree) for tree in trees if not math.isnan(task.sign_needed(tree))]


def _given(task: Task, tree: Tree) -> Piece:
    """The user's own term costs little, as no search had to find it."""
    names = columns_of(tree)
    is_shape = len(names) == 1 and not task.has_many_scores
    is_whole = (
        any(isinstance(node, Category | AnyLookup) for node in tree) or len(summands_of(tree)) > 1
    )
    if len(names) == 1 and (owner := date_owner(tree)):
        return Piece(tree, "given", owner, settings.BASE_PRICE / 2, 2)
    owner = (Column(names[0]),) if is_shape else tree
    return Piece(tree, "given", owner, settings.BASE_PRICE / 2, 1 + (is_whole or not is_shape))


def _constrained(task: Task, trees: Iterable[Tree]) -> str:
    return listing([name for name in columns_of(sum(trees, ())) if name in task.request.monotone])


def require_obedience(search: Search, state: State) -> None:
    if state.total == math.inf:
        raise _conflict(search.task)


def _conflict(task: Task) -> SymbedError:
    trees = [tree for tree in task.request.require if task.sign_needed(tree)]
    return SymbedError(
        f"require conflicts with monotone: in this table, {' and '.join(map(to_text, trees))} "
        f"would move the prediction the wrong way with {_constrained(task, trees)}."
    )


def obedient(
    search: Search, finish: Callable[[State], Model], best: State, others: Iterable[State]
) -> tuple[Model, list[Model]]:
    """The models of these states, proved monotone as they are written.

    More rows, shrinking and rounding can each turn a weak piece around, which is then dropped.
    """
    task = search.task

    def model_of(state: State) -> Model | None:
        while not is_monotone(model := finish(state), task.request.monotone):
            doubtful = [
                at
                for at, piece in enumerate(state.pieces)
                if piece.kind != "required" and task.sign_needed(piece.tree)
            ]
            if not doubtful:
                return None
            state = search.without(state, [min(doubtful, key=lambda at: state.worth([at]))])
        return model

    if not (chosen := model_of(best)):
        raise _conflict(task)
    return chosen, list(filter(None, map(model_of, others)))
