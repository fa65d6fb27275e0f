"""The page's Bokeh figures. Those of rows start empty, and the script fills them by name."""

from typing import Any

import numpy as np
from bokeh.models import (
    ColumnDataSource,
    HoverTool,
    NumeralTickFormatter,
    PrintfTickFormatter,
)
from bokeh.plotting import figure

from symbed.assessment.assess import Assessment
from symbed.assessment.narrowing import narrowed
from symbed.assessment.palette import COLOURS
from symbed.formula.table import Table
from symbed.page.values import short
from symbed.tables.ordering import is_ordered, runs
from symbed.tables.training import Training, inputs_of, leaves_of

# Bokeh escapes the field, so a row's text stays text.
_TIP = '<div style="white-space: pre-line; font: 12px/1.4 system-ui, sans-serif">@tip</div>'
_MOST_STEPS = 1000


def _blank(name: str, height: int = 340, **options: Any) -> Any:
    plot = figure(
        name=name,
        height=height,
        sizing_mode="stretch_width",
        tools="",
        toolbar_location=None,
        **options,
    )
    plot.grid.grid_line_color, plot.outline_line_color = "#f0f0f0", "#d8d8d8"
    plot.axis.axis_line_color = plot.axis.minor_tick_line_color = None
    plot.axis.major_tick_line_color, plot.axis.axis_label_text_font_style = "#bbbbbb", "normal"
    plot.axis.axis_label_text_font = plot.axis.major_label_text_font = "system-ui, sans-serif"
    return plot


def rows(name: str) -> Any:
    plot, fields = _blank(name), ("x", "y", "colour", "marker", "tip")
    line = ColumnDataSource({"x": [], "y": []}, name=f"{name}-line")
    plot.line("x", "y", source=line, color="#999999", line_dash="dashed")
    source = ColumnDataSource({field: [] for field in fields}, name=f"{name}-rows")
    dots = plot.scatter(
        "x", "y", source=source, color="colour", marker="marker", size=6, alpha=0.75, line_width=0
    )
    plot.add_tools(HoverTool(renderers=[dots], tooltips=_TIP, limit=1))
    ring = ColumnDataSource({"x": [], "y": []}, name=f"{name}-picked")
    plot.scatter("x", "y", source=ring, size=16, fill_color=None, line_color="black", line_width=2)
    plot.axis.formatter = PrintfTickFormatter(format="%.4g")
    return plot


def front(points: list[dict[str, Any]], measure: str) -> Any:
    plot = _blank("front", x_axis_label="Nodes, with each list as one", y_axis_label=measure)
    fields = {
        "x": [point["nodes"] for point in points],
        "y": [point["score"] for point in points],
        "tip": [
            f"{point['size']}\n{point['heldOut']}" + "\nThe saved model" * point["isSaved"]
            for point in points
        ],
        "colour": [COLOURS[5 if point["isSaved"] else 0] for point in points],
        "marker": ["diamond" if point["isSaved"] else "circle" for point in points],
        "size": [20 if point["isSaved"] else 12 for point in points],
    }
    source = ColumnDataSource(fields, name="front-points")
    dots = plot.scatter(
        "x",
        "y",
        source=source,
        color="colour",
        marker="marker",
        size="size",
        nonselection_alpha=0.4,
    )
    plot.add_tools(HoverTool(renderers=[dots], tooltips=_TIP, limit=1))
    plot.yaxis.formatter = NumeralTickFormatter(format="0.[0]%")
    return plot


def progress(history: list[dict[str, Any]], unit: str) -> Any:
    plot = _blank("progress", 220, x_axis_label=unit, y_axis_label="Loss (lower is better)")
    steps = history[:: -(-len(history) // _MOST_STEPS)]
    plot.line(
        [s["step"] for s in steps], [s["loss"] for s in steps], color=COLOURS[0], line_width=2
    )
    return plot


def curve(assessment: Assessment) -> Any:
    """The mean of ordered columns, over a band for each formula that marks the columns it uses."""
    fitted = narrowed(assessment.estimator._fitted, assessment._problem.frame)
    rows = inputs_of(fitted.columns, Table(assessment._problem.frame.iloc[:500]))
    leaves = leaves_of(fitted.columns)
    stretches = runs(Training(fitted.columns, rows, leaves), rows)
    run = max((run for run in stretches if is_ordered(rows, run)), key=len, default=np.arange(0))
    names = [getattr(leaves[index], "name", "") for index in run]
    shares = assessment.shares[fitted.model.feature_names[: len(COLOURS)]].reindex(names).fillna(0)
    if not shares.to_numpy().any():
        return None
    plot, places, means = _blank("curve", 320), np.arange(len(run)), rows[:, run].mean(axis=0)
    every = slice(None, None, -(-len(run) // 2000))
    line = ColumnDataSource(
        {"x": places[every], "y": means[every], "tip": list(map(short, names[every]))}
    )
    drawn = plot.line("x", "y", source=line, color="#333333", line_width=2)
    plot.add_tools(HoverTool(renderers=[drawn], tooltips=_TIP, mode="vline", limit=1))
    lane = 0.09 * (np.ptp(means) or 1)
    for number, (name, share) in enumerate(shares.items()):
        edges = np.flatnonzero(np.diff(share.to_numpy() > 0, prepend=False, append=False)) - 0.5
        top, colour = means.min() - (number + 0.6) * lane, COLOURS[number]
        plot.quad(
            left=edges[::2],
            right=edges[1::2],
            top=top,
            bottom=top - 0.7 * lane,
            color=colour,
            line_width=2,
        )
        label = {"text_align": "right", "text_baseline": "middle", "text_font_size": "11px"}
        plot.text([-1], [top - 0.35 * lane], [name], x_offset=-4, **label)
    ticks = places[:: -(-len(run) // 5)].tolist()
    # A pair of dollar signs would be set as mathematics.
    labels = {tick: short(names[tick], 12).replace("$", "＄") for tick in ticks}
    plot.xaxis.ticker, plot.xaxis.major_label_overrides = ticks, labels
    plot.yaxis.axis_label, plot.x_range.range_padding = "Mean over rows", 0.15
    return plot
