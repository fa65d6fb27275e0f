"""How the prediction responds to each effect, in the target's total units.

A response is the mean prediction if every row had the same value of one subject. The subject is a
column, with all the terms that read it, or else a whole term: an index, statistic or condition.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.explain.date_parts import with_parts_as_columns
from symbed.explain.effects import Effect, sums_of
from symbed.explain.labels import label_of
from symbed.explain.summary import aliases_of
from symbed.formula.algebra import summands_of
from symbed.formula.evaluator import evaluate
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Operator
from symbed.formula.table import Table
from symbed.formula.tree import (
    Column,
    Constant,
    Lookup,
    NumberLookup,
    Statistic,
    Tree,
    columns_of,
    count_nodes,
)
from symbed.model.model import Fitted
from symbed.outcomes import prediction_of

_AVERAGED_ROWS, _STEPS, _MOST_LEVELS, _MOST_PANELS = 200, 41, 12, 6
# A larger term is no index that a person could picture, so it is told by its columns.
_LARGEST_INDEX = 12


class Slopes(NamedTuple):
    """What one more of the `factor` adds to the sum, at each level of a `category`."""

    factor: str
    category: str
    by_level: dict[str, float]


class Response(NamedTuple):
    subject: str
    # The values that were tried: rising numbers, or levels.
    grid: list[Any]
    # The subject's value in each row.
    observed: Any
    # Values by outputs: the mean prediction, or each class's probability. Of two, the second's.
    means: Floats
    # The mean of the sums, before any clip, exp or softmax.
    scores: Floats
    # For a positive column and a numeric target: each row's prediction with a tenth more of it,
    # over its prediction as it is.
    tenth: Floats | None = None
    slopes: Slopes | None = None
    # The effects of the first sum that make this response.
    effects: tuple[Effect, ...] = ()

    @property
    def has_levels(self) -> bool:
        return isinstance(self.grid[0], str)


def responses_of(fitted: Fitted, frame: pd.DataFrame, most: int) -> list[Response]:
    """The largest first. There are none without a prediction."""
    if not (fitted.model.head and fitted.model.n_features):
        return []
    with np.errstate(all="ignore"):
        probe = _Probe(*with_parts_as_columns(fitted, frame))
        found = list(probe.responses(2 * most, sums_of(fitted.model)[0].effects))
    usable = [
        response
        for response in found
        if len(response.grid) > 1 and np.isfinite(response.means).all()
    ]
    moving = [response for response in usable if np.ptp(response.means, axis=0).any()]
    return sorted(moving, key=lambda response: -np.ptp(response.means, axis=0).max())[:most]


class Interaction(NamedTuple):
    """One column's response, at each of a few values of another."""

    by: str
    panels: list[tuple[Any, Response]]


def interactions_of(fitted: Fitted, frame: pd.DataFrame, most: int) -> list[Interaction]:
    """For the products and ratios of two columns, in the order of the model's terms."""
    if not fitted.model.head or fitted.model.is_one_equation:
        return []
    fitted, frame = with_parts_as_columns(fitted, frame)
    terms = [effect.tree for total in sums_of(fitted.model) for effect in total.effects]
    pairs = {
        frozenset(names): names
        for term in terms
        if len(names := columns_of(term)) == 2 and not any(isinstance(n, Statistic) for n in term)
    }
    sample, table, found = frame.iloc[:: -(-len(frame) // _AVERAGED_ROWS)], Table(frame), []
    for names in list(pairs.values())[:most]:
        by, along = sorted(names, key=lambda name: (name in fitted.fills, frame[name].nunique()))
        if by in fitted.fills:
            known = table.numbers(by)[~table.is_missing(by)]
            values = np.unique(np.quantile(known, [0.05, 0.5, 0.95], method="nearest")).tolist()
        else:
            values = list(table.texts(by).value_counts().index[:_MOST_PANELS])
        with np.errstate(all="ignore"):
            probes = [_Probe(fitted, sample.assign(**{by: value})) for value in values]
            each = [probe.of_column(along) for probe in probes if len(probe.rows)]
        if len(each) == len(values) > 1 and all(
            r.grid[1:] and np.isfinite(r.means).all() for r in each
        ):
            found.append(Interaction(by, list(zip(values, each, strict=True))))
    return found


class _Probe:
    def __init__(self, fitted: Fitted, frame: pd.DataFrame) -> None:
        self._fitted, self._frame, self._sums = fitted, frame, sums_of(fitted.model)
        self._outcome = prediction_of(fitted.model)
        self._terms = list(dict.fromkeys(e.tree for total in self._sums for e in total.effects))
        self._weights = np.zeros((len(self._terms), len(self._sums)))
        for place, total in enumerate(self._sums):
            for effect in total.effects:
                self._weights[self._terms.index(effect.tree), place] += effect.weight
        self._values = self._evaluate(self._terms, frame)
        finite = np.flatnonzero(np.isfinite(self._values).all(axis=1))
        self.rows = finite[:: -(-len(finite) // _AVERAGED_ROWS) or 1]
        intercepts = np.array([total.intercept for total in self._sums])
        self._scores = self._values[self.rows] @ self._weights + intercepts

    def responses(self, most: int, written: list[Effect]) -> Iterator[Response]:
        """`written` are the first sum's effects, as the model prints them."""
        if not len(self.rows):
            return
        sizes = deviation(self._values[self.rows], 0) * np.abs(self._weights).max(axis=1)
        subjects = [s for n in np.argsort(-sizes, kind="stable") for s in self._subjects(n)]
        for subject in list(dict.fromkeys(subjects))[:most]:
            if isinstance(subject, str):
                response, places = self.of_column(subject), self._readers(subject)
            else:
                response, places = self._of_term(subject), [subject]
            trees = {self._terms[place] for place in places}
            effects = zip(self._sums[0].effects, written, strict=True)
            yield response._replace(effects=tuple(w for e, w in effects if e.tree in trees))

    def _subjects(self, place: int) -> tuple[int | str, ...]:
        term = self._terms[place]
        names = columns_of(term)
        if any(isinstance(node, Statistic) for node in term):
            return (place,)
        if names and self._fitted.by_name[names[0]].kind == "date":
            return (place,)
        if len(names) == 1:
            is_alone = len(self._readers(names[0])) == 1 or _code_of(term, names[0]) is not None
            return (place,) if is_alone and self._is_condition(place) else names
        is_whole = self._fitted.model.is_one_equation
        return names if is_whole or count_nodes(term) > _LARGEST_INDEX else (place,)

    def _is_condition(self, place: int) -> bool:
        return set(np.unique(self._values[:, place])) == {0.0, 1.0}

    def _readers(self, name: str) -> list[int]:
        return [place for place, term in enumerate(self._terms) if name in columns_of(term)]

    def _of_term(self, place: int) -> Response:
        label, observed = (
            label_of(self._terms[place], aliases_of(self._fitted)),
            self._values[:, place],
        )
        is_condition = self._is_condition(place)
        grid = np.array([0.0, 1.0]) if is_condition else _grid(observed)
        moves = (grid[:, None] - observed[self.rows])[:, :, None] * self._weights[place]
        if is_condition:
            return self._response(label, ["no", "yes"], np.where(observed, "yes", "no"), moves)
        response = self._response(label, grid.tolist(), observed, moves)
        term = summands_of(self._terms[place])[0]
        tables = [
            factor[0] for factor in term.above if isinstance(factor[0], Lookup) and not factor[1:]
        ]
        if not tables or len(term.above) == 1:
            return response
        rest = term._replace(above=tuple(f for f in term.above if f != (tables[0],))).tree
        slopes = {
            level: weight * self._weights[place, 0] for level, weight in tables[0].table.items()
        }
        return response._replace(
            slopes=Slopes(label_of(rest, aliases_of(self._fitted)), tables[0].column, slopes)
        )

    def of_column(self, name: str) -> Response:
        table, count = Table(self._frame), len(self.rows)
        if name not in self._fitted.fills:
            texts = table.texts(name)
            levels = self._levels(name, list(texts.value_counts().index))
            moves = self._moves(name, np.repeat(np.array(levels, object), count))
            return self._response(name, levels, texts.fillna("").to_numpy(str), moves)
        observed = table.numbers(name)
        codes = [code for term in self._terms if (code := _code_of(term, name)) is not None]
        has_table = any(
            isinstance(n, NumberLookup) and n.column == name for n in sum(self._terms, ())
        )
        # A code is told by itself, and between the values of a table there are no rows.
        observed = np.where(np.isin(observed, codes), np.nan, observed)
        grid = np.unique(observed[np.isfinite(observed)]) if has_table else _grid(observed)
        response = self._response(
            name, grid.tolist(), observed, self._moves(name, grid.repeat(count))
        )
        if codes or has_table or not (self._outcome.is_amount and len(grid) and grid[0] > 0):
            return response
        cells = np.nan_to_num(observed[self.rows], nan=self._fitted.fills[name])
        before, after = (self._scores + self._moves(name, cells * times)[0] for times in (1, 1.1))
        return response._replace(tenth=self._outcome.ratios(before, after)[:, 0])

    def _levels(self, name: str, commonest: list[str]) -> list[str]:
        """Of too many, the commonest, and then those of the largest weights."""
        nodes = sum(self._terms, ())
        tables = (n.table for n in nodes if isinstance(n, Lookup) and n.column == name)
        weights = next(tables, {}) if len(commonest) > _MOST_LEVELS else {}
        first, others = commonest[:1], commonest[1:]
        return [*first, *sorted(others, key=lambda k: -abs(weights.get(k, 0)))][:_MOST_LEVELS]

    def _moves(self, name: str, cells: Any) -> Floats:
        """Tries by rows by sums. `cells` holds the column for all the rows, once for each try."""
        places, count = self._readers(name), len(self.rows)
        terms, rows = [self._terms[n] for n in places], np.tile(self.rows, len(cells) // count)
        changed = self._frame[list(columns_of(sum(terms, ())))].iloc[rows].copy()
        changed[name] = cells
        moves = (self._evaluate(terms, changed) - self._values[:, places][rows]) @ self._weights[
            places
        ]
        return np.asarray(moves.reshape(len(cells) // count, count, len(self._sums)))

    def _evaluate(self, terms: list[Tree], frame: pd.DataFrame) -> Floats:
        return evaluate(terms, Table(frame), self._fitted.fills, self._fitted.model.floors)

    def _response(self, subject: str, grid: list[Any], observed: Any, moves: Floats) -> Response:
        scores = self._scores + moves
        means = self._outcome.means(scores).mean(axis=1)
        return Response(subject, grid, observed, means, scores.mean(axis=1))


def _grid(values: Floats) -> Floats:
    """The ends are cut, so that one outlier does not take the whole plot."""
    finite = values[np.isfinite(values)]
    if len(distinct := np.unique(finite)) <= _MOST_LEVELS:
        return distinct
    low, high = np.quantile(finite, [0.01, 0.99], method="nearest")
    low, high = (low, high) if low < high else distinct[[0, -1]]
    return np.linspace(float(low), float(high), _STEPS)


def _code_of(term: Tree, name: str) -> float | None:
    match term:
        case (Column(column), Constant(value), Operator(name="eq")) if column == name:
            return value
    return None
