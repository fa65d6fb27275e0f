"""The table for a paper: the usual fit on a model's terms, with Wald confidence intervals."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from symbed.explain.effects import Sum, sums_of
from symbed.formula.algebra import summands_of
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.formula.tree import Category, Lookup, Tree
from symbed.glm.families import FAMILIES
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Likelihood
from symbed.model.columns import TrainingColumn
from symbed.model.model import Model
from symbed.model.trust import Coefficient
from symbed.tables.target import Target
from symbed.trust.standard_errors import Estimates, estimates_of

Read = Callable[[Tree], Floats]
# With more levels than this in all, a table would be neither quick nor read.
_MOST_TERMS = 120


def coefficients_of(
    model: Model,
    read: Read,
    target: Target,
    columns: Collection[TrainingColumn],
    prespecified: Collection[Tree] | None,
) -> tuple[Coefficient, ...]:
    """`prespecified` are the terms that no search selected, or None for all.

    A model of many classes has no table.
    """
    assert model.glm
    if FAMILIES[model.glm.family].is_relative:
        return ()
    levels = {column.name: column.indicators for column in columns}
    table: list[Coefficient] = []
    for index, predictor in enumerate(sums_of(model)):
        is_selected = dict(_terms(predictor, read, levels, prespecified))
        if not 0 < len(is_selected) <= _MOST_TERMS:
            continue
        # Each of several targets is fitted by itself, on the rows that have it.
        response, has_value, name = target, np.ones(len(target.values), bool), None
        if target.table is not None:
            values, name = target.table[:, index], str(predictor.output)
            has_value = ~np.isnan(values)
            weights, groups = target.weights[has_value], target.subset(has_value).groups
            response = Target(target.kept, values[has_value], weights, groups=groups)
        features = np.nan_to_num(np.array([read(term)[has_value] for term in is_selected]))
        with suppress(np.linalg.LinAlgError):
            estimates = estimates_of(_likelihood(model, response), features, response.groups)
            table += _rows(is_selected, estimates, name)
    return tuple(table)


def _rows(
    is_selected: dict[Tree, bool], estimates: Estimates, target_name: str | None
) -> Iterator[Coefficient]:
    for term, value, error, is_penalised in zip(
        is_selected,
        estimates.values,
        estimates.standard_errors,
        estimates.are_penalised,
        strict=True,
    ):
        if np.isfinite(value + error):
            figures = value, estimates.quantile * error, error
            value, half_width, error = (to_digits(figure, 7) for figure in figures)
            details = is_selected[term], target_name, error, bool(is_penalised)
            yield Coefficient(to_text(term), value, half_width, *details)


def _terms(
    predictor: Sum,
    read: Read,
    levels: dict[str, tuple[str, ...]],
    prespecified: Collection[Tree] | None,
) -> Iterator[tuple[Tree, bool]]:
    """The basis functions of a linear predictor, each with whether the search selected it.

    A table of levels becomes their indicators, with the commonest level as the reference.
    """
    for effect in predictor.effects:
        if prespecified is not None and effect.tree in prespecified:
            yield effect.tree, False
            continue
        for summand in summands_of(effect.tree):
            if not summand.above:
                continue
            tree = summand._replace(weight=1.0).tree
            node, terms = tree[0], [tree]
            if len(tree) == 1 and isinstance(node, Lookup) and len(levels[node.column]) > 1:
                terms = [(Category(node.column, level),) for level in levels[node.column]]
            n_free = max(1, len(terms) - 1)
            is_selected = (
                prespecified is not None and sum(t in prespecified for t in terms) < n_free
            )
            if len(terms) > 1:
                terms.remove(max(terms, key=lambda indicator: read(indicator).sum()))
            yield from ((term, is_selected) for term in terms)


def _likelihood(model: Model, target: Target) -> Likelihood:
    assert model.glm
    weights = target.weights / target.weights.mean()
    if model.glm.family in ("gaussian", "several"):
        return Gaussian(target.values, weights, is_log=model.glm.link == "log")
    target = replace(target, family=model.glm.family)
    return FAMILIES[target.family].of(target, np.arange(len(weights)), weights)
