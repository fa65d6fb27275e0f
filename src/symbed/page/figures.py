"""The page's charts: interactions, fitted curves, spectra and the search's progress."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.assessment.narrowing import narrowed
from symbed.assessment.palette import COLOURS
from symbed.explain.numbers import amount_text, digits_for
from symbed.explain.outcomes import outcome_of, prediction_of
from symbed.explain.responses import interactions_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted
from symbed.model.results import outputs_of
from symbed.page.charts import GREY, Series, chart, percent
from symbed.page.values import short
from symbed.tables.ordering import is_ordered, runs
from symbed.tables.training import Training, inputs_of, leaves_of

_MOST_INTERACTIONS, _MOST_STEPS, _MOST_DOTS, _POINTS = 3, 1000, 1000, 200
# A column that spans this factor is drawn on a log scale, as doses are.
_WIDE = 100


def interactions(fitted: Fitted, frame: pd.DataFrame, target: str) -> list[dict[str, Any]]:
    """Small multiples on one scale. Of many classes or targets, the one that moves most."""
    views = []
    for by, panels in interactions_of(fitted, frame, _MOST_INTERACTIONS):
        outcome, every = prediction_of(fitted.model), np.vstack([r.means for _, r in panels])
        place = int(np.ptp(every, axis=0).argmax())
        names, ends = outcome.curve_names(), (every[:, place].min(), every[:, place].max())
        what = f"chance of {short(names[place])}" if names else outcome.plotted(target, short)
        texts, drawn = (amount_text, amount_text if outcome.is_amount else percent), []
        for value, (subject, grid, _, means, *_) in panels:
            state = short(value) if isinstance(value, str) else amount_text(value)
            panel: dict[str, Any] = {"title": f"{short(by)} is {state}"}
            if isinstance(grid[0], str):
                said = (
                    outcome.mean_text(mean, digits_for(np.array(ends))) for mean in means[:, place]
                )
                panel["levels"] = list(zip(grid, said, strict=True))
            else:
                panel["chart"] = chart(
                    (subject, ""), [Series(grid, means[:, place])], texts, 150, ends
                )
            drawn.append(panel)
        views.append({"along": subject, "by": by, "what": what, "panels": drawn})
    return views


def fitted_curve(assessment: Assessment) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """With its residuals, if the model reads one number, and maybe a category."""
    fitted, rubric = assessment.estimator._fitted, assessment._problem.rubric
    numbers, model = list(fitted.fills), fitted.model
    if (
        not (
            rubric and outcome_of(model).is_amount and len(numbers) == 1 and len(model.columns) < 3
        )
        or model.exposure
        or fitted.by_name[numbers[0]].kind == "date"
    ):
        return None
    (name,), every = numbers, slice(None, None, -(-len(rubric.target) // _MOST_DOTS))
    frame, actual = assessment._problem.frame[every], rubric.target[every].to_numpy(float)
    x, by = Table(frame).numbers(name), next((c for c in model.columns if c != name), None)
    levels = Table(frame).texts(by).to_numpy(str) if by else np.full(len(x), "")
    if len(kinds := np.unique(levels)) > len(COLOURS) or len(np.unique(x[x == x])) < 4:
        return None
    errors = actual - outputs_of(model, fitted.fills, Table(frame))["prediction"].to_numpy()
    least = x[x > 0].min(initial=np.inf)
    is_log = (
        np.nanmin(x) >= 0 and np.nanmax(x) > _WIDE * least and np.nanmedian(x) < np.nanmax(x) / 8
    )
    # On a log scale, 0 stands a decade below the rest.
    zero = np.floor(np.log10(least)) - 1 if is_log else 0.0
    across = np.log10(np.maximum(x, 10**zero)) if is_log else x
    grid = np.linspace(np.nanmin(across), np.nanmax(across), _POINTS)
    banded = with_interval(fitted, 0.9 if model.spreads else None).model
    curves, residuals = [], [Series(grid[[0, -1]], [0, 0], GREY, "dashes")]
    for kind, colour in zip(kinds, COLOURS, strict=False):
        rows = {name: 10**grid if is_log else grid} | ({by: np.full(_POINTS, kind)} if by else {})
        outputs, is_kind = outputs_of(banded, fitted.fills, Table(rows)), levels == kind
        if model.spreads:
            outline: Floats = np.append(outputs["low"], outputs["high"][::-1])
            curves.append(Series(np.append(grid, grid[::-1]), outline, colour, "band"))
        curves.append(Series(grid, outputs["prediction"], colour, name=short(kind)))
        curves.append(Series(across[is_kind], actual[is_kind], colour, "dots"))
        residuals.append(Series(across[is_kind], errors[is_kind], colour, "dots"))

    def text(value: float, digits: int) -> str:
        return amount_text(10**value * (value > zero), 2) if is_log else amount_text(value, digits)

    label, texts = f"{name} (log scale)" if is_log else name, (text, amount_text)
    return chart((label, rubric.name), curves, texts), chart(
        (label, "Actual less predicted"), residuals, texts
    )


def progress(history: list[dict[str, Any]], unit: str) -> dict[str, Any] | None:
    if len(history) < 2:
        return None
    steps = pd.DataFrame(history[:: -(-len(history) // _MOST_STEPS)])
    return chart((unit, "Loss"), [Series(steps["step"], steps["loss"])], height=130)


def spectrum(assessment: Assessment) -> dict[str, Any] | None:
    """The mean of ordered columns, over a band for each formula that marks the columns it uses."""
    fitted = narrowed(assessment.estimator._fitted, assessment._problem.frame)
    if not (leaves := leaves_of(fitted.columns)):
        return None
    rows = inputs_of(fitted.columns, Table(assessment._problem.frame.iloc[:500]))
    stretches = runs(Training(fitted.columns, rows, leaves), rows)
    run = max((run for run in stretches if is_ordered(rows, run)), key=len, default=np.arange(0))
    names = [getattr(leaves[index], "name", "") for index in run]
    shares = assessment.shares[fitted.model.feature_names[: len(COLOURS)]].reindex(names).fillna(0)
    if not shares.to_numpy().any():
        return None
    every, means = np.arange(0, len(run), -(-len(run) // 2000)), rows[:, run].mean(axis=0)
    series, lane = [Series(every, means[every], "#333333")], 0.08 * (np.ptp(means) or 1)
    for number, (name, share) in enumerate(shares.items()):
        used = np.flatnonzero(share)[:2000]
        heights = np.full(len(used), means.min() - (number + 1) * lane)
        series.append(Series(used, heights, COLOURS[number], "dots", name))

    def text(place: float, _: int) -> str:
        return short(names[round(place)], 12)

    return chart(("Column", "Mean over rows"), series, (text, amount_text))
