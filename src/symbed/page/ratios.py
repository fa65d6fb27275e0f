"""The table for a paper, for `ratios.html`: odds, rate or hazard ratios, or else coefficients."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from symbed.explain.labels import label_of
from symbed.explain.summary import aliases_of
from symbed.formula.number_words import amount_text
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Category, Tree
from symbed.model.model import Fitted
from symbed.model.trust import Coefficient
from symbed.outcomes import Prediction, outcome_of
from symbed.outcomes.prediction import LARGEST_LOG
from symbed.outcomes.survival import Survival
from symbed.page.values import short


class Row(NamedTuple):
    term: str
    estimate: str
    interval: str
    is_selected: bool = False
    is_penalised: bool = False


def ratios_view(fitted: Fitted) -> list[Row]:
    """The levels of a category follow their reference level."""
    if fitted.model.is_one_equation:
        # A law's terms are only the parts into which it was cut.
        return []
    aliases, names, rows = aliases_of(fitted), list(fitted.by_name), []
    is_ratio = bool(outcome_of(fitted.model).ratio_name)
    terms = [(parse_tree(c.term, names), c) for c in fitted.model.coefficients]
    blocks = groupby(terms, lambda term: (term[1].target, _category_of(term[0])))
    for (target, column), block in blocks:
        prefix, coefficients = f"{short(target)}: " if target else "", dict(block)
        levels = fitted.by_name[column].indicators if column else ()
        references = [level for level in levels if (Category(column, level),) not in coefficients]
        if references:
            label = f"{column} is any other level"
            if len(references) == 1:
                label = label_of((Category(column, references[0]),), aliases)
            rows.append(Row(prefix + label, "1" if is_ratio else "0", "reference"))
        for tree, coefficient in coefficients.items():
            estimate, low, high = _texts(coefficient, is_ratio)
            marks = coefficient.is_selected, coefficient.is_penalised
            rows.append(Row(prefix + label_of(tree, aliases), estimate, f"{low} to {high}", *marks))
    return rows


def _category_of(term: Tree) -> str:
    return term[0].column if len(term) == 1 and isinstance(term[0], Category) else ""


def _texts(coefficient: Coefficient, is_ratio: bool) -> list[str]:
    """The estimate, and the ends of its confidence interval."""
    values = coefficient.value + coefficient.reach * np.array([0, -1, 1])
    if not is_ratio:
        return list(map(amount_text, values))
    # A ratio near 1 gets the customary two decimals, or more if its interval is narrow.
    decimals = int(np.clip(1 - np.floor(np.log10(coefficient.reach + 1e-12)), 2, 9))
    ratios = np.exp(np.minimum(values, LARGEST_LOG))
    return [
        f"{ratio:.{decimals}f}" if abs(value) < 3 else amount_text(ratio)
        for value, ratio in zip(values, ratios, strict=True)
    ]


def events_in_words(outcome: Prediction | None) -> str:
    """How many events the table rests on."""
    if isinstance(outcome, Survival):
        events = f"{int(outcome.target_columns[1].sum()):,} events"
    elif outcome and len(outcome.classes) == 2:
        events = f"{(outcome.target == outcome.classes[1]).sum():,} of {short(outcome.classes[1])}"
    else:
        return ""
    return f"The report's {len(outcome.target):,} rows have {events}."
