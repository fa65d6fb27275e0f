"""Partial dependence plots of a predictor's effects and interactions, for `meaning.html`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.explain.responses import Response, interactions_of, responses_of
from symbed.explain.sentences import sentence_of
from symbed.explain.subjects import date_part_text, ticks_of, title_of
from symbed.explain.summary import aliases_of, for_the_screen
from symbed.formula.number_words import amount_text, digits_for
from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.model.model import Fitted
from symbed.outcomes import prediction_of
from symbed.page.charts import Series, chart, percent
from symbed.page.palette import COLOURS
from symbed.page.values import short

_MOST_TARGETS, _MOST_EFFECTS, _MOST_INTERACTIONS, _MOST_TERMS = 12, 24, 3, 4
# An effect is stable if this share of the searches select it, as the page says: half.
STABLE = 0.5
# The frame of an effect's plot in the units of its SVG, and the bins of the histogram under it,
# as `meaning.html` has them.
_LEFT, _WIDTH, _BOTTOM, _HEIGHT, _BINS = 56, 236, 108, 100, 24


def effects_view(assessment: Assessment) -> list[dict[str, Any]]:
    """For each target that has any effect, its `name`, its `plots` and its `interactions`."""
    fitted, problem, views = assessment._fitted, assessment._problem, []
    if not (fitted.model.glm and problem.outcome):
        return []
    for name, model in problem.outcome.by_target()[:_MOST_TARGETS]:
        single, target = replace(fitted, model=model), short(name or problem.outcome.target_name)
        if responses := responses_of(single, problem.frame, _MOST_EFFECTS):
            view = {
                "name": target,
                "y_title": prediction_of(model).axis_label(target, short),
                "plots": _plots(single, responses, assessment.effects, target),
                "interactions": _interactions(single, problem.frame, target),
            }
            views.append(view)
    return views


def _plots(
    fitted: Fitted, responses: list[Response], stability: pd.DataFrame, target: str
) -> list[dict[str, Any]]:
    """They share one scale, so that a small effect looks small."""
    outcome = prediction_of(fitted.model)
    limits = outcome.axis_limits(np.vstack([response.means for response in responses]))
    classes, digits = outcome.curve_names(), digits_for(limits)

    def text_of(mean: float) -> str:
        # The foot of an axis is exactly 0, which no probability is.
        return outcome.mean_text(mean, digits) if mean or outcome.is_amount else "0%"

    plots = []
    for response in responses:
        curves = _curves_to_draw(response)
        heights = (response.means[:, curves] - limits[0]) / np.ptp(limits)
        plot: dict[str, Any] = {
            "sentence": sentence_of(fitted.model, response, target),
            "subject": title_of(response),
            "caution": _caution(response, stability),
            "terms": _terms(fitted, response),
            "legend": [
                (short(classes[curve], 20) if classes else "", COLOURS[curve % len(COLOURS)])
                for curve in curves
            ],
        }
        if response.has_levels:
            means, levels = response.means[:, curves[0]], response.grid
            shares = [np.mean(response.observed == level) for level in levels]
            order = range(2) if levels == ["no", "yes"] else np.argsort(-means)
            plot["levels"] = [
                (levels[n], heights[n, 0], text_of(means[n]), shares[n]) for n in order
            ]
        else:
            plot |= _lines(response, heights)
            plot["y_ticks"] = list(map(text_of, (limits[0], limits.mean(), limits[1])))
        plots.append(plot)
    return plots


def _curves_to_draw(response: Response) -> list[int]:
    """Of many classes: the two that the sentence names, and the one that moves most besides."""
    by_range = np.argsort(-np.ptp(response.means, axis=0), kind="stable")
    if response.has_levels:
        return [int(by_range[0])]
    gains = response.means[-1] - response.means[0]
    return list(dict.fromkeys(map(int, [gains.argmax(), gains.argmin(), *by_range])))[:3]


def _caution(response: Response, stability: pd.DataFrame) -> str:
    """A warning if most of the repeated searches selected none of the effect's terms."""
    terms = {to_text(effect.tree) for effect in response.effects}
    frequency = stability["returns"][stability["term"].isin(terms)].astype(float).max()
    if response.scores.shape[1] == 1 and frequency < STABLE:
        return f"Unstable: only {frequency:.0%} of the repeated searches found this effect."
    return ""


def _terms(fitted: Fitted, response: Response) -> list[str]:
    """The effect's weighted terms. One equation, or a sum for each class, is shown elsewhere."""
    if fitted.model.is_one_equation or response.scores.shape[1] > 1:
        return []
    aliases = aliases_of(fitted)
    return [
        for_the_screen(effect.weighted_tree, aliases) for effect in response.effects[:_MOST_TERMS]
    ]


def _lines(response: Response, heights: Floats) -> dict[str, Any]:
    """The coordinates of the curves, of a histogram of the rows, and of the ticks."""
    grid = np.array(response.grid)

    def x_of(values: Any) -> Any:
        return _LEFT + _WIDTH * (values - grid[0]) / np.ptp(grid)

    observed = response.observed[np.isfinite(response.observed)]
    counts = np.histogram(observed, np.linspace(grid[0], grid[-1], _BINS + 1))[0]
    return {
        "lines": [
            " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(x_of(grid), curve, strict=True))
            for curve in _BOTTOM - _HEIGHT * heights.T
        ],
        "histogram": [
            (round(_LEFT + _WIDTH * index / _BINS, 1), round(float(count / counts.max()), 2))
            for index, count in enumerate(counts)
            if count
        ],
        "x_ticks": [(round(x_of(value), 1), text) for value, text in ticks_of(response)],
    }


def _interactions(fitted: Fitted, frame: pd.DataFrame, target: str) -> list[dict[str, Any]]:
    """Small multiples on one scale. Of many classes, the one that moves most is drawn."""
    outcome, views = prediction_of(fitted.model), []
    texts = amount_text, amount_text if outcome.is_amount else percent
    for modifier, responses in interactions_of(fitted, frame, _MOST_INTERACTIONS):
        all_means = np.vstack([response.means for _, response in responses])
        curve = int(np.ptp(all_means, axis=0).argmax())
        limits = all_means[:, curve].min(), all_means[:, curve].max()
        panels = []
        for value, response in responses:
            panel: dict[str, Any] = {
                "title": f"{short(modifier)} is {_value_text(modifier, value)}"
            }
            subject, grid, means = title_of(response), response.grid, response.means[:, curve]
            if isinstance(grid[0], str):
                cells = (outcome.mean_text(mean, digits_for(np.array(limits))) for mean in means)
                panel["levels"] = list(zip(grid, cells, strict=True))
            else:
                line, ticks = Series(grid, means), ticks_of(response)
                panel["chart"] = chart((subject, ""), [line], texts, 150, limits, ticks)
            panels.append(panel)
        y_title = outcome.axis_label(target, short)
        if classes := outcome.curve_names():
            y_title = f"probability of {short(classes[curve])}"
        views.append(
            {"subject": subject, "modifier": modifier, "y_title": y_title, "panels": panels}
        )
    return views


def _value_text(column: str, value: Any) -> str:
    if isinstance(value, str):
        return short(value)
    return date_part_text(column, value) or amount_text(value)
