"""Which columns matter, and how steadily: their importance, their stability, and a spectrum."""

import math
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.assessment.narrowing import narrow_to_frame
from symbed.errors import count_text
from symbed.explain.effects import sums_of
from symbed.explain.labels import label_of, without_backticks
from symbed.explain.summary import aliases_of
from symbed.explain.words import words_of
from symbed.formula.number_words import amount_text
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.formula.tree import columns_of
from symbed.page.charts import Chart, Series, chart
from symbed.page.effects import STABLE, effects_view
from symbed.page.palette import COLOURS
from symbed.page.values import short
from symbed.tables.inputs import inputs_of, leaves_of
from symbed.tables.ordering import is_ordered, runs
from symbed.tables.training import Training

_MOST_AXES, _MOST_SHARES, _MOST_BARS = 24, 200, 10
_MOST_STABLE_COLUMNS, _MOST_STABLE_EFFECTS, _MOST_POINTS = 15, 40, 2000


def meaning_view(assessment: Assessment) -> dict[str, Any]:
    """The values for `meaning.html`, and for the sections on reconstruction and stability."""
    fitted = assessment._fitted
    r2 = assessment.reconstruction["r2"].sort_values(ascending=False, kind="stable")
    half, leading = math.ceil(len(r2) / 2), ranked_columns(assessment)[:_MOST_STABLE_COLUMNS]
    return {
        "axes": dict(zip(fitted.model.feature_names[:_MOST_AXES], words_of(fitted), strict=False)),
        "axis_cautions": _axis_cautions(assessment.effects),
        "effects": effects_view(assessment),
        "shares": _shares(assessment),
        "spectrum": None if fitted.model.kind == "clusters" else _spectrum(assessment),
        "best_kept": r2.iloc[:half].head(_MOST_BARS),
        "most_lost": r2.iloc[half:].tail(_MOST_BARS),
        "column_stability": assessment.stability.reindex(leading).dropna(),
        "effect_stability": _effect_stability(assessment),
    }


def ranked_columns(assessment: Assessment) -> list[str]:
    """By their importance to the prediction, or else to all the formulas. Markers come first."""
    shares, model = assessment.shares, assessment._fitted.model
    importance = shares["prediction"] if "prediction" in shares else shares.sum(axis=1)
    markers = columns_of(sum((step.trees[0] for step in model.named[: len(model.profiles)]), ()))
    ranked = importance.sort_values(ascending=False, kind="stable").index
    return list(dict.fromkeys([*markers, *ranked]))


def _shares(assessment: Assessment) -> dict[str, dict[str, Any]]:
    """For each output: its largest columns with their shares and signs, and how many there are."""
    view: dict[str, dict[str, Any]] = {}
    for output, shares in assessment.shares.items():
        if len(view) < _MOST_AXES or output == "prediction":
            largest, signs = shares[shares > 0].nlargest(_MOST_SHARES), assessment.signs[output]
            bars = [(name, share, signs[name]) for name, share in largest.items()]
            view[output] = {"bars": bars, "count": int((shares > 0).sum())}
    return view


def _axis_cautions(stability: pd.DataFrame) -> dict[str, str]:
    """For each axis that repeated searches do not bear out, a sentence that says so."""
    cautions = {}
    for axis, effects in stability.groupby("output"):
        n_unstable = int((effects["returns"] < STABLE).sum())
        if ((effects["low"] < 0) & (effects["high"] > 0)).all():
            cautions[axis] = "Unstable: in repeated searches, each of its weights may change sign."
        elif n_unstable:
            cautions[axis] = (
                f"Fewer than half of the repeated searches found {n_unstable} of its "
                f"{count_text(len(effects), 'term')}."
            )
    return cautions


def _effect_stability(assessment: Assessment) -> pd.DataFrame:
    """The assessment's effects, with each term as a person would name it."""
    fitted, table = assessment._fitted, assessment.effects.iloc[:_MOST_STABLE_EFFECTS]
    trees = (effect.tree for total in sums_of(fitted.model) for effect in total.effects)
    aliases = aliases_of(fitted)
    labels = {to_text(tree): label_of(tree, aliases) for tree in trees}
    return table.assign(
        term=[labels.get(text) or without_backticks(text) for text in table["term"]]
    )


def _spectrum(assessment: Assessment) -> Chart | None:
    """The mean of ordered columns, over a band for each formula that marks the columns it uses."""
    fitted = narrow_to_frame(assessment._fitted, assessment._problem.frame)
    if not (leaves := leaves_of(fitted.columns)):
        return None
    rows = inputs_of(fitted.columns, Table(assessment._problem.frame.iloc[:500]))
    candidates = runs(Training(fitted.columns, rows, leaves), rows)
    run = max((run for run in candidates if is_ordered(rows, run)), key=len, default=np.arange(0))
    names = [getattr(leaves[index], "name", "") for index in run]
    shares = assessment.shares[fitted.model.feature_names[: len(COLOURS)]].reindex(names).fillna(0)
    if not shares.to_numpy().any():
        return None
    x, means = np.arange(0, len(run), math.ceil(len(run) / _MOST_POINTS)), rows[:, run].mean(axis=0)
    series, band_gap = [Series(x, means[x], "#333333")], 0.08 * (np.ptp(means) or 1)
    for index, feature in enumerate(shares):
        used = np.flatnonzero(shares[feature])[:_MOST_POINTS]
        heights = np.full(len(used), means.min() - (index + 1) * band_gap)
        series.append(Series(used, heights, COLOURS[index], "dots", feature))

    def tick_text(position: float, _: int) -> str:
        return short(names[round(position)], 12)

    return chart(("Column", "Mean over rows"), series, (tick_text, amount_text))
