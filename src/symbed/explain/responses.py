"""Partial dependence (Friedman, 2001): how the prediction responds to each effect.

A response is the mean prediction if every row had the same value of one subject. The subject is a
column, with all the terms that read it, or else a whole term: an index, statistic or condition.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.explain.date_parts import with_parts_as_columns
from symbed.explain.effects import Effect, distinct_terms, sums_of
from symbed.explain.labels import label_of
from symbed.explain.summary import aliases_of
from symbed.formula.algebra import summands_of
from symbed.formula.evaluator import evaluate
from symbed.formula.magnitudes import standard_deviation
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
from symbed.tables.sampling import evenly_spaced

# A mean over this many rows, at this many values, is as smooth as a small plot can show.
_AVERAGED_ROWS, _STEPS = 200, 41
# More bars or panels than these would not fit in a figure.
_MOST_LEVELS, _MOST_PANELS = 12, 6
# A larger term is no index that a person could picture, so it is told by its columns.
_LARGEST_INDEX = 12


class Slopes(NamedTuple):
    """What one more of the `factor` adds to the linear predictor, at each level of a `category`."""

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
    # The mean linear predictors, before any clip, exp or softmax.
    scores: Floats
    # For a positive column and a numeric target: each row's prediction with a tenth more of it,
    # over its prediction as it is.
    ratios_for_tenth: Floats | None = None
    slopes: Slopes | None = None
    # The effects of the first sum that make this response.
    effects: tuple[Effect, ...] = ()

    @property
    def has_levels(self) -> bool:
        return isinstance(self.grid[0], str)


def responses_of(fitted: Fitted, frame: pd.DataFrame, most: int) -> list[Response]:
    """The responses that move the prediction most, the largest first. A map has none."""
    if not (fitted.model.glm and fitted.model.n_features):
        return []
    with np.errstate(all="ignore"):
        dependence = _PartialDependence(*with_parts_as_columns(fitted, frame))
        candidates = list(dependence.responses(2 * most, sums_of(fitted.model)[0].effects))
    moving = [response for response in candidates if _is_drawable(response) and _range(response)]
    return sorted(moving, key=_range, reverse=True)[:most]


def _is_drawable(response: Response) -> bool:
    return len(response.grid) > 1 and bool(np.isfinite(response.means).all())


def _range(response: Response) -> float:
    return float(np.ptp(response.means, axis=0).max())


class Interaction(NamedTuple):
    """One column's response, at each of a few values of another."""

    by: str
    panels: list[tuple[Any, Response]]


def interactions_of(fitted: Fitted, frame: pd.DataFrame, most: int) -> list[Interaction]:
    """Conditional plots for the products and ratios of two columns, in the order of the terms."""
    if not fitted.model.glm or fitted.model.is_one_equation:
        return []
    fitted, frame = with_parts_as_columns(fitted, frame)
    terms = [effect.tree for total in sums_of(fitted.model) for effect in total.effects]
    pairs = {
        frozenset(names): names
        for term in terms
        if len(names := columns_of(term)) == 2 and not _has_statistic(term)
    }
    sample, table = frame.iloc[evenly_spaced(len(frame), _AVERAGED_ROWS)], Table(frame)
    interactions = []
    for names in list(pairs.values())[:most]:
        # The panels go by a category, or else by the column that has fewer values.
        by, along = sorted(names, key=lambda name: (name in fitted.fills, frame[name].nunique()))
        if by in fitted.fills:
            known = table.numbers(by)[~table.is_missing(by)]
            values = np.unique(np.quantile(known, [0.05, 0.5, 0.95], method="nearest")).tolist()
        else:
            values = list(table.texts(by).value_counts().index[:_MOST_PANELS])
        with np.errstate(all="ignore"):
            panels = [_PartialDependence(fitted, sample.assign(**{by: value})) for value in values]
            responses = [panel.of_column(along) for panel in panels if len(panel.rows)]
        if len(responses) == len(values) > 1 and all(map(_is_drawable, responses)):
            interactions.append(Interaction(by, list(zip(values, responses, strict=True))))
    return interactions


def _has_statistic(term: Tree) -> bool:
    return any(isinstance(node, Statistic) for node in term)


class _PartialDependence:
    """Holds the terms' values in the rows, so that only those that change are computed again."""

    def __init__(self, fitted: Fitted, frame: pd.DataFrame) -> None:
        self._fitted, self._frame, self._sums = fitted, frame, sums_of(fitted.model)
        self._outcome = prediction_of(fitted.model)
        self._terms = distinct_terms(self._sums)
        self._nodes = [node for term in self._terms for node in term]
        self._weights = np.zeros((len(self._terms), len(self._sums)))
        for place, total in enumerate(self._sums):
            for effect in total.effects:
                self._weights[self._terms.index(effect.tree), place] += effect.weight
        self._values = self._evaluate(self._terms, frame)
        finite = np.flatnonzero(np.isfinite(self._values).all(axis=1))
        self.rows = finite[evenly_spaced(len(finite), _AVERAGED_ROWS)]
        intercepts = np.array([total.intercept for total in self._sums])
        self._scores = self._values[self.rows] @ self._weights + intercepts

    def responses(self, most: int, written: list[Effect]) -> Iterator[Response]:
        """The largest terms' responses. `written` are the first sum's effects, as printed."""
        if not len(self.rows):
            return
        sizes = standard_deviation(self._values[self.rows], 0) * np.abs(self._weights).max(axis=1)
        ranked = np.argsort(-sizes, kind="stable")
        subjects = [subject for place in ranked for subject in self._subjects(place)]
        for subject in list(dict.fromkeys(subjects))[:most]:
            if isinstance(subject, str):
                response, places = self.of_column(subject), self._terms_reading(subject)
            else:
                response, places = self._of_term(subject), [subject]
            trees = {self._terms[place] for place in places}
            pairs = zip(self._sums[0].effects, written, strict=True)
            effects = tuple(printed for effect, printed in pairs if effect.tree in trees)
            yield response._replace(effects=effects)

    def _subjects(self, place: int) -> tuple[int | str, ...]:
        """What is varied to show this term: the term itself, by its place, or its columns."""
        term = self._terms[place]
        names = columns_of(term)
        if _has_statistic(term) or (names and self._fitted.by_name[names[0]].kind == "date"):
            return (place,)
        if len(names) == 1:
            is_alone = (
                len(self._terms_reading(names[0])) == 1 or _code_of(term, names[0]) is not None
            )
            return (place,) if is_alone and self._is_condition(place) else names
        is_whole = self._fitted.model.is_one_equation
        return names if is_whole or count_nodes(term) > _LARGEST_INDEX else (place,)

    def _is_condition(self, place: int) -> bool:
        return set(np.unique(self._values[:, place])) == {0.0, 1.0}

    def _terms_reading(self, name: str) -> list[int]:
        return [place for place, term in enumerate(self._terms) if name in columns_of(term)]

    def _of_term(self, place: int) -> Response:
        label = label_of(self._terms[place], aliases_of(self._fitted))
        observed, is_condition = self._values[:, place], self._is_condition(place)
        grid = np.array([0.0, 1.0]) if is_condition else _grid(observed)
        changes = (grid[:, None] - observed[self.rows])[:, :, None] * self._weights[place]
        if is_condition:
            return self._response(label, ["no", "yes"], np.where(observed, "yes", "no"), changes)
        response = self._response(label, grid.tolist(), observed, changes)
        return response._replace(slopes=self._slopes(place))

    def _slopes(self, place: int) -> Slopes | None:
        """The slope at each level, if the term is a category's lookup times other factors."""
        term = summands_of(self._terms[place])[0]
        lookups = [tree[0] for tree in term.above if isinstance(tree[0], Lookup) and len(tree) == 1]
        if not lookups or len(term.above) == 1:
            return None
        lookup, coefficient = lookups[0], self._weights[place, 0]
        rest = term._replace(above=tuple(tree for tree in term.above if tree != (lookup,))).tree
        by_level = {level: weight * coefficient for level, weight in lookup.table.items()}
        return Slopes(label_of(rest, aliases_of(self._fitted)), lookup.column, by_level)

    def of_column(self, name: str) -> Response:
        table, count = Table(self._frame), len(self.rows)
        if name not in self._fitted.fills:
            texts = table.texts(name)
            levels = self._levels(name, list(texts.value_counts().index))
            changes = self._changes(name, np.repeat(np.array(levels, object), count))
            return self._response(name, levels, texts.fillna("").to_numpy(str), changes)
        observed = table.numbers(name)
        codes = [code for term in self._terms if (code := _code_of(term, name)) is not None]
        has_table = any(isinstance(n, NumberLookup) and n.column == name for n in self._nodes)
        # A code such as 999 has a response of its own. A table has no values between its keys.
        observed = np.where(np.isin(observed, codes), np.nan, observed)
        grid = np.unique(observed[np.isfinite(observed)]) if has_table else _grid(observed)
        changes = self._changes(name, grid.repeat(count))
        response = self._response(name, grid.tolist(), observed, changes)
        if codes or has_table or not (self._outcome.is_amount and len(grid) and grid[0] > 0):
            return response
        cells = np.nan_to_num(observed[self.rows], nan=self._fitted.fills[name])
        before, after = (self._scores + self._changes(name, cells * times)[0] for times in (1, 1.1))
        return response._replace(ratios_for_tenth=self._outcome.ratios(before, after)[:, 0])

    def _levels(self, name: str, commonest: list[str]) -> list[str]:
        """The levels to show: of too many, the commonest and those of the largest weights."""
        tables = (n.table for n in self._nodes if isinstance(n, Lookup) and n.column == name)
        weights = next(tables, {}) if len(commonest) > _MOST_LEVELS else {}
        first, others = commonest[:1], commonest[1:]
        return [*first, *sorted(others, key=lambda k: -abs(weights.get(k, 0)))][:_MOST_LEVELS]

    def _changes(self, name: str, cells: Any) -> Floats:
        """The changes in the linear predictors, as grid values by rows by sums.

        `cells` holds the column's new value in all the rows, for one grid value after another.
        """
        places, n_values = self._terms_reading(name), len(cells) // len(self.rows)
        terms, rows = [self._terms[place] for place in places], np.tile(self.rows, n_values)
        changed = self._frame[list(columns_of(sum(terms, ())))].iloc[rows].copy()
        changed[name] = cells
        differences = self._evaluate(terms, changed) - self._values[:, places][rows]
        changes = differences @ self._weights[places]
        return np.asarray(changes.reshape(n_values, len(self.rows), len(self._sums)))

    def _evaluate(self, terms: list[Tree], frame: pd.DataFrame) -> Floats:
        return evaluate(terms, Table(frame), self._fitted.fills, self._fitted.model.floors)

    def _response(self, subject: str, grid: list[Any], observed: Any, changes: Floats) -> Response:
        scores = self._scores + changes
        means = self._outcome.means(scores).mean(axis=1)
        return Response(subject, grid, observed, means, scores.mean(axis=1))


def _grid(values: Floats) -> Floats:
    """The values to try. The ends are cut, so that one outlier does not take the whole plot."""
    finite = values[np.isfinite(values)]
    if len(distinct := np.unique(finite)) <= _MOST_LEVELS:
        return distinct
    low, high = np.quantile(finite, [0.01, 0.99], method="nearest")
    low, high = (low, high) if low < high else distinct[[0, -1]]
    return np.linspace(float(low), float(high), _STEPS)


def _code_of(term: Tree, name: str) -> float | None:
    """The 999 of a term such as `(x == 999)`, or None."""
    match term:
        case (Column(column), Constant(value), Operator(name="eq")) if column == name:
            return value
    return None
