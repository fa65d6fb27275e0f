"""The user's knowledge in the search: terms to start from, terms to keep, and directions."""

import math
from collections.abc import Callable, Iterable

from symbed.constraints.monotone import is_monotone
from symbed.errors import SymbedError, listing
from symbed.formula.printer import to_text
from symbed.formula.tree import (
    Column,
    DatePart,
    HolidayLookup,
    Missing,
    Tree,
    columns_of,
    expand_tables,
)
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Fit, Term
from symbed.model.model import Model


def starting_terms(problem: Problem) -> list[Term]:
    """The terms of `init`, without those that are required or could never obey `monotone`."""
    request = problem.request
    for tree in request.require:
        if math.isnan(problem.sign_needed(tree)):
            raise SymbedError(
                f"The required term {to_text(tree)} conflicts with monotone: with no weight does "
                f"it always move the right way with {_monotone_columns(problem, [tree])}."
            )
    return [
        Term(tree, _subject_of(problem, tree) or tree, is_given=True)
        for tree in dict.fromkeys(request.init)
        if tree not in request.require and not math.isnan(problem.sign_needed(tree))
    ]


def _subject_of(problem: Problem, tree: Tree) -> object:
    """A term of one column is that column's main effect, and gives way to a better one."""
    names = columns_of(tree)
    if len(names) != 1 or isinstance(tree[0], Missing):
        return None
    if isinstance(tree[0], HolidayLookup):
        return (DatePart(names[0], "day"),)
    for node in expand_tables(tree):
        if isinstance(node, DatePart):
            part = {"month": "yearday", "year": "days"}.get(node.part, node.part)
            return (DatePart(names[0], part),)
    return problem.subject_of((Column(names[0]),))


def _monotone_columns(problem: Problem, trees: Iterable[Tree]) -> str:
    names = columns_of(sum(trees, ()))
    return listing([name for name in names if name in problem.request.monotone])


def monotone_model(search: Stepwise, finish: Callable[[Fit], Model], fit: Fit) -> Model | None:
    """The finished model, proved monotone. A weak term goes if shrinking or rounding turns it."""
    problem = search.problem
    while not is_monotone(model := finish(fit), problem.request.monotone):
        bound = [index for index in fit.optional if problem.sign_needed(fit.terms[index].tree)]
        if not bound:
            return None
        fit = search.refit(fit, [min(bound, key=fit.wald_gains.__getitem__)])
    return model


def conflict(problem: Problem) -> SymbedError:
    trees = [tree for tree in problem.request.require if problem.sign_needed(tree)]
    return SymbedError(
        f"require conflicts with monotone: in this table, {' and '.join(map(to_text, trees))} "
        f"would move the prediction the wrong way with {_monotone_columns(problem, trees)}."
    )
