"""Proposes interactions: a product of two simple pieces, or a slope for each level."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.operators import Floats
from symbed.formula.tree import (
    Category,
    Column,
    Constant,
    Tree,
    call,
    columns_of,
    count_nodes,
)
from symbed.methods.prediction import catalogue, settings
from symbed.methods.prediction.piece import WAVES, Piece
from symbed.methods.prediction.prices import price_of
from symbed.methods.prediction.screening import ApartFrom, Screen
from symbed.methods.prediction.tables import table_of
from symbed.methods.prediction.task import Task
from symbed.terms.factors import KNOTTED, Factor, knotted
from symbed.terms.shapes import knots_of, shifted

# The most columns that are screened in pairs, and the pairs that are then tried in one round.
_SCREENED, _PAIRS = 200, 10
# Knots for each factor, at first and for the best product of a pair.
_KNOTS, _FINE_KNOTS = 5, 30
# A product is other than 0 in at least this many rows, and this share of them.
_FEWEST, _LEAST_SHARE = 8, 0.02
# A condition in a product holds in at most this share of the rows.
_MOST_SHARE = 0.85
# In nats. A product that is this far from paying may still do so with finer knots.
_NEARLY = 2.0


class _Factors(NamedTuple):
    factors: list[Factor]
    # In single precision, and each with a largest size of 1.
    values: Any
    # Each factor's price, with that of its nodes.
    prices: Any

    def only(self, places: Any) -> "_Factors":
        return _Factors(
            [self.factors[at] for at in places], self.values[places], self.prices[places]
        )

    def joined(self, other: "_Factors") -> "_Factors":
        values, prices = (
            np.vstack([self.values, other.values]),
            np.append(self.prices, other.prices),
        )
        return _Factors(self.factors + other.factors, values, prices)


class Products:
    def __init__(self, task: Task) -> None:
        self._task, self._levels = task, dict[str, list[Factor]]()
        for piece in catalogue.indicators(task):
            if piece.kind == "level":
                self._levels.setdefault(columns_of(piece.tree)[0], [])
        for column in (c for c in task.training.columns if c.name in self._levels):
            price = math.log(len(column.levels))
            self._levels[column.name] = [
                Factor("level", (Category(column.name, level),), price) for level in column.levels
            ]
        self._pair_price = math.log(max(1, task.n_choices * (task.n_choices - 1) / 2)) - task.naming
        self._cache: dict[tuple[str, str], _Factors] = {}
        self._sketches: dict[str, Any] = {}

    def offer(self, screen: Screen, apart_from: ApartFrom) -> Iterator[Piece]:
        """A product that is in the model is made anew, without itself."""
        pieces = screen.state.pieces
        chosen = {columns_of(p.owner): at for at, p in enumerate(pieces) if p.kind == "product"}
        for pair in dict.fromkeys([*chosen, *self._likely_pairs(screen)]):
            rest = apart_from([chosen[pair]]) if pair in chosen else screen
            found = [*self._best(pair, rest), *self._slopes(pair, rest, screen.variance)]
            yield from (self._piece(pair, *proposal) for proposal in found)

    def crossings(self, screen: Screen, apart_from: ApartFrom) -> Iterator[list[Piece]]:
        """For each product in the model, two conditions and their product, if they do better.

        Where a condition's effect reverses at a threshold, none of the three gains much alone.
        """
        task = self._task
        for at, piece in enumerate(screen.state.pieces):
            pair = columns_of(piece.owner)
            if piece.kind != "product" or task.is_condition(piece.tree):
                continue
            sides = [self._factors(name, "above") for name in pair]
            if not all(side.factors for side in sides):
                continue
            rest = apart_from([at])
            a, b = (side.values - side.values.mean(axis=1, keepdims=True) for side in sides)
            gains = rest.product_gains(a, b)[0].reshape(len(a), -1)
            if gains.max() > rest.state.solution.loss - screen.state.solution.loss:
                places = np.unravel_index(gains.argmax(), gains.shape)
                first, second = (s.factors[n] for s, n in zip(sides, places, strict=True))
                yield [
                    self._piece(pair, *_product(first, second)),
                    *(
                        task.piece(f.tree, "level" if f.kind == "level" else "step")
                        for f in (first, second)
                    ),
                ]

    def _piece(self, pair: tuple[str, ...], tree: Tree, price: float, ridge: float) -> Piece:
        piece = self._task.piece(tree, "product", price + self._pair_price, ridge)
        return replace(piece, owner=tuple(map(Column, pair)))

    def _likely_pairs(self, screen: Screen) -> list[tuple[str, ...]]:
        """Those whose sketches, multiplied, follow the errors. Neither need matter alone."""
        task, used = self._task, {name for p in screen.state.pieces for name in p.columns}
        names = [
            *self._levels,
            *(n for n, no in zip(task.names, task.in_sequence, strict=True) if not no),
        ]
        names = sorted(names, key=lambda name: name not in used)[:_SCREENED]
        if len(names) < 2:
            return []
        sketches = list(map(self._sketch, names))
        starts, values = np.cumsum([0, *map(len, sketches[:-1])]), np.concatenate(sketches)
        squares, ties = np.square(values), np.zeros((len(values),) * 2)
        for falls, curvatures in zip(screen.falls, screen.curvatures, strict=True):
            whole = squares * curvatures.astype(np.float32) @ squares.T
            ties += (values * falls.astype(np.float32) @ values.T) ** 2 / (whole + 1)
        ties = np.maximum.reduceat(np.maximum.reduceat(ties, starts, 0), starts, 1)
        rows, columns = np.triu_indices(len(names), 1)
        best = np.argsort(-ties[rows, columns], kind="stable")[:_PAIRS]
        return [tuple(sorted((names[rows[at]], names[columns[at]]))) for at in best]

    def _sketch(self, name: str) -> Any:
        """A few standardised rows that stand for all of a column's factors."""
        if name not in self._sketches:
            if name in self._levels:
                read = self._task.rows.read
                values = np.array([read(factor.tree) for factor in self._levels[name]])
                values = values[np.argsort(-values.sum(axis=1))[: min(8, len(values) - 1) or 1]]
            else:
                ranks = self._task.ranks[self._task.places[name]]
                values = np.array(
                    [ranks, ranks > np.quantile(ranks, 0.8), ranks < np.quantile(ranks, 0.2)]
                )
            values = values - values.mean(axis=1, keepdims=True)
            values /= values.std(axis=1, keepdims=True) + 1e-12
            self._sketches[name] = values.astype(np.float32)
        return self._sketches[name]

    def _factors(self, name: str, kind: str = "") -> _Factors:
        """All of a column's factors or, with finer knots, those of one `kind`."""
        if (name, kind) not in self._cache:
            found = self._levels.get(name) or self._of_numbers(name, kind)
            self._cache[name, kind] = self._valued(found)
        return self._cache[name, kind]

    def _of_numbers(self, name: str, kind: str) -> list[Factor]:
        task, column = self._task, (Column(name),)
        values, count = task.regular(name), _FINE_KNOTS if kind else _KNOTS
        knots, found = knots_of(values, count), list[Factor]()
        price = math.log(2 * _KNOTS) + math.log(count / _KNOTS) / 2
        is_binary = not np.any((values > values.min()) & (values < values.max()))
        codes = task.codes.get(name, ())
        for own in [kind] if kind else KNOTTED:
            # A code is no quantity, so a factor must be level where the codes are.
            blind = {"centred": codes, "over": [c for c in codes if c > values.max()]}
            blind["under"] = [code for code in codes if code < values.min()]
            if own in ("above", "below"):
                found += knotted(own, column, knots, 0 if is_binary else price)
            elif not (is_binary or blind[own]):
                found += knotted(
                    own, column, knots, settings.CENTRE_PRICE if own == "centred" else price
                )
        if not (kind or codes):
            found.insert(0, Factor("bare", column, 0.0))
        return found

    def _valued(self, factors: list[Factor]) -> _Factors:
        task = self._task
        factors = [factor for factor in factors if task.request.has_operators(factor.tree)]
        read = [(factor, task.rows.read(factor.tree)) for factor in factors]
        kept = [(factor, cells) for factor, cells in read if _varies(factor, cells)]
        factors = [factor for factor, _ in kept]
        values = np.reshape([cells for _, cells in kept], (-1, len(task.values)))
        values = values / (np.abs(values).max(axis=1, keepdims=True) + 1e-300)
        prices = [
            f.price + settings.NODE_PRICE * task.rows.n * count_nodes(f.tree) for f in factors
        ]
        # Beside both columns' own lines, all centres fit alike. The middle one keeps them apart.
        return _Factors(
            factors, values.astype(np.float32), prices + np.abs(values.mean(axis=1)) / 100
        )

    def _suited(self, name: str, other: str, screen: Screen) -> _Factors:
        """With the curves and the knots that the model has given the column."""
        found, column, more = self._factors(name), (Column(name),), list[Factor]()
        for piece in (piece for piece in screen.state.pieces if piece.columns == {name}):
            if piece.kind in ("log", "power", "curve", *WAVES * (name in self._task.periods)):
                more.append(
                    Factor("shape", piece.tree, settings.CENTRE_PRICE + settings.PRICES[piece.kind])
                )
            elif piece.kind in ("step", "cap", "ramp") and isinstance(
                knot := piece.tree[1], Constant
            ):
                kinds = {"step": ("above", "below"), "cap": ("under",), "ramp": ("over",)}[
                    piece.kind
                ]
                more += [
                    knotted(kind, column, [knot.value], settings.CENTRE_PRICE)[0]
                    for kind in kinds
                    if kind in ("above", "below") or name not in self._task.codes
                ]
        if more:
            found = found.joined(self._valued(more))
        if other in self._task.request.monotone:
            # Only a factor that keeps its sign leaves the other's direction to be proved.
            signed = ("centred", "bare", "shape")
            found = found.only([at for at, f in enumerate(found.factors) if f.kind not in signed])
        return found

    def _best(self, pair: tuple[str, ...], screen: Screen) -> Iterator[tuple[Tree, float, float]]:
        """The best product on coarse knots, and the best of other kinds, each with finer ones."""
        a, b = self._suited(pair[0], pair[1], screen), self._suited(pair[1], pair[0], screen)
        if not (a.factors and b.factors):
            return
        promises = self._promises(a, b, screen)
        kinds = [np.array([_is_condition(factor) for factor in side.factors]) for side in (a, b)]
        for least in (-_NEARLY, 0):
            row, column = np.unravel_index(promises.argmax(), promises.shape)
            if (promise := promises[row, column]) < least:
                return
            yield _product(*self._refined(pair, [a.only([row]), b.only([column])], promise, screen))
            promises[np.ix_(kinds[0] == kinds[0][row], kinds[1] == kinds[1][column])] = -np.inf

    def _refined(
        self, pair: tuple[str, ...], sides: list[_Factors], promise: float, screen: Screen
    ) -> list[Factor]:
        for at in (0, 1, 0):
            kind = sides[at].factors[0].kind.replace("bare", "centred")
            if kind in KNOTTED and (finer := self._factors(pair[at], kind)).factors:
                a, b = (finer, sides[1]) if at == 0 else (sides[0], finer)
                if (promises := self._promises(a, b, screen)).max() > promise:
                    promise, sides[at] = promises.max(), finer.only([promises.argmax()])
        return [side.factors[0] for side in sides]

    def _promises(self, a: _Factors, b: _Factors, screen: Screen) -> Floats:
        """What each product would gain and save, less its price."""
        task = self._task
        gains, worths = screen.product_gains(a.values, b.values)
        savings = np.array([piece.price for piece in screen.state.pieces]) - worths
        promises = (gains + np.maximum(savings, 0).sum(axis=1)).reshape(len(a.values), -1)
        promises -= a.prices[:, None] + b.prices + self._pair_price
        promises -= price_of(call("mul"), "product", task.rows.n, task.naming)
        # A product must do what neither factor does alone, even where that factor is not allowed.
        ones = np.ones((1, len(task.values)), np.float32)
        alone = [screen.product_gains(side.values, ones)[0] for side in (a, b)]
        promises[gains.reshape(promises.shape) < np.maximum.outer(*alone) + _NEARLY] = -np.inf
        counts = (a.values != 0).astype(np.float32) @ (b.values != 0).T.astype(np.float32)
        promises[counts < max(_FEWEST, _LEAST_SHARE * len(task.values))] = -np.inf
        return np.asarray(promises)

    def _slopes(
        self, pair: tuple[str, ...], screen: Screen, noise: float
    ) -> Iterator[tuple[Tree, float, float]]:
        """A slope for each level, of the column as it is, centred, or in the model's curve."""
        task = self._task
        for category, name in (pair, pair[::-1]):
            if category in self._levels and name in task.places and name not in task.codes:
                low, middle, high = np.quantile(task.regular(name), [0.35, 0.5, 0.65])
                trees = [shifted((Column(name),), roundest(low, high, middle))]
                factors = self._suited(name, "", screen).factors
                trees += [factor.tree for factor in factors if factor.kind in ("bare", "shape")]
                levels = [factor.tree for factor in self._levels[category]]
                for tree in dict.fromkeys(trees):
                    if table := table_of(task, levels, screen, noise, tree):
                        yield table.tree, table.occam, table.ridge


def _varies(factor: Factor, values: Floats) -> bool:
    """A product with what is nearly a constant is only its other factor, in disguise."""
    if _is_condition(factor):
        return bool(values.mean() <= _MOST_SHARE)
    if factor.kind in ("bare", "shape"):
        low, high = np.quantile(np.abs(values), [0.02, 0.98])
        return bool(2 * low < high)
    return True


def _is_condition(factor: Factor) -> bool:
    return factor.kind in ("level", "above", "below")


def _product(*factors: Factor) -> tuple[Tree, float, float]:
    """Its tree, price and ridge. A condition goes first."""
    first, second = sorted(factors, key=lambda factor: not _is_condition(factor))
    return call("mul", first.tree, second.tree), first.price + second.price, 0.0
