"""The table for a paper, for `ratios.html`: odds, rate or hazard ratios, or else coefficients."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from symbed.assessment.assess import Assessment
from symbed.explain.labels import label_of
from symbed.explain.summary import aliases_of
from symbed.formula.number_words import amount_text
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Category, Tree
from symbed.model.heads import Hazards
from symbed.model.model import Fitted
from symbed.model.trust import Coefficient
from symbed.outcomes import outcome_of
from symbed.page.values import short


class Row(NamedTuple):
    term: str
    estimate: str
    interval: str
    is_selected: bool = False
    is_penalised: bool = False


def ratios_view(fitted: Fitted) -> list[Row]:
    # A law's terms are only the parts into which it was cut.
    return [] if fitted.model.is_one_equation else list(_rows(fitted))


def _rows(fitted: Fitted) -> Iterator[Row]:
    """The levels of a category follow their reference level."""
    aliases, names = aliases_of(fitted), list(fitted.by_name)
    is_ratio = bool(outcome_of(fitted.model).ratio_name)
    terms = [(parse_tree(c.term, names), c) for c in fitted.model.coefficients]
    for (target, column), run in groupby(terms, lambda t: (t[1].target, _category_of(t[0]))):
        prefix, members = f"{short(target)}: " if target else "", dict(run)
        levels = fitted.by_name[column].indicators if column else ()
        unlisted = [level for level in levels if (Category(column, level),) not in members]
        if unlisted:
            label = label_of((Category(column, unlisted[0]),), aliases)
            label = label if len(unlisted) == 1 else f"{column} is any other level"
            yield Row(prefix + label, "1" if is_ratio else "0", "reference")
        for tree, coefficient in members.items():
            estimate, low, high = _texts(coefficient, is_ratio)
            marks = coefficient.is_selected, coefficient.is_penalised
            yield Row(prefix + label_of(tree, aliases), estimate, f"{low} to {high}", *marks)


def _category_of(term: Tree) -> str:
    return term[0].column if len(term) == 1 and isinstance(term[0], Category) else ""


def _texts(coefficient: Coefficient, is_ratio: bool) -> list[str]:
    """The estimate, and the ends of its interval."""
    values = coefficient.value + coefficient.reach * np.array([0, -1, 1])
    if not is_ratio:
        return list(map(amount_text, values))
    decimals = int(np.clip(1 - np.floor(np.log10(coefficient.reach + 1e-12)), 2, 9))
    return [
        f"{np.exp(log):.{decimals}f}" if abs(log) < 3 else amount_text(np.exp(min(log, 700)))
        for log in values
    ]


def events_in_words(assessment: Assessment) -> str:
    """What the table rests on."""
    rubric, head = assessment._problem.rubric, assessment.estimator._fitted.model.head
    if not (rubric and head):
        return ""
    rows = f"The report's {len(rubric.target):,} rows have"
    if isinstance(head, Hazards):
        return f"{rows} {int(rubric.series[1].sum()):,} events."
    if len(head.classes) == 2:
        return f"{rows} {(rubric.target == head.classes[1]).sum():,} of {short(head.classes[1])}."
    return ""
