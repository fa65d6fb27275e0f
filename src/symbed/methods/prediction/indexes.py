"""Proposes indexes: products, ratios and contrasts of something in the model with a partner."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Operator
from symbed.formula.parser import parse_tree
from symbed.formula.tree import (
    Category,
    Constant,
    Statistic,
    Tree,
    Variable,
    call,
    columns_of,
    substitute,
)
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.pool import Pool, condensed, highest_spike
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.task import Task

_A, _B = Variable("a"), Variable("b")
_OFFERED, _PAIRED = 40, 300
# Quantities are alike if they are this correlated, and their sizes and spreads within this ratio.
_CORRELATED, _ALIKE = 0.7, 2.0
_UNCHANGED = 0.99


def _form(text: str) -> Tree:
    return parse_tree(text, [], ["a", "b"])


_PRODUCT, _OVER, _UNDER = map(_form, ("a*b", "a/b", "b/a"))
_OF_POSITIVES = list(map(_form, ("log(a/b)", "a/b^2", "b/a^2")))
_DIFFERENCE, _CONTRAST = _form("a - b"), _form("(a - b)/(a + b)")


class _Factor(NamedTuple):
    tree: Tree
    values: Floats
    # Its place among the atoms, if it is one.
    place: int | None


class Indexes:
    def __init__(self, task: Task, atoms: Pool) -> None:
        self._task, self._atoms = task, atoms
        self._places = {piece.tree: place for place, piece in enumerate(atoms.pieces)}
        self._values = np.array([task.rows.read(piece.tree) for piece in atoms.pieces])
        kinds = np.array([piece.kind for piece in atoms.pieces])
        self._is_amount = np.isin(kinds, ("line", "window"))
        self._is_column = kinds == "line"
        lows = [
            task.lows[min(piece.columns)] if piece.kind == "line" else own.min()
            for piece, own in zip(atoms.pieces, self._values, strict=True)
        ]
        self._is_positive = self._is_amount & (np.array(lows) > 0)
        self._sizes, self._spreads = np.abs(self._values).mean(axis=1), deviation(self._values, 1)

    def offer(self, screen: Screen, cells: int, is_full: bool) -> list[Piece]:
        """The most promising, of about as many as fill `cells`."""
        task, state = self._task, screen.state
        factors, prices = self._factors(screen), np.array([piece.price for piece in state.pieces])
        count = max(8, cells // (3 * len(factors) * len(task.values)))
        alone = screen.gains(self._atoms.values, 1e-3, self._atoms)[0]
        found: list[tuple[float, Tree, Tree, int]] = []
        for factor in factors:
            partners = self._partners(factor, screen, alone, count)
            standard = condensed(factor.values[None], task.rows.weights)[0][0]
            for form, is_suited in self._forms(factor, partners):
                if not len(own := partners[is_suited]):
                    continue
                raw = compute(form, {_A: factor.values, _B: self._values[own]})
                values, peaks = condensed(raw, task.rows.weights, task.unit)
                gains, worths = screen.gains(values, 1e-3)
                if factor.place is None:
                    # A third part that hardly changes an index only fits its noise.
                    gains[np.abs(values @ standard) > _UNCHANGED * len(standard)] = -np.inf
                savings = np.sort(prices - worths, axis=1)
                gains += np.maximum(savings, 0).sum(axis=1)
                if is_full and savings.size:
                    gains += np.minimum(savings[:, -1], 0)
                gains[~(peaks < highest_spike(len(task.values)))] = -np.inf
                best = np.argsort(-gains, kind="stable")[:3]
                found += [(gains[at], form, factor.tree, own[at]) for at in best if gains[at] > 0]
        found.sort(key=lambda own: -own[0])
        trees = (
            _written(form, a, self._atoms.pieces[b].tree) for _, form, a, b in found[:_OFFERED]
        )
        return [task.piece(tree, "index", task.naming) for tree in dict.fromkeys(trees)]

    def _factors(self, screen: Screen) -> list[_Factor]:
        """The model's atoms, its simpler pieces, and atoms whose products follow its errors."""
        trees: list[Tree] = []
        for piece in screen.state.pieces:
            leaves = [(node,) for node in piece.tree if not isinstance(node, Operator | Constant)]
            trees += [leaf for leaf in leaves if leaf in self._places]
            is_open = piece.kind == "index" and len(piece.tree) == 3
            trees += [piece.tree] * (is_open or piece.kind in ("log", "step", "cap", "ramp"))
        standard = np.clip(self._atoms.values[:_PAIRED], -3, 3)
        ties = sum(
            (standard * falls.astype(np.float32) @ standard.T) ** 2 for falls in screen.falls
        )
        strongest = np.argsort(-np.triu(ties, 1).max(axis=1), kind="stable")[:2]
        trees += [self._atoms.pieces[at].tree for at in strongest]
        read = self._task.rows.read
        return [_Factor(tree, read(tree), self._places.get(tree)) for tree in dict.fromkeys(trees)]

    def _partners(self, factor: _Factor, screen: Screen, alone: Floats, count: int) -> Any:
        """Atoms that are in the model, or gain by themselves, or in a product with `factor`."""
        atoms, centred = self._atoms, factor.values - factor.values.mean()
        falls = screen.falls * centred / (np.abs(centred).max() + 1e-300)
        ties = ((atoms.values @ falls.T.astype(np.float32)) ** 2).sum(axis=1)
        merits = alone + ties / (2 * (falls**2).sum() + 1e-300)
        leaves = [(node,) for piece in screen.state.pieces for node in piece.tree]
        merits[[self._places[leaf] for leaf in leaves if leaf in self._places]] += 3
        ranked = np.argsort(-merits, kind="stable")[:count]
        own = Piece(factor.tree, "index", (), 0).columns
        is_other = [
            at != factor.place and own.isdisjoint(atoms.pieces[at].columns) for at in ranked
        ]
        return ranked[is_other]

    def _forms(self, factor: _Factor, partners: Any) -> Iterator[tuple[Tree, Bools]]:
        allowed, place = self._task.request.operators, factor.place
        is_positive = self._is_positive[partners]
        is_amount = place is not None and self._is_amount[place]
        is_ratio = len(factor.tree) == 3 and factor.tree[-1:] in (call("mul"), call("quotient"))
        if "*" in allowed:
            # A column times its copy is only its square.
            copies = self._task.copies(Piece(factor.tree, "index", (), 0))
            pieces = (self._atoms.pieces[at] for at in partners)
            yield _PRODUCT, np.array([copies.isdisjoint(own.columns) for own in pieces], bool)
        if "/" in allowed and (is_amount or is_ratio or factor.tree[-1:] == call("sub")):
            yield _OVER, is_positive
        if place is None or not is_amount:
            return
        likeness = self._atoms.values[partners] @ self._atoms.values[place] / len(factor.values)
        is_alike = self._is_amount[partners] & (likeness > _CORRELATED)
        for own in (self._sizes, self._spreads):
            is_alike &= (own[partners] < _ALIKE * own[place]) & (
                own[place] < _ALIKE * own[partners]
            )
        if (units := self._task.request.units).known:
            names = [columns_of(self._atoms.pieces[at].tree)[0] for at in (place, *partners)]
            is_alike &= np.array([units.are_alike(names[0], name) for name in names[1:]], bool)
        yield _DIFFERENCE, is_alike
        if "/" in allowed and self._is_positive[place]:
            yield _UNDER, self._is_amount[partners]
            are_columns = is_positive & self._is_column[partners] & self._is_column[place]
            yield _CONTRAST, are_columns & is_alike
            yield from ((form, are_columns) for form in _OF_POSITIVES)


def _written(form: Tree, a: Tree, b: Tree) -> Tree:
    """A condition goes first. A statistic has no floor, so a division by one is guarded."""
    if form == _PRODUCT and a[-1:] == call("quotient"):
        return (*call("mul", a[:1], b), *a[1:])
    if form == _PRODUCT and (isinstance(b[0], Category) or (len(a) > 1 and a[-1:] != call("gt"))):
        a, b = b, a
    tree = substitute(form, {_A: a, _B: b})
    is_guarded = tree[-1:] == call("quotient") and isinstance(tree[-2], Statistic)
    return (*tree[:-1], *call("div")) if is_guarded else tree
