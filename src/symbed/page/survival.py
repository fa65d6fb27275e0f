"""Kaplan–Meier curves by risk group, for `survival.html`."""

from typing import Any

import numpy as np

from symbed.assessment.palette import COLOURS
from symbed.assessment.rubrics import Rubric
from symbed.assessment.rubrics.survival import Survival, risk_groups
from symbed.formula.digits import to_digits

_NAMES = {2: ("Low", "High"), 3: ("Low", "Middle", "High")}
_COLOURS = {"Low": COLOURS[0], "Middle": COLOURS[2], "High": COLOURS[5]}
# A curve ends where fewer rows than this are left, as it is then mostly chance.
_POINTS, _FEWEST = 200, 5


def survival_view(rubric: Rubric | None, predictions: Any, whose: str) -> dict[str, Any] | None:
    """Of the rows that have predictions. Places are shares of the plot."""
    if not (isinstance(rubric, Survival) and len(predictions) and rubric.model.n_features):
        return None
    probabilities = predictions["survival"].reindex(rubric.target.index).to_numpy()
    rows = np.flatnonzero(~np.isnan(probabilities))
    (times, _, entries), weights = rubric.actual(rows), rubric.weights[rows]
    entries = np.zeros(len(times)) if entries is None else entries
    if len(groups := risk_groups(-probabilities[rows], weights, 3)) < 2:
        return None
    end = max(np.sort(times)[-min(_FEWEST, len(times))], rubric.horizon)
    ticks = np.arange(0, end * 1.0001, to_digits(end / 4.5, 1))
    curves = []
    for name, group in zip(_NAMES[len(groups)], groups, strict=True):
        grid = np.linspace(0, np.sort(times[group])[-min(_FEWEST, len(group))], _POINTS)
        shares = rubric.observed(rows[group], grid := grid[grid <= end])
        curves.append(
            {
                "name": name,
                "colour": _COLOURS[name],
                "points": list(zip(grid.repeat(2)[1:] / end, shares.repeat(2)[:-1], strict=True)),
                "predicted": np.average(probabilities[rows][group], weights=weights[group]),
                "observed": float(rubric.observed(rows[group], rubric.horizon)),
                "at_risk": [
                    int(((entries <= tick) & (times >= tick))[group].sum()) for tick in ticks
                ],
            }
        )
    return {
        "groups": curves,
        "ticks": list(zip(ticks / end, ticks, strict=True)),
        "horizon": (rubric.horizon / end, rubric.horizon),
        "whose": whose,
    }
