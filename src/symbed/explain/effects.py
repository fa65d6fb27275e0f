"""A model as additive effects: the terms of each linear predictor, and what they add in a row.

A term's contribution is its coefficient times its distance from its training mean. These are the
SHAP values of a linear model whose terms are taken as independent.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from symbed.explain.summary import aliases_of, for_each_row
from symbed.formula.algebra import Summand, summands_of, tidy
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.formula.tree import Tree, columns_of
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Label
from symbed.outcomes import outcome_of

BASELINE = "baseline"


class Effect(NamedTuple):
    weight: float
    tree: Tree
    # The tree's mean and standard deviation in training, if the model has recorded them.
    centre: float
    spread: float

    @property
    def weighted_tree(self) -> Tree:
        return tidy(Summand(self.weight, (self.tree,)).tree)


class Sum(NamedTuple):
    """A linear predictor, or an axis of a map."""

    # "prediction", a class, or a feature's name.
    output: Label
    effects: list[Effect]
    intercept: float

    @property
    def baseline(self) -> float:
        """The sum where each effect has its training mean."""
        return self.intercept + sum(effect.weight * effect.centre for effect in self.effects)


def sums_of(model: Model) -> list[Sum]:
    moments, sums = iter(model.moments), []
    for output, tree in outcome_of(model).sums():
        effects, intercept = [], 0.0
        for part in _parts_of(tree):
            term = model.in_terms_of_columns(part._replace(weight=1.0).tree)
            if columns_of(term):
                effects.append(Effect(part.weight, term, *next(moments, (0.0, np.nan))))
            else:
                intercept += part.weight * float(evaluate([term], Table({"": [0]}))[0, 0])
        sums.append(Sum(output, effects, intercept))
    return sums


def distinct_terms(sums: Iterable[Sum]) -> list[Tree]:
    return list(dict.fromkeys(effect.tree for total in sums for effect in total.effects))


# The maps of one Pareto front share their clusters' scores, so the result is cached.
@lru_cache(128)
def _parts_of(tree: Tree) -> tuple[Summand, ...]:
    return tuple(_expand_brackets(summands_of(tree)))


def _expand_brackets(summands: list[Summand]) -> Iterator[Summand]:
    for summand in summands:
        if summand.inside:
            yield from _expand_brackets([part.times(summand.weight) for part in summand.inside])
        else:
            yield summand


def with_moments(model: Model, moments_of: Callable[[Tree], tuple[float, float]]) -> Model:
    trees = [effect.tree for total in sums_of(model) for effect in total.effects]
    return replace(model, moments=tuple(map(moments_of, trees)))


def terms_of(model: Model) -> pd.DataFrame:
    """A row for each term, with its share of its sum's coefficients times standard deviations."""
    rows = []
    for total in sums_of(model):
        sizes = [abs(effect.weight) * effect.spread for effect in total.effects]
        for effect, size in zip(total.effects, sizes, strict=True):
            share = size / (sum(sizes) or 1)
            rows.append(
                (total.output, to_text(effect.tree), columns_of(effect.tree), share, effect.weight)
            )
    return pd.DataFrame(rows, columns=["output", "term", "columns", "share", "weight"])


def contributions_of(fitted: Fitted, table: Table) -> Iterator[tuple[Sum, Floats]]:
    """For each sum, rows by effects: how far each moves it from the baseline."""
    sums = sums_of(fitted.model)
    trees = distinct_terms(sums)
    values = fitted.model.values_of(trees, table, fitted.fills)
    for total in sums:
        weights, centres = np.reshape([(e.weight, e.centre) for e in total.effects], (-1, 2)).T
        yield total, (values[:, [trees.index(e.tree) for e in total.effects]] - centres) * weights


def contribution_table(fitted: Fitted, table: Table, rows: pd.Index) -> pd.DataFrame:
    """A long frame of the baseline and each term's contribution, for each row and output."""
    outputs, terms, blocks, aliases = [], [], [], aliases_of(fitted)
    for total, block in contributions_of(fitted, table):
        outputs += [total.output] * (len(total.effects) + 1)
        terms += [BASELINE, *(for_each_row(effect.tree, aliases) for effect in total.effects)]
        blocks += [np.full((len(rows), 1), total.baseline), block]
    one_row = pd.DataFrame({"output": outputs, "term": terms})
    frame = one_row.iloc[np.tile(np.arange(len(terms)), len(rows))].reset_index(drop=True)
    frame.insert(0, "row", rows.to_flat_index().repeat(len(terms)))
    return frame.assign(contribution=np.hstack(blocks).ravel())
