"""Ratios, products and contrasts of amounts: something in the model, with a partner."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Statistic, Tree, Variable, call, columns_of, substitute
from symbed.methods.prediction.description import MIXTURE, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.functions import template_of
from symbed.methods.prediction.proposers.pools import Pool, highest_spike, standard_rows
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term

_A, _B = Variable("v"), Variable("w")
_PRODUCT, _OVER, _UNDER, _DIFFERENCE, _CONTRAST, *_OF_POSITIVES = map(
    template_of, ("v*w", "v/w", "w/v", "v - w", "(v - w)/(v + w)", "log(v/w)", "v/w^2", "w/v^2")
)
# About so many cells of candidates are tried in a sweep.
_CELLS = 600_000


class _Operand(NamedTuple):
    tree: Tree
    values: Floats
    # Its place among the amounts, if it is one.
    place: int | None


class Ratios:
    """A proposer. The amounts are columns and windows."""

    def __init__(self, problem: Problem, pools: Sequence[Pool]) -> None:
        self._problem, self._pools = problem, [pool for pool in pools if pool.terms]
        self._amounts = [term for pool in pools for term in pool.terms]
        self._places = {term.tree: place for place, term in enumerate(self._amounts)}
        self._standard = np.concatenate([pool.values for pool in pools])
        trees = list(self._places)
        self._values = np.reshape(list(map(problem.read, trees)), self._standard.shape)
        self._is_column = np.array([isinstance(tree[0], Column) for tree in trees], bool)
        lows = self._values.min(axis=1)
        lows[self._is_column] = [
            problem.survey.lows[min(t.columns)] for t in self._amounts if t.columns
        ]
        self._is_positive = lows > 0
        self._sizes, self._spreads = np.abs(self._values).mean(axis=1), deviation(self._values, 1)
        self._description = MIXTURE.plus(Description(1 + problem.code.naming))

    def __call__(self, screen: Screen) -> Iterator[Pool]:
        problem = self._problem
        if len(self._amounts) < 2:
            return
        operands, length = self._operands(screen), problem.lengths(self._description, 3, ())
        count = max(8, _CELLS // (3 * len(operands) * problem.n_rows))
        alone = np.concatenate([pool.gains(screen) for pool in self._pools])
        candidates: list[tuple[float, Tree, Tree, int]] = []
        for operand in operands:
            partners = self._partners(operand, screen, alone, count)
            forms = [(form, partners[suits]) for form, suits in self._forms(operand, partners)]
            if not (listed := [(form, place) for form, places in forms for place in places]):
                continue
            raw = [
                compute(f, {_A: operand.values, _B: self._values[places]}) for f, places in forms
            ]
            values, peaks = standard_rows(np.concatenate(raw), problem.weights, problem.unit)
            savings = screen.savings(screen.moments(values), length, 1e-3)[0]
            if operand.place is None:
                # A third part that hardly changes a ratio only fits its noise.
                standard = standard_rows(operand.values[None], problem.weights)[0][0]
                savings[np.abs(values @ standard) > 0.99 * len(standard)] = -np.inf
            savings[~(peaks < highest_spike(problem.n_rows))] = -np.inf
            for best in np.argsort(-savings, kind="stable")[:8]:
                if savings[best] > 0:
                    candidates.append(
                        (savings[best], listed[best][0], operand.tree, listed[best][1])
                    )
        candidates.sort(key=lambda candidate: -candidate[0])
        trees = (_written(form, a, self._amounts[b].tree) for _, form, a, b in candidates[:40])
        yield Pool(problem, (self._term(tree) for tree in trees))

    def _term(self, tree: Tree) -> Term:
        """Two ratios of the same amounts are rivals."""
        subject = frozenset(node for node in tree if (node,) in self._places)
        return self._problem.term(tree, self._description, subject, needs_stability=True)

    def _operands(self, screen: Screen) -> list[_Operand]:
        """The model's amounts and simple ratios, and amounts whose products follow its errors."""
        trees: list[Tree] = []
        for term in screen.fit.terms:
            amounts = [(Column(name),) for name in sorted(term.columns)]
            trees += [tree for tree in (*amounts, *zip(term.tree)) if tree in self._places]
            if len(term.tree) == 3 and all(tree in self._places for tree in zip(term.tree[:2])):
                trees.append(term.tree)
        standard = np.clip(self._standard[:300], -3, 3)
        scores = sum((standard * g.astype(np.float32) @ standard.T) ** 2 for g in screen.gradients)
        strongest = np.argsort(-np.triu(scores, 1).max(axis=1), kind="stable")[:2]
        trees += [self._amounts[place].tree for place in strongest]
        read = self._problem.read
        return [_Operand(tree, read(tree), self._places.get(tree)) for tree in dict.fromkeys(trees)]

    def _partners(self, operand: _Operand, screen: Screen, alone: Floats, count: int) -> Ints:
        """Amounts that are in the model, or gain by themselves, or in a product with `operand`."""
        centred = operand.values - operand.values.mean()
        slopes = screen.gradients * centred / (np.abs(centred).max() + 1e-300)
        scores = ((self._standard @ slopes.T.astype(np.float32)) ** 2).sum(axis=1)
        merits = alone + scores / (2 * (slopes**2).sum() + 1e-300)
        for term in screen.fit.terms:
            leaves = {*zip(term.tree), *((Column(name),) for name in term.columns)}
            merits[[self._places[leaf] for leaf in leaves if leaf in self._places]] += 3
        read = Term(operand.tree, None).columns
        ranked = np.argsort(-merits, kind="stable")[:count]
        is_other = [
            n != operand.place and read.isdisjoint(self._amounts[n].columns) for n in ranked
        ]
        return ranked[is_other]

    def _forms(self, operand: _Operand, partners: Any) -> Iterator[tuple[Tree, Bools]]:
        request, place = self._problem.request, operand.place
        if "*" in request.operators:
            # A column times its copy is only its square.
            copies = self._problem.survey.copies(Term(operand.tree, None).columns)
            yield (
                _PRODUCT,
                np.array([not copies & self._amounts[n].columns for n in partners], bool),
            )
        if "/" in request.operators:
            yield _OVER, self._is_positive[partners]
        if place is None:
            return
        # Quantities are alike if they are correlated, and of like size and spread.
        is_alike = self._standard[partners] @ self._standard[place] > 0.7 * len(operand.values)
        for sizes in (self._sizes, self._spreads):
            is_alike &= (sizes[partners] < 2 * sizes[place]) & (sizes[place] < 2 * sizes[partners])
        if request.units.known:
            first, *others = (columns_of(self._amounts[n].tree)[0] for n in (place, *partners))
            is_alike &= np.array([request.units.are_alike(first, name) for name in others], bool)
        yield _DIFFERENCE, is_alike
        if "/" in request.operators and self._is_positive[place]:
            yield _UNDER, np.ones(len(partners), bool)
            are_columns = (self._is_positive & self._is_column)[partners] & self._is_column[place]
            yield _CONTRAST, are_columns & is_alike
            yield from ((form, are_columns) for form in _OF_POSITIVES)


def _written(form: Tree, a: Tree, b: Tree) -> Tree:
    """A statistic has no floor, so a division by one is guarded."""
    if form == _PRODUCT and a[-1:] == call("quotient"):
        return (*call("mul", a[:1], b), *a[1:])
    if form == _PRODUCT and a[-1:] == call("sub"):
        a, b = b, a
    tree = substitute(form, {_A: a, _B: b})
    is_guarded = tree[-1:] == call("quotient") and isinstance(tree[-2], Statistic)
    return (*tree[:-1], *call("div")) if is_guarded else tree
