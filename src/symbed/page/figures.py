"""The page's charts: interactions, spectra and the search's progress."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.assessment.narrowing import narrowed
from symbed.assessment.palette import COLOURS
from symbed.explain.responses import interactions_of
from symbed.explain.subjects import date_part_text, ticks_of
from symbed.formula.number_words import amount_text, digits_for
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.outcomes import prediction_of
from symbed.page.charts import Series, chart, percent
from symbed.page.values import short
from symbed.tables.ordering import is_ordered, runs
from symbed.tables.training import Training, inputs_of, leaves_of

_MOST_INTERACTIONS, _MOST_STEPS = 3, 1000


def interactions(fitted: Fitted, frame: pd.DataFrame, target: str) -> list[dict[str, Any]]:
    """Small multiples on one scale. Of many classes or targets, the one that moves most."""
    views = []
    for by, panels in interactions_of(fitted, frame, _MOST_INTERACTIONS):
        outcome, every = prediction_of(fitted.model), np.vstack([r.means for _, r in panels])
        place = int(np.ptp(every, axis=0).argmax())
        names, ends = outcome.curve_names(), (every[:, place].min(), every[:, place].max())
        what = f"probability of {short(names[place])}" if names else outcome.plotted(target, short)
        texts, drawn = (amount_text, amount_text if outcome.is_amount else percent), []
        for value, response in panels:
            subject, grid, means = response.subject, response.grid, response.means
            if isinstance(value, str):
                state = short(value)
            else:
                state = date_part_text(by, value) or amount_text(value)
            panel: dict[str, Any] = {"title": f"{short(by)} is {state}"}
            if isinstance(grid[0], str):
                said = (
                    outcome.mean_text(mean, digits_for(np.array(ends))) for mean in means[:, place]
                )
                panel["levels"] = list(zip(grid, said, strict=True))
            else:
                line, ticks = Series(grid, means[:, place]), ticks_of(response)
                panel["chart"] = chart((subject, ""), [line], texts, 150, ends, ticks)
            drawn.append(panel)
        views.append({"along": subject, "by": by, "what": what, "panels": drawn})
    return views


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
