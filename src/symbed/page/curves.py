"""Charts of a model that reads one number, and maybe a category, through its rows."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.formula.number_words import amount_text
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted
from symbed.model.results import outputs_of
from symbed.outcomes import outcome_of
from symbed.page.charts import Chart, Series, chart
from symbed.page.palette import COLOURS, GREY
from symbed.page.values import short
from symbed.tables.schema import tidy_table

# The most rows that are drawn, and the points of a curve: in a chart, and in a small multiple.
_MOST_DOTS, _MOST_POINTS = 1000, 200
_MOST_SMALL_DOTS, _MOST_SMALL_POINTS = 100, 40
# So many curves crowd one chart, so each level also gets a small one.
_CROWDED, _MOST_MULTIPLES = 4, 400


class _Scatter(NamedTuple):
    """The rows that a curve is drawn through."""

    column: str
    category: str | None
    target: str
    # Each row's position on the axis, its target, and its level.
    x: Floats
    y: Floats
    levels: Any
    # On a log scale, where 0 stands: a decade below the rest. It is None on a linear scale.
    zero: float | None

    def chart(self, series: list[Series], y_title: str, y_range: Any = ()) -> Chart:
        x_title = self.column if self.zero is None else f"{self.column} (log scale)"
        return chart((x_title, y_title), series, (self._tick_text, amount_text), y_range=y_range)

    def _tick_text(self, value: float, digits: int) -> str:
        if self.zero is None:
            return amount_text(value, digits)
        return amount_text(10**value if value > self.zero else 0.0, 2)

    def predict(self, fitted: Fitted, levels: Any, count: int) -> tuple[Floats, pd.DataFrame]:
        """A grid along the axis, and the model's outputs on it for each level in turn."""
        grid = np.linspace(np.nanmin(self.x), np.nanmax(self.x), count)
        cells = {self.column: np.tile(grid if self.zero is None else 10**grid, len(levels))}
        if self.category:
            cells[self.category] = np.repeat(levels, count)
        return grid, outputs_of(fitted.model, fitted.fills, Table(cells))


def _scatter_of(assessment: Assessment) -> _Scatter | None:
    fitted, outcome = assessment._fitted, assessment._problem.outcome
    numbers, model = list(fitted.fills), fitted.model
    is_curve = outcome_of(model).is_amount and len(numbers) == 1 and len(model.columns) < 3
    if not (outcome and is_curve) or model.exposure or fitted.by_name[numbers[0]].kind == "date":
        return None
    table = tidy_table(Table(assessment._problem.frame), fitted.columns)
    x, y = table.numbers(numbers[0]), outcome.target.to_numpy(float)
    if len(np.unique(x[~np.isnan(x)])) < 4:
        return None
    category = next((name for name in model.columns if name != numbers[0]), None)
    levels = table.texts(category).to_numpy(str) if category else np.full(len(x), "")
    least, largest, zero = x[x > 0].min(initial=np.inf), np.nanmax(x), None
    # A column that spans two decades, and crowds its low end as doses do, gets a log scale.
    if np.nanmin(x) >= 0 and largest > 100 * least and np.nanmedian(x) < largest / 8:
        zero = float(np.floor(np.log10(least)) - 1)
        x = np.log10(np.maximum(x, 10**zero))
    return _Scatter(numbers[0], category, outcome.target_name, x, y, levels, zero)


def fitted_curve(assessment: Assessment) -> tuple[Chart, Chart] | None:
    """The curve with its prediction band, and its residuals, if each level can have a colour."""
    rows, fitted = _scatter_of(assessment), assessment._fitted
    if rows is None or len(levels := np.unique(rows.levels)) > len(COLOURS):
        return None
    outputs = outputs_of(fitted.model, fitted.fills, Table(assessment._problem.frame))
    residuals = rows.y - outputs["prediction"].to_numpy()
    is_drawn = np.arange(len(rows.x)) % math.ceil(len(rows.x) / _MOST_DOTS) == 0
    with_band = with_interval(fitted, 0.9 if fitted.model.spreads else None)
    fit_series = []
    residual_series = [Series([np.nanmin(rows.x), np.nanmax(rows.x)], [0, 0], GREY, "dashes")]
    for level, colour in zip(levels, COLOURS, strict=False):
        grid, outputs = rows.predict(with_band, [level], _MOST_POINTS)
        if fitted.model.spreads:
            outline: Floats = np.append(outputs["low"], outputs["high"][::-1])
            fit_series.append(Series(np.append(grid, grid[::-1]), outline, colour, "band"))
        is_dot = is_drawn & (rows.levels == level)
        fit_series.append(Series(grid, outputs["prediction"], colour, name=short(level)))
        fit_series.append(Series(rows.x[is_dot], rows.y[is_dot], colour, "dots"))
        residual_series.append(Series(rows.x[is_dot], residuals[is_dot], colour, "dots"))
    return rows.chart(fit_series, rows.target), rows.chart(residual_series, "Actual less predicted")


def small_multiples(assessment: Assessment) -> list[tuple[str, Chart]]:
    """A small chart for each level that has a curve of its own, all on the same scales."""
    curve = assessment._fitted.model.curve
    if not (curve and curve.category and (rows := _scatter_of(assessment))):
        return []
    levels = list(dict.fromkeys(c.level for c in curve.constants if c.level))[:_MOST_MULTIPLES]
    if len(levels) < _CROWDED:
        return []
    grid, outputs = rows.predict(assessment._fitted, levels, _MOST_SMALL_POINTS)
    lines = np.split(outputs["prediction"].to_numpy(), len(levels))
    y_range, charts = (np.nanmin(rows.y), np.nanmax(rows.y)), []
    for level, line in zip(levels, lines, strict=True):
        dots = np.flatnonzero(rows.levels == level)[:_MOST_SMALL_DOTS]
        series = [Series(grid, line), Series(rows.x[dots], rows.y[dots], GREY, "dots")]
        charts.append((level, rows.chart(series, rows.target, y_range)))
    return charts
