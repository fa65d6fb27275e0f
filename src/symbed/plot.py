"""Figures for papers. Each function draws on matplotlib axes, or new ones, and returns them."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.patheffects import withStroke
from sklearn.utils.validation import check_is_fitted

from symbed.errors import SymbedError
from symbed.explain.dots import dots_of, top_markers
from symbed.explain.words import words_of
from symbed.export.drawing import places_of, points_of
from symbed.formula.formula import Formula
from symbed.model.results import scores_of
from symbed.outcomes.measures import is_amount
from symbed.page.palette import COLOURS, NON_LINEAR
from symbed.tables.target import per_row

__all__ = ["embedding", "front", "markers", "tree"]
# Once the colours run out, these symbols tell levels apart.
_SYMBOLS = "o^sDv"
# The largest dot, in square points, nearly fills its cell of a dot plot.
_DOT_AREA = 150
# So many characters of an axis's label, and entries of a legend, fit matplotlib's usual figure.
_LABEL_WIDTH, _LEGEND_HEIGHT = 56, 16


def embedding(
    estimator: Any, X: Any, color: Any = None, *, axes: tuple[int, int] = (0, 1), ax: Any = None
) -> Any:
    """Two features of the rows of `X`, or a strip for one. `color` has a value for each row.

    Without it, a model of clusters is coloured by them. Their top markers are written on it.
    """
    check_is_fitted(estimator)
    table, names = estimator._new_rows(X), estimator.get_feature_names_out()
    fitted = estimator._fitted
    features, has_clusters = fitted.positions(table), len(fitted.model.profiles) > 1
    if len(names) > 1 and not (len(axes) == 2 and set(axes) <= set(range(len(names)))):
        raise SymbedError(f"axes must be two numbers from 0 to {len(names) - 1}, not {axes}.")
    color = per_row(color)
    if color is not None and np.shape(color) != (len(features),):
        raise SymbedError("color takes a value for each row.")
    if is_by_cluster := has_clusters and color is None:
        # As objects, many numbered clusters are not taken for an amount.
        color = estimator.predict(X).astype(object)
    shown = list(axes) if len(names) > 1 else [0]
    ax = scatter(features[:, shown], color, ax)
    if is_by_cluster:
        ax.get_legend().set_title("Cluster")
    if has_clusters and len(shown) == 2:
        _name_clusters(ax, features[:, shown], fitted, table)
    words = words_of(fitted)
    for set_label, axis in zip((ax.set_xlabel, ax.set_ylabel), shown, strict=False):
        label = textwrap.fill(f"{names[axis]}: {words[axis].label}", _LABEL_WIDTH)
        set_label(label, parse_math=False)
    return ax


def _name_clusters(ax: Any, points: Any, fitted: Any, table: Any) -> None:
    """Writes each cluster's top markers above it, as a small cluster would be hidden by them."""
    clusters = scores_of(fitted, table).argmax(axis=1)
    halo = withStroke(linewidth=2.5, foreground="w")
    style = {"ha": "center", "va": "bottom", "size": 8, "path_effects": [halo], "parse_math": False}
    for cluster, text in enumerate(top_markers(fitted)):
        x, y = points[clusters == cluster].T
        if len(x):
            top = np.median(x), np.quantile(y, 0.95)
            ax.annotate(text.replace(", ", "\n"), top, (0, 4), textcoords="offset points", **style)
    ax.margins(0.1)


def markers(estimator: Any, X: Any, *, each: int = 3, ax: Any = None) -> Any:
    """A dot plot of up to so many markers of `each` cluster, in all the clusters.

    A dot's colour is the mean, scaled for each marker. Its area is the share of the cluster's rows
    that are above the marker's median, which for sparse counts is the share that express it.
    """
    check_is_fitted(estimator)
    fitted = estimator._fitted
    if len(fitted.model.profiles) < 2:
        raise SymbedError("markers takes a FormulaClusters that has found several clusters.")
    names, means, shares = dots_of(fitted, estimator._new_rows(X), max(1, each))
    size = 3 + 0.25 * len(names), 2.2 + 0.28 * len(means)
    ax = ax or pyplot.subplots(figsize=size, layout="constrained")[1]
    y, x = np.indices(means.shape)
    style = {"cmap": "Blues", "vmin": -0.1, "vmax": 1, "edgecolors": "0.5", "linewidths": 0.4}
    dots = ax.scatter(x, y, _DOT_AREA * shares, means, **style)
    ax.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
    ax.set_yticks(range(len(means)), list(map(str, fitted.model.choice.labels)), parse_math=False)
    ax.set(xlim=(-0.7, len(names) - 0.3), ylim=(len(means) - 0.4, -0.6), ylabel="Cluster")
    ax.figure.colorbar(dots, ax=ax, label="Mean, scaled", ticks=[0, 1])
    keys = [ax.scatter([], [], _DOT_AREA * share, "0.6") for share in (0.25, 0.5, 1)]
    location = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3, "frameon": False}
    ax.legend(keys, ["25%", "50%", "100%"], title="Rows above the median", **location)
    return ax


def scatter(points: Any, color: Any, ax: Any = None, legend: bool = True) -> Any:
    """Points in one or two dimensions, coloured by an amount or by levels."""
    ax = ax or pyplot.subplots(layout="constrained")[1]
    style = {"s": 12, "linewidths": 0, "alpha": 0.8}
    if points.shape[1] == 1:
        points = np.column_stack([points, np.random.default_rng(0).random(len(points))])
        ax.set_yticks([])
    if color is None:
        ax.scatter(*points.T, color=COLOURS[0], **style)
    elif is_amount(values := pd.Series(np.asarray(color))):
        ax.figure.colorbar(ax.scatter(*points.T, c=values, **style), ax=ax)
    else:
        codes, levels = pd.factorize(values, sort=True, use_na_sentinel=False)
        marks = [
            ax.scatter(
                *points[codes == code].T,
                color=COLOURS[code % len(COLOURS)],
                marker=_SYMBOLS[code // len(COLOURS) % len(_SYMBOLS)],
                **style,
            )
            for code in range(len(levels))
        ]
        if legend:
            _legend_beside(ax, marks, list(map(str, levels)))
    return ax


def _legend_beside(ax: Any, marks: list[Any], names: list[str]) -> None:
    legend = ax.legend(
        marks,
        names,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=math.ceil(len(names) / _LEGEND_HEIGHT),
        frameon=False,
        handletextpad=0.1,
        columnspacing=0.5,
        markerscale=1.5,
    )
    for text in legend.texts:
        text.set_parse_math(False)
    if ax.figure.get_layout_engine() is None:
        # Nothing else will make room, so the axes give some up, as they do for a colour bar.
        box = ax.get_position()
        share = min(0.5, legend.get_window_extent().width / ax.get_window_extent().width)
        ax.set_position([box.x0, box.y0, box.width * (1 - share), box.height])
        ax.set_in_layout(True)


def front(estimator: Any, *, ax: Any = None) -> Any:
    """The Pareto front: the score of the best model at each size, with the chosen one ringed."""
    check_is_fitted(estimator)
    if not hasattr(estimator, "front_"):
        raise SymbedError(f"A {type(estimator).__name__} model has one size only.")
    models, ax = estimator.front_, ax or pyplot.subplots()[1]
    ax.plot(models["n_nodes"], models["score"], "o", color=COLOURS[0])
    chosen = models[models["chosen"]]
    ax.plot(chosen["n_nodes"], chosen["score"], "o", ms=13, mfc="none", mec=COLOURS[5], mew=2)
    ax.set(xlabel="Size, in nodes", ylabel="Score on the training rows")
    return ax


def tree(formula: Formula, *, ax: Any = None) -> Any:
    """A formula as a tree, with its non-linear operators shaded."""
    if not isinstance(formula, Formula):
        raise SymbedError("tree takes a Formula: one of an estimator's formulas_, or from parse.")
    points = points_of(formula._tree)
    positions = places_of(points)
    width, depth = _extent(formula)
    ax = ax or pyplot.subplots(figsize=tree_size(formula))[1]
    for point, (x, y) in zip(points, positions, strict=True):
        for child in point.children:
            ax.plot([x, positions[child][0]], [y, positions[child][1]], color="0.6", lw=1, zorder=1)
        shape = "square" if point.kind == "leaf" else "round"
        fill = NON_LINEAR if point.kind == "non-linear" else "w"
        box = {"boxstyle": shape, "fc": fill, "ec": "0.4"}
        ax.text(x, y, point.label, ha="center", va="center", size=8, bbox=box, parse_math=False)
    ax.set(xlim=(0, width), ylim=(depth + 0.5, -0.5))
    ax.set_axis_off()
    return ax


def tree_size(formula: Formula) -> tuple[float, float]:
    """The inches that `tree` needs, so that labels do not overlap."""
    width, depth = _extent(formula)
    return min(600, 1 + 0.085 * width), 1 + 0.5 * depth


def _extent(formula: Formula) -> tuple[float, int]:
    """A tree's width in characters, and its depth."""
    points = points_of(formula._tree)
    centres, depths = zip(*places_of(points), strict=True)
    ends = (x + len(point.label) / 2 + 2 for point, x in zip(points, centres, strict=True))
    return max(ends), max(depths)
