"""The table for a paper: the usual fit on a model's terms, with its confidence intervals."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from symbed.explain.effects import Sum, sums_of
from symbed.formula.algebra import summands_of
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.formula.tree import Category, Lookup, Tree
from symbed.glm.families import FAMILIES
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Likelihood, Solution, standardised
from symbed.glm.poisson import Poisson
from symbed.glm.quasi import QuasiLikelihood
from symbed.model.columns import TrainingColumn
from symbed.model.model import Model
from symbed.model.trust import Coefficient
from symbed.tables.target import Target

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
            single = Target(target.kept, values[has], target.weights[has])
        features = np.nan_to_num(np.array([read(tree)[has] for tree in picked]))
        name = str(total.output) if target.table is not None else None
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            estimates = _fitted(_likelihood(model, single), features)
            found += [
                Coefficient(to_text(tree), to_digits(value, 7), to_digits(reach, 7), chosen, name)
                for (tree, chosen), value, reach in zip(picked.items(), *estimates, strict=True)
                if np.isfinite(value + reach)
            ]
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


def _fitted(likelihood: Likelihood, features: Floats) -> tuple[Floats, Floats]:
    """Each coefficient, and half the width of its interval."""
    standard, _, spreads = standardised(features, likelihood.weights)
    if isinstance(likelihood, QuasiLikelihood):
        likelihood = likelihood.settled(standard, 0.0)
    solution = likelihood.fit(standard)
    if not likelihood.fits_variance:
        # Newton's method stops a step early, with the Hessian of the step before.
        solution = likelihood.fit(standard, start=solution.coefficients)
    freedom = max(likelihood.n - len(features) - 1, 1)
    covariance, quantile, excess = solution.covariance, ndtri(0.975), 1.0
    if likelihood.fits_variance:
        excess, quantile = likelihood.n / freedom, stdtrit(freedom, 0.975)
    elif isinstance(likelihood, Poisson):
        means = likelihood.means(solution.scores)[0]
        pearson = float((likelihood.counts - means) ** 2 / means @ likelihood.weights)
        excess = pearson / freedom if chdtrc(freedom, pearson) < 0.01 else 1.0
    elif isinstance(likelihood, QuasiLikelihood):
        excess = likelihood.pearson_dispersion(solution.scores, len(features) + 1)
    is_usual = np.ptp(likelihood.weights) < 1e-9 and (likelihood.fits_variance or excess == 1)
    covariance = (
        covariance * excess if is_usual else _sandwich(likelihood, solution, standard, excess)
    )
    units = np.where(spreads < np.inf, likelihood.unit / spreads, np.nan)
    return solution.coefficients[0, :-1] * units, quantile * covariance.diagonal()[
        :-1
    ] ** 0.5 * units


def _sandwich(
    likelihood: Likelihood, solution: Solution, standard: Floats, excess: float
) -> Floats:
    """For rows that weigh unequally, or that vary `excess` times as much as their family says.

    What a row's leverage takes off its own error is put back at the usual size. Otherwise a level
    of one row would seem to have no error at all.
    """
    (falls,), (curvatures,) = np.array(
        likelihood.derivatives(solution.scores)
    ) / likelihood.variance(solution)
    # With the features centred, the slopes' block of the covariance stands by itself.
    centred = standard - (standard @ curvatures / curvatures.sum())[:, None]
    bread = solution.covariance[:-1, :-1]
    leverages = curvatures * ((centred * (bread @ centred)).sum(axis=0) + 1 / curvatures.sum())
    squares = falls**2 + leverages * excess * curvatures * likelihood.weights
    return np.pad(bread @ (centred * squares @ centred.T) @ bread, (0, 1))
