"""What the model says, for `meaning.html`: its axes, effects and columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.assessment.palette import COLOURS
from symbed.errors import counted
from symbed.explain.responses import Response, responses_of
from symbed.explain.sentences import sentence_of
from symbed.explain.subjects import ticks_of
from symbed.explain.summary import aliases_of, for_the_screen
from symbed.explain.words import Words, words_of
from symbed.formula.number_words import digits_for
from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.formula.tree import columns_of
from symbed.model.model import Fitted
from symbed.outcomes import prediction_of
from symbed.page.figures import interactions
from symbed.page.values import short

_MOST_AXES, _MOST_EFFECTS, _MOST_TARGETS, _MOST_SHARES, _BINS = 24, 24, 12, 200, 24
_MOST_TERMS = 4
# An effect is stable if it is selected in this share of the searches.
_OFTEN = 0.5
# The frame of an effect's plot, in the units of its SVG.
_LEFT, _WIDTH, _BOTTOM, _HEIGHT = 56, 236, 108, 100


def axes_view(fitted: Fitted) -> dict[str, Words]:
    return dict(zip(fitted.model.feature_names[:_MOST_AXES], words_of(fitted), strict=False))


def ranked_columns(assessment: Assessment) -> list[str]:
    """By their effect on the prediction, or else on all the formulas. Clusters' markers lead."""
    shares = assessment.shares
    weight = shares["prediction"] if "prediction" in shares else shares.sum(axis=1)
    model = assessment.estimator._fitted.model
    scores = sum((step.trees[0] for step in model.named[: len(model.profiles)]), ())
    ranked = weight.sort_values(ascending=False, kind="stable").index
    return list(dict.fromkeys([*columns_of(scores), *ranked]))


def shares_view(assessment: Assessment) -> dict[str, dict[str, Any]]:
    """For each output: its largest columns with their shares and signs, and how many there are."""
    view: dict[str, dict[str, Any]] = {}
    for name, shares in assessment.shares.items():
        if len(view) >= _MOST_AXES and name != "prediction":
            continue
        largest = shares[shares > 0].nlargest(_MOST_SHARES, keep="first")
        bars = [(c, share, assessment.signs.loc[c, name]) for c, share in largest.items()]
        view[name] = {"bars": bars, "count": int((shares > 0).sum())}
    return view


def axis_cautions(assessment: Assessment) -> dict[str, str]:
    """For each axis that repeated searches do not bear out, a sentence that says so."""
    cautions = {}
    for axis, effects in assessment.effects.groupby("output"):
        n_unstable = int((effects["returns"] < _OFTEN).sum())
        if ((effects["low"] < 0) & (effects["high"] > 0)).all():
            cautions[axis] = "Unstable: in repeated searches, each of its weights may change sign."
        elif n_unstable:
            cautions[axis] = (
                f"Fewer than half of the repeated searches found {n_unstable} of its "
                f"{counted(len(effects), 'term')}."
            )
    return cautions


def _caution(response: Response, effects: pd.DataFrame) -> str:
    """If most of the repeated searches found none of the effect's terms."""
    terms = {to_text(effect.tree) for effect in response.effects}
    frequency = effects["returns"][effects["term"].isin(terms)].astype(float).max()
    if response.scores.shape[1] > 1 or not frequency < _OFTEN:
        return ""
    return f"Unstable: only {frequency:.0%} of the repeated searches found this effect."


def effects_view(assessment: Assessment) -> list[dict[str, Any]]:
    """For each target, its `name` and its `plots`."""
    fitted, problem = assessment.estimator._fitted, assessment._problem
    if not (fitted.model.head and problem.rubric):
        return []
    views = [
        {
            "name": (target := short(name or problem.rubric.name)),
            "plotted": prediction_of(model).plotted(target, short),
            "plots": _plots(replace(fitted, model=model), assessment, target),
            "interactions": interactions(replace(fitted, model=model), problem.frame, target),
        }
        for name, model in prediction_of(fitted.model).singles()[:_MOST_TARGETS]
    ]
    return [view for view in views if view["plots"]]


def _plots(fitted: Fitted, assessment: Assessment, target: str) -> list[dict[str, Any]]:
    """They share one scale, so that a small effect looks small."""
    if not (responses := responses_of(fitted, assessment._problem.frame, _MOST_EFFECTS)):
        return []
    outcome = prediction_of(fitted.model)
    ends, labels = (
        outcome.axis(np.vstack([response.means for response in responses])),
        outcome.curve_names(),
    )

    def said(value: float) -> str:
        # The foot of an axis is exactly 0, which no probability is.
        return outcome.mean_text(value, digits_for(ends)) if value or outcome.is_amount else "0%"

    views = []
    for response in responses:
        heights = (response.means - ends[0]) / np.ptp(ends)
        drawn = _drawn(response)
        names = [short(labels[n], 20) if labels else "" for n in drawn]
        view: dict[str, Any] = {
            "sentence": sentence_of(fitted.model, response, target),
            "subject": response.subject,
            "caution": _caution(response, assessment.effects),
            "terms": _terms(fitted, response),
            "keys": [
                (name, COLOURS[n % len(COLOURS)]) for name, n in zip(names, drawn, strict=True)
            ],
        }
        if response.has_levels:
            values, lengths = response.means[:, drawn[0]], heights[:, drawn[0]]
            view["levels"] = [
                (
                    response.grid[n],
                    lengths[n],
                    said(values[n]),
                    np.mean(response.observed == response.grid[n]),
                )
                for n in (range(2) if response.grid == ["no", "yes"] else np.argsort(-values))
            ]
        else:
            view |= _curves(response, heights[:, drawn])
            view["ticks"] = [said(value) for value in (ends[0], ends.mean(), ends[1])]
        views.append(view)
    return views


def _terms(fitted: Fitted, response: Response) -> list[str]:
    """With their weights. One equation, or a sum for each class, is told whole elsewhere."""
    if fitted.model.is_one_equation or response.scores.shape[1] > 1:
        return []
    aliases = aliases_of(fitted)
    return [for_the_screen(effect.weighted, aliases) for effect in response.effects[:_MOST_TERMS]]


def _drawn(response: Response) -> list[int]:
    """Of many classes: the two that the sentence names, and the one that moves most besides."""
    means = response.means
    gains, moving = means[-1] - means[0], np.argsort(-np.ptp(means, axis=0), kind="stable")
    if response.has_levels:
        return [int(moving[0])]
    return list(dict.fromkeys(map(int, [gains.argmax(), gains.argmin(), *moving])))[:3]


def _curves(response: Response, heights: Floats) -> dict[str, Any]:
    grid = np.array(response.grid)
    across = _LEFT + _WIDTH * (grid - grid[0]) / np.ptp(grid)
    edges = np.linspace(grid[0], grid[-1], _BINS + 1)
    counts = np.histogram(response.observed[np.isfinite(response.observed)], edges)[0]
    return {
        "lines": [
            " ".join(
                f"{x:.1f},{y:.1f}" for x, y in zip(across, _BOTTOM - _HEIGHT * curve, strict=True)
            )
            for curve in heights.T
        ],
        "spread": [
            (round(_LEFT + _WIDTH * place / _BINS, 1), round(float(count / counts.max()), 2))
            for place, count in enumerate(counts)
            if count
        ],
        "across": [
            (round(_LEFT + _WIDTH * (x - grid[0]) / np.ptp(grid), 1), text)
            for x, text in ticks_of(response)
        ],
    }
