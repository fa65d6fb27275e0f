"""Charts of a model that reads one number, and maybe a category, through its rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.assessment.palette import COLOURS
from symbed.formula.number_words import amount_text
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted, Model
from symbed.model.results import outputs_of
from symbed.outcomes import outcome_of
from symbed.page.charts import GREY, Series, chart
from symbed.page.values import short
from symbed.tables.schema import tidied

Chart = dict[str, Any]
_MOST_DOTS, _POINTS = 1000, 200
# From so many levels, each has a small chart of its own: up to so many, of so many dots and points.
_CROWDED, _MOST_MULTIPLES, _SMALL_DOTS, _SMALL_POINTS = 4, 400, 100, 40
# A column that spans this factor is drawn on a log scale, as doses are.
_WIDE = 100


class _Rows(NamedTuple):
    fitted: Fitted
    frame: pd.DataFrame
    column: str
    category: str | None
    target: str
    # Each row's place on the axis, target and level.
    across: Floats
    actual: Floats
    levels: Any
    # On a log scale, 0 stands a decade below the rest.
    zero: float | None

    @property
    def titles(self) -> tuple[str, str]:
        return self.column if self.zero is None else f"{self.column} (log scale)", self.target

    def tick_text(self, value: float, digits: int) -> str:
        if self.zero is None:
            return amount_text(value, digits)
        return amount_text(10**value * (value > self.zero), 2)

    def along(self, model: Model, levels: Any, count: int) -> tuple[Floats, pd.DataFrame]:
        """Places on the axis, and the model's outputs there for each level in turn."""
        grid = np.linspace(np.nanmin(self.across), np.nanmax(self.across), count)
        cells = {self.column: np.tile(grid if self.zero is None else 10**grid, len(levels))}
        if self.category:
            cells[self.category] = np.repeat(levels, count)
        return grid, outputs_of(model, self.fitted.fills, Table(cells))


def _rows_of(assessment: Assessment) -> _Rows | None:
    fitted, rubric = assessment.estimator._fitted, assessment._problem.rubric
    numbers, model = list(fitted.fills), fitted.model
    is_curve = outcome_of(model).is_amount and len(numbers) == 1 and len(model.columns) < 3
    if not (rubric and is_curve) or model.exposure or fitted.by_name[numbers[0]].kind == "date":
        return None
    (name,), frame = numbers, assessment._problem.frame
    table, category = (
        tidied(Table(frame), fitted.columns),
        next((c for c in model.columns if c != name), None),
    )
    x = table.numbers(name)
    if len(np.unique(x[x == x])) < 4:
        return None
    levels = table.texts(category).to_numpy(str) if category else np.full(len(x), "")
    least, top, zero = x[x > 0].min(initial=np.inf), np.nanmax(x), None
    if np.nanmin(x) >= 0 and top > _WIDE * least and np.nanmedian(x) < top / 8:
        zero = float(np.floor(np.log10(least)) - 1)
        x = np.log10(np.maximum(x, 10**zero))
    return _Rows(
        fitted, frame, name, category, rubric.name, x, rubric.target.to_numpy(float), levels, zero
    )


def fitted_curve(assessment: Assessment) -> tuple[Chart, Chart] | None:
    """With its residuals, if there is a colour for each level."""
    if not (rows := _rows_of(assessment)) or len(levels := np.unique(rows.levels)) > len(COLOURS):
        return None
    fitted, model = rows.fitted, rows.fitted.model
    predicted = outputs_of(model, fitted.fills, Table(rows.frame))["prediction"].to_numpy()
    is_shown = np.arange(len(predicted)) % -(-len(predicted) // _MOST_DOTS) == 0
    banded = with_interval(fitted, 0.9 if model.spreads else None).model
    curves, residuals = (
        [],
        [Series([np.nanmin(rows.across), np.nanmax(rows.across)], [0, 0], GREY, "dashes")],
    )
    for level, colour in zip(levels, COLOURS, strict=False):
        (grid, outputs), is_level = (
            rows.along(banded, [level], _POINTS),
            is_shown & (rows.levels == level),
        )
        if model.spreads:
            outline: Floats = np.append(outputs["low"], outputs["high"][::-1])
            curves.append(Series(np.append(grid, grid[::-1]), outline, colour, "band"))
        curves.append(Series(grid, outputs["prediction"], colour, name=short(level)))
        curves.append(Series(rows.across[is_level], rows.actual[is_level], colour, "dots"))
        residuals.append(
            Series(rows.across[is_level], (rows.actual - predicted)[is_level], colour, "dots")
        )
    texts = rows.tick_text, amount_text
    return chart(rows.titles, curves, texts), chart(
        (rows.titles[0], "Actual less predicted"), residuals, texts
    )


def multiples_of(assessment: Assessment) -> list[tuple[str, Chart]]:
    """A small chart for each level that has a curve of its own, all on the same scales."""
    curve = assessment.estimator._fitted.model.curve
    if not (curve and curve.category and (rows := _rows_of(assessment))):
        return []
    levels = list(dict.fromkeys(c.level for c in curve.constants if c.level))[:_MOST_MULTIPLES]
    if len(levels) < _CROWDED:
        return []
    grid, outputs = rows.along(rows.fitted.model, levels, _SMALL_POINTS)
    ends, charts = (np.nanmin(rows.actual), np.nanmax(rows.actual)), []
    for level, line in zip(
        levels, np.split(outputs["prediction"].to_numpy(), len(levels)), strict=True
    ):
        places = np.flatnonzero(rows.levels == level)[:_SMALL_DOTS]
        series = [
            Series(grid, line),
            Series(rows.across[places], rows.actual[places], GREY, "dots"),
        ]
        charts.append(
            (level, chart(rows.titles, series, (rows.tick_text, amount_text), y_range=ends))
        )
    return charts
