"""The dictionaries that a pursuit picks from: monomials, and the factors and terms made of them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Ints
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Constant, Tree, Unknown, Variable, unknowns_of
from symbed.formula.vocabulary import nonlinear_operators
from symbed.methods.laws import settings
from symbed.methods.laws.dimensions import is_dimensionless
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import (
    Product,
    as_product,
    fixed_number,
    in_brackets,
    law_of,
    monomial,
    multiply,
)
from symbed.terms.patterns import ARGUMENT, guesses_for

# A square costs about what a 2 does in a law, and a guessed rate what a number of one digit does.
_SQUARE_PENALTY, _RATE_PENALTY = 1.2, 4.0


class _Sizes(NamedTuple):
    """The absolute values of each argument."""

    least: Floats
    median: Floats
    most: Floats


# The templates of factors. Each is tried with a `?` of 1, and with rates from the size of `x`.
_TEMPLATES: dict[str, Callable[[_Sizes], list[Any]]] = {
    "1 + ?*x": lambda x: [0.25 / x.median, 1 / x.median, 4 / x.median],
    "1 - ?*x": lambda x: [0.5 / x.most, 0.9 / x.most, 1 / x.median],
    "?*x - 1": lambda x: [1.1 / x.least, 2 / x.least],
    "exp(?*x) - 1": lambda x: [1 / x.median],
    "1 - exp(-?*x)": lambda x: [1 / x.median],
    "1 + exp(?*x)": lambda x: [2 / x.median],
    "exp(?*x) + exp(-?*x)": lambda x: [],
    "tanh(?*x)": lambda x: [1 / x.median],
    "log(?*x)": lambda x: [3 / x.least],
    "log(1 + ?*x)": lambda x: [],
    "sin(?*x)": lambda x: [0.5, 2],
    "cos(?*x)": lambda x: [0.5, 2],
}
_WAVES = ("sin(?*x)", "cos(?*x)")
_FUNCTIONS_IN_TERMS = ("sin", "cos", "log", "exp", "sqrt", "abs")


class Atoms(NamedTuple):
    """Candidate products. Their values are atoms by rows, and each is built only when chosen."""

    values: Any
    penalties: Floats
    build: Callable[[int], Product]


def no_atoms(sample: Sample) -> Atoms:
    return Atoms(np.zeros((0, len(sample.target)), np.float32), np.zeros(0), lambda _: Product())


def _concatenate(parts: Sequence[Atoms]) -> Atoms:
    offsets = np.cumsum([0, *(len(part.penalties) for part in parts)])

    def build(atom: int) -> Product:
        index = int(np.searchsorted(offsets, atom, side="right")) - 1
        return parts[index].build(atom - offsets[index])

    values = np.concatenate([part.values for part in parts])
    return Atoms(values, np.concatenate([part.penalties for part in parts]), build)


def _zero_undefined(atoms: Atoms) -> Atoms:
    """Zeroes the atoms that are undefined, or too large to square, so that none is chosen."""
    atoms.values[~(np.abs(atoms.values.sum(axis=1)) < 1e15)] = 0
    return atoms


def _template(text: str) -> Tree:
    return parse_tree(text, [], [ARGUMENT.name], takes_unknowns=True)


@cache
def _simplest_monomials(
    n_columns: int, count: int, allowed: tuple[float, ...]
) -> tuple[Floats, Floats]:
    """Their exponents, as monomials by columns, and their penalties."""
    monomials = []
    for size in range(1, min(n_columns, 5) + 1):
        penalty = math.log(math.comb(n_columns, size)) / 2 + size * (settings.COLUMN_PENALTY + 0.7)
        options = []
        for powers in itertools.product(allowed, repeat=size):
            n_squares = sum(abs(power) != 1 for power in powers)
            if size < 4 or size + n_squares <= 5:
                # The square of a whole monomial is as simple as one square.
                n_paid = 1 if n_squares == size else n_squares
                options.append((penalty + _SQUARE_PENALTY * n_paid, powers))
        for columns in itertools.combinations(range(n_columns), size):
            monomials += [(total, columns, powers) for total, powers in options]
    monomials = sorted(monomials, key=lambda entry: entry[0])[:count]
    exponents = np.zeros((len(monomials), n_columns))
    for row, (_, columns, powers) in zip(exponents, monomials, strict=True):
        row[list(columns)] = powers
    return exponents, np.array([penalty for penalty, _, _ in monomials])


class Catalogue:
    """Atoms in some `columns`. The arguments of its functions are monomials and differences."""

    def __init__(
        self,
        sample: Sample,
        columns: list[int],
        n_monomials: int,
        request: Request,
        powers: tuple[float, ...] = (1, -1, 2, -2),
    ) -> None:
        self._sample, self._columns, self._request = sample, columns, request
        self._names = [str(getattr(sample.columns[index][0], "name", "")) for index in columns]
        exponents, penalties = _simplest_monomials(len(columns), n_monomials, powers)
        # A dimensionless group, or its inverse, counts as simple as a single column.
        groups = request.units.groups(self._names)
        if rows := [[group.get(name, 0) for name in self._names] for group in groups]:
            exponents = np.vstack([exponents, rows, np.negative(rows)])
            penalties = np.append(penalties, np.full(2 * len(rows), penalties[0]))
        self._exponents, inputs = exponents, sample.values[columns]
        values = np.exp(exponents @ sample.logs[columns])
        if (inputs <= 0).any():
            # The logarithms lost the signs and the zeros.
            values *= 1 - 2 * ((exponents % 2) @ (inputs < 0) % 2)
            values[(exponents > 0) @ (inputs == 0)] = 0
            values[(exponents < 0) @ (inputs == 0)] = np.nan
        self._monomials = Atoms(values, penalties, self._monomial)
        self._arguments = _concatenate([self._monomials, *self._differences(n_monomials)])

    def factors(self, only_waves: bool = False) -> Atoms:
        """Factors such as `1 + m` and `sin(m)`. Their values are the logarithms of their sizes."""
        values = np.abs(self._arguments.values)
        sizes = _Sizes(values.min(axis=1), np.median(values[:, :40], axis=1), values.max(axis=1))
        parts = [] if only_waves else list(self._patterns())
        for text in _WAVES if only_waves else _TEMPLATES:
            template = _template(text)
            if nonlinear_operators(template) <= self._request.operators:
                penalty = settings.FACTOR_PENALTY + len(template) / 2
                for arguments, rate, extra in self._rates(text, sizes, not only_waves):
                    rates = [rate] * len(unknowns_of(template))
                    parts.append(self._apply(template, arguments, rates, penalty + extra))
        for part in parts:
            np.log(np.abs(part.values, out=part.values) + np.float32(1e-30), out=part.values)
        if "exp" in self._request.operators:
            # Its logarithm is its argument, so the linear fit gives the rate itself.
            arguments, penalty = self._dimensionless, settings.FACTOR_PENALTY + 2
            atoms = self._apply(_template("exp(?*x)"), arguments, [1 / sizes.most], penalty)
            logs = self._arguments.values[arguments] / sizes.most[arguments, None]
            parts.append(atoms._replace(values=logs.astype(np.float32)))
        return _zero_undefined(_concatenate([no_atoms(self._sample), *parts]))

    def _rates(self, text: str, sizes: _Sizes, scans: bool) -> Iterator[tuple[Ints, Any, float]]:
        """For a template: which arguments to try, with what rate, and at what extra penalty."""
        pure, exponents, penalties = self._dimensionless, self._exponents, self._arguments.penalties
        if text == "1 + ?*x":
            # `1 + 1/x` is `1 + x` over a monomial, so it says nothing new.
            leading = exponents[range(len(exponents)), (exponents != 0).argmax(axis=1)]
            yield np.setdiff1d(pure, np.flatnonzero(leading < 0)), 1.0, 0.0
        else:
            yield pure, 1.0, 0.0
        simple = pure[penalties[pure] <= np.quantile(penalties, 0.5)]
        for rate in _TEMPLATES[text](sizes):
            yield pure if text in _WAVES else simple, rate, _RATE_PENALTY
        if text in _WAVES and scans:
            # Monomials of low degree also try up to four turns, and angles in turns or degrees.
            is_low = (exponents >= 0).all(axis=1) & (exponents.sum(axis=1) <= 2)
            low_degree = np.intersect1d(pure, np.flatnonzero(is_low))
            for radians in (1, *np.arange(1.5, 25, 0.75)):
                yield low_degree, radians / sizes.most, 6.0
            for half_turns in (1, 2, 1 / 180):
                yield low_degree, half_turns * math.pi, 3.0

    def terms(self) -> Atoms:
        """Monomials, also times a function of one column or difference. Each has a size of 1."""
        intercept = Atoms(np.ones((1, len(self._sample.target))), np.zeros(1), lambda _: Product())
        patterns = (self._times_monomials(p, 4 * len(self._columns)) for p in self._patterns())
        atoms = _concatenate([intercept, self._arguments, *self._function_terms(), *patterns])
        values = atoms.values / np.abs(atoms.values).max(axis=1, keepdims=True)
        penalties = atoms.penalties + settings.PRODUCT_PENALTY + 2
        return _zero_undefined(Atoms(values.astype(np.float32), penalties, atoms.build))

    def _function_terms(self) -> Iterator[Atoms]:
        exponents, n_monomials = self._exponents, len(self._exponents)
        is_column = (np.count_nonzero(exponents, axis=1) == 1) & (exponents.sum(axis=1) == 1)
        # The bare differences are the cheapest of the arguments that follow the monomials.
        penalties = self._arguments.penalties[n_monomials:]
        is_difference = penalties == penalties.min(initial=np.inf)
        arguments = np.flatnonzero(np.append(is_column, is_difference))
        for name, index in itertools.product(_FUNCTIONS_IN_TERMS, arguments):
            is_allowed = name in ("sqrt", "abs") or index in self._dimensionless
            does_nothing = name == "abs" and not (self._arguments.values[index] < 0).any()
            if name not in self._request.operators or not is_allowed or does_nothing:
                continue
            penalty = settings.FACTOR_PENALTY + 1.5
            atom = self._apply(_template(f"{name}(x)"), np.array([index]), [], penalty)
            if not np.isfinite(atom.values).all():
                continue
            count = n_monomials // (8 * len(self._columns))
            if name in ("sin", "cos") and index < n_monomials:
                count = max(100, n_monomials // len(self._columns))
            used = np.flatnonzero(exponents[index]).tolist() if index < n_monomials else []
            yield self._times_monomials(atom, count, used)

    def _monomial(self, index: int) -> Product:
        return monomial(dict(zip(self._columns, self._exponents[index].tolist(), strict=True)))

    def _times_monomials(self, atom: Atoms, count: int, used: Sequence[int] = ()) -> Atoms:
        """One atom, alone and times the `count` simplest monomials without the `used` columns."""
        indices = np.flatnonzero(~self._exponents[:, list(used)].any(axis=1))[:count]

        def build(index: int) -> Product:
            multiplier = self._monomial(indices[index - 1]) if index else Product()
            return multiply(multiplier, atom.build(0))

        values = np.vstack([atom.values, self._monomials.values[indices] * atom.values])
        penalties = atom.penalties[0] + np.append(0, self._monomials.penalties[indices])
        return Atoms(values, penalties, build)

    def _differences(self, n_monomials: int) -> Iterator[Atoms]:
        """The differences of columns of like size and unit, and their squares, times monomials."""
        values, n_columns = self._sample.values[self._columns], len(self._columns)
        sizes = np.abs(values).mean(axis=1)

        def build(a: int, b: int, power: int, _: int) -> Product:
            first, second = monomial({self._columns[a]: 1}), monomial({self._columns[b]: 1})
            second.scale.value = -1
            return in_brackets([first, second], fixed_number(power))

        for a, b in itertools.combinations(range(n_columns), 2):
            are_near = max(sizes[a], sizes[b]) < 4 * min(sizes[a], sizes[b])
            if not (are_near and self._request.units.are_alike(self._names[a], self._names[b])):
                continue
            count = min(4 * n_columns, n_monomials // n_columns**2)
            for power in (1, 2):
                penalty = settings.FACTOR_PENALTY + self._monomials.penalties[:1] * 2 + power / 2
                difference = values[[a]] - values[b]
                atom = Atoms(difference**power, penalty, partial(build, a, b, power))
                yield self._times_monomials(atom, count, (a, b))

    def _patterns(self) -> Iterator[Atoms]:
        """One atom for each of the user's patterns, each column and each guess at its constants."""
        for pattern, unit in itertools.product(self._request.patterns, np.eye(len(self._columns))):
            argument = np.flatnonzero((self._exponents == unit).all(axis=1))[:1]
            for guess in guesses_for(pattern, self._arguments.values[argument[0]]):
                yield self._apply(pattern, argument, list(guess), settings.FACTOR_PENALTY)

    def _apply(
        self, template: Tree, arguments: Ints, constants: list[Any], penalty: float
    ) -> Atoms:
        """A template at some arguments. A constant is one number, or one for each argument."""
        n_arguments = len(self._arguments.penalties)
        constants = [np.broadcast_to(values, n_arguments)[arguments] for values in constants]
        # Every number becomes a variable, which keeps the arithmetic in single precision.
        nodes, remaining = list(template), iter(constants)
        variables: dict[Any, Any] = {ARGUMENT: self._single_precision[arguments]}
        for index, node in enumerate(template):
            if isinstance(node, Constant | Unknown):
                value = node.value if isinstance(node, Constant) else next(remaining)[:, None]
                nodes[index] = Variable(f"c{index}")
                variables[nodes[index]] = np.float32(value)

        def build(index: int) -> Product:
            argument = self._arguments.build(arguments[index])
            return as_product(law_of(template, argument, [float(c[index]) for c in constants]))

        values = compute(tuple(nodes), variables)
        return Atoms(values, self._arguments.penalties[arguments] + penalty, build)

    @cached_property
    def _single_precision(self) -> Any:
        return self._arguments.values.astype(np.float32)

    @cached_property
    def _dimensionless(self) -> Ints:
        """The indices of the arguments that may stand in a function."""
        units, indices = self._request.units, range(len(self._arguments.penalties))
        if not units.known:
            return np.array(indices)
        arguments = map(self._arguments.build, indices)
        return np.flatnonzero([is_dimensionless(x, self._sample, units) for x in arguments])
