"""The table for a paper: the usual fit on a model's terms, with its confidence intervals."""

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
from symbed.trust.standard_errors import estimates_of

Read = Callable[[Tree], Floats]
# With more levels than this in all, a table would be neither quick nor read.
_MOST_TERMS = 120


def coefficients_of(
    model: Model,
    read: Read,
    target: Target,
    columns: Collection[TrainingColumn],
    fixed: Collection[Tree] | None,
) -> tuple[Coefficient, ...]:
    """`fixed` are the terms that no search picked, or None for all. Many classes have no table."""
    assert model.head
    if FAMILIES[model.head.family].is_relative:
        return ()
    levels, found = {column.name: column.indicators for column in columns}, list[Coefficient]()
    for place, total in enumerate(sums_of(model)):
        picked = dict(_terms(total, read, levels, fixed))
        if not 0 < len(picked) <= _MOST_TERMS:
            continue
        single, has = target, np.ones(len(target.values), bool)
        if target.table is not None:
            has = ~np.isnan(values := target.table[:, place])
            groups = target.subset(has).groups
            single = Target(target.kept, values[has], target.weights[has], groups=groups)
        features = np.nan_to_num(np.array([read(tree)[has] for tree in picked]))
        name = str(total.output) if target.table is not None else None
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            *estimates, quantile = estimates_of(_likelihood(model, single), features, single.groups)
            for (tree, is_selected), value, error, is_penalised in zip(
                picked.items(), *estimates, strict=True
            ):
                if np.isfinite(value + error):
                    value, reach, error = (
                        to_digits(n, 7) for n in (value, quantile * error, error)
                    )
                    about = is_selected, name, error, bool(is_penalised)
                    found.append(Coefficient(to_text(tree), value, reach, *about))
    return tuple(found)


def _terms(
    total: Sum, read: Read, levels: dict[str, tuple[str, ...]], fixed: Collection[Tree] | None
) -> Iterator[tuple[Tree, bool]]:
    """An effect's pieces, or a table's levels but the commonest; and whether each was picked."""
    for effect in total.effects:
        is_whole = fixed is not None and effect.tree in fixed
        parts = summands_of(effect.tree)
        trees = (
            [effect.tree] if is_whole else [p._replace(weight=1.0).tree for p in parts if p.above]
        )
        for tree in trees:
            each: list[Tree] = [tree]
            if isinstance(node := tree[0], Lookup) and not tree[1:] and not is_whole:
                each = [(Category(node.column, level),) for level in levels[node.column]]
                each = each if len(each) > 1 else [tree]
            is_fixed = (
                fixed is None or is_whole or sum(t in fixed for t in each) >= (len(each) - 1 or 1)
            )
            if each[1:]:
                each.remove(max(each, key=lambda level: read(level).sum()))
            yield from ((term, not is_fixed) for term in each)


def _likelihood(model: Model, target: Target) -> Likelihood:
    assert model.head
    weights = target.weights / target.weights.mean()
    if model.head.family in ("gaussian", "several"):
        return Gaussian(target.values, weights, is_log=model.head.link == "log")
    target = replace(target, family=model.head.family)
    return FAMILIES[target.family].of(target, np.arange(len(weights)), weights)
