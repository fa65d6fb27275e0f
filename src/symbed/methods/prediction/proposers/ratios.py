"""Ratios, products and contrasts of amounts: something in the model, with a partner."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Statistic, Tree, Variable, call, columns_of, substitute
from symbed.methods.prediction.penalty import CLEAR_GAIN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.basis import template_of
from symbed.methods.prediction.proposers.pools import Pool, highest_spike, standard_rows
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.term import Term

_OPERAND, _PARTNER = Variable("v"), Variable("w")
_PRODUCT, _OVER, _UNDER, _DIFFERENCE, _CONTRAST, *_OF_POSITIVES = map(
    template_of, ("v*w", "v/w", "w/v", "v - w", "(v - w)/(v + w)", "log(v/w)", "v/w^2", "w/v^2")
)
# About so many cells of candidates are computed in a sweep, so its time does not grow with a table.
_CELLS = 600_000


class _Candidate(NamedTuple):
    saving: float
    form: Tree
    operand: Tree
    partner: Tree


class Ratios:
    """A proposer. The amounts are the terms of the `pools`: columns and windows."""

    def __init__(self, problem: Problem, pools: Sequence[Pool]) -> None:
        self._problem, self._pools = problem, [pool for pool in pools if pool.terms]
        self._amounts = [term for pool in pools for term in pool.terms]
        self._indices = {term.tree: index for index, term in enumerate(self._amounts)}
        self._standard = np.concatenate([pool.values for pool in pools])
        self._values = problem.values(list(self._indices))
        self._is_column = np.array([isinstance(tree[0], Column) for tree in self._indices], bool)
        # A column must be positive in all the rows, and not only in the sample.
        lows = self._values.min(axis=1)
        for index in np.flatnonzero(self._is_column):
            lows[index] = problem.survey.lows[min(self._amounts[index].columns)]
        self._is_positive = lows > 0
        self._sizes, self._spreads = (
            np.abs(self._values).mean(axis=1),
            standard_deviation(self._values, 1),
        )
        self._description = CLEAR_GAIN.plus(Description(1 + problem.penalty.per_column))

    def __call__(self, screen: Screen) -> Iterator[Pool]:
        if len(self._amounts) < 2:
            return
        operands, candidates = self._operands(screen), list[_Candidate]()
        n_partners = max(8, _CELLS // (3 * len(operands) * self._problem.n_rows))
        gains_alone = np.concatenate([pool.gains(screen) for pool in self._pools])
        for operand in operands:
            partners = self._partners(operand, screen, gains_alone, n_partners)
            candidates += self._candidates(operand, partners, screen)
        candidates.sort(key=lambda candidate: -candidate.saving)
        yield Pool(self._problem, map(self._term, candidates[:40]))

    def _operands(self, screen: Screen) -> list[Tree]:
        """The model's amounts and simple ratios, and two whose products follow its residuals."""
        trees: list[Tree] = []
        for term in screen.fit.terms:
            trees += self._amounts_in(term)
            if len(term.tree) == 3 and all((node,) in self._indices for node in term.tree[:2]):
                trees.append(term.tree)
        standard = np.clip(self._standard[:300], -3, 3)
        residuals = screen.residuals.astype(np.float32)
        strengths = sum((standard * row @ standard.T) ** 2 for row in residuals)
        strongest = best_first(np.triu(strengths, 1).max(axis=1))[:2]
        return list(dict.fromkeys([*trees, *(self._amounts[index].tree for index in strongest)]))

    def _amounts_in(self, term: Term) -> list[Tree]:
        leaves = dict.fromkeys([*map(Column, sorted(term.columns)), *term.tree])
        return [(leaf,) for leaf in leaves if (leaf,) in self._indices]

    def _partners(self, operand: Tree, screen: Screen, gains_alone: Floats, count: int) -> Ints:
        """Amounts that are in the model, or gain by themselves, or in a product with `operand`."""
        values, columns = self._problem.read(operand), Term(operand, None).columns
        centred = values - values.mean()
        products = screen.residuals * centred / (np.abs(centred).max() + 1e-300)
        strengths = ((self._standard @ products.T.astype(np.float32)) ** 2).sum(axis=1)
        merits = gains_alone + strengths / (2 * (products**2).sum() + 1e-300)
        for term in screen.fit.terms:
            merits[[self._indices[amount] for amount in self._amounts_in(term)]] += 3
        ranked = best_first(merits)[:count]
        amounts = (self._amounts[index] for index in ranked)
        return ranked[[other.tree != operand and not other.columns & columns for other in amounts]]

    def _candidates(self, operand: Tree, partners: Ints, screen: Screen) -> Iterator[_Candidate]:
        """The few best terms of one operand."""
        problem, values = self._problem, self._problem.read(operand)
        forms = [(form, partners[suits]) for form, suits in self._forms(operand, partners)]
        if not (pairs := [(form, index) for form, indices in forms for index in indices]):
            return
        blocks = [
            compute(form, {_OPERAND: values, _PARTNER: self._values[indices]})
            for form, indices in forms
        ]
        standard, peaks = standard_rows(np.concatenate(blocks), problem.weights, problem.unit)
        penalty = problem.penalties(self._description, 3)
        savings = screen.savings(screen.moments(standard), penalty, 1e-3)[0]
        if operand not in self._indices:
            # A third part that hardly changes a ratio only fits its noise.
            ratio = standard_rows(values[None], problem.weights)[0][0]
            savings[np.abs(standard @ ratio) > 0.99 * len(ratio)] = -np.inf
        savings[~(peaks < highest_spike(problem.n_rows))] = -np.inf
        for best in best_first(savings)[:8]:
            if savings[best] > 0:
                form, index = pairs[best]
                yield _Candidate(savings[best], form, operand, self._amounts[index].tree)

    def _forms(self, operand: Tree, partners: Ints) -> Iterator[tuple[Tree, Bools]]:
        """Each form that the operand may take, and which partners suit it."""
        request, index = self._problem.request, self._indices.get(operand)
        if "*" in request.operators:
            # A column times its copy is only its square.
            copies = self._problem.survey.copies(Term(operand, None).columns)
            yield (
                _PRODUCT,
                np.array([not copies & self._amounts[n].columns for n in partners], bool),
            )
        if "/" in request.operators:
            yield _OVER, self._is_positive[partners]
        if index is None:
            return
        # Quantities are alike if they are correlated, and of like size, spread and unit.
        is_alike = self._standard[partners] @ self._standard[index] > 0.7 * self._problem.n_rows
        for sizes in (self._sizes, self._spreads):
            is_alike &= (sizes[partners] < 2 * sizes[index]) & (sizes[index] < 2 * sizes[partners])
        if request.units.known:
            first, *others = (columns_of(self._amounts[n].tree)[0] for n in (index, *partners))
            is_alike &= np.array([request.units.are_alike(first, name) for name in others], bool)
        yield _DIFFERENCE, is_alike
        if "/" in request.operators and self._is_positive[index]:
            yield _UNDER, np.ones(len(partners), bool)
            are_columns = (self._is_positive & self._is_column)[partners] & self._is_column[index]
            yield _CONTRAST, are_columns & is_alike
            yield from ((form, are_columns) for form in _OF_POSITIVES)

    def _term(self, candidate: _Candidate) -> Term:
        """Two ratios of the same amounts are rivals."""
        tree = _tree_of(*candidate[1:])
        subject = frozenset(node for node in tree if (node,) in self._indices)
        return self._problem.term(tree, self._description, subject, needs_stability=True)


def _tree_of(form: Tree, operand: Tree, partner: Tree) -> Tree:
    """It writes a*c/b for (a/b)*c, and c*(a - b) for (a - b)*c."""
    if form == _PRODUCT and operand[-1:] == call("quotient"):
        return (*call("mul", operand[:1], partner), *operand[1:])
    if form == _PRODUCT and operand[-1:] == call("sub"):
        operand, partner = partner, operand
    tree = substitute(form, {_OPERAND: operand, _PARTNER: partner})
    # A statistic has no floor, so a division by one is guarded.
    is_guarded = tree[-1:] == call("quotient") and isinstance(tree[-2], Statistic)
    return (*tree[:-1], *call("div")) if is_guarded else tree
