"""Kaplan–Meier curves by risk group, for `survival.html`."""

from typing import Any

import numpy as np

from symbed.assessment.assess import Assessment
from symbed.assessment.palette import COLOURS
from symbed.assessment.rubrics.survival import Survival, risk_groups
from symbed.formula.table import Table
from symbed.glm.rounding import to_digits
from symbed.glm.survival import kaplan_meier

_NAMES = {2: ("Low", "High"), 3: ("Low", "Middle", "High")}
_COLOURS = {"Low": COLOURS[0], "Middle": COLOURS[2], "High": COLOURS[5]}
# A curve ends where fewer rows than this are left, as it is then mostly chance.
_POINTS, _FEWEST = 200, 5


def survival_view(assessment: Assessment) -> dict[str, Any] | None:
    """Of held-out rows, if there are any. Places are shares of the plot."""
    problem, fitted = assessment._problem, assessment.estimator._fitted
    if not (isinstance(rubric := problem.rubric, Survival) and fitted.model.n_features):
        return None
    if is_held_out := len(assessment.predictions) > 0:
        chances = assessment.predictions["survival"].reindex(problem.frame.index).to_numpy()
    else:
        chances = rubric.guesses(fitted.model.head, fitted.transform(Table(problem.frame)))[:, 1]
    rows = np.flatnonzero(~np.isnan(chances))
    (times, events), weights = rubric.actual(rows), rubric.weights[rows]
    if len(groups := risk_groups(-chances[rows], weights, 3)) < 2:
        return None
    end = max(np.sort(times)[-min(_FEWEST, len(times))], rubric.horizon)
    ticks = np.arange(0, end * 1.0001, to_digits(end / 4.5, 1))
    curves = []
    for name, group in zip(_NAMES[len(groups)], groups, strict=True):
        grid = np.linspace(0, np.sort(times[group])[-min(_FEWEST, len(group))], _POINTS)
        grid, cohort = grid[grid <= end], (times[group], events[group], weights[group])
        shares = kaplan_meier(*cohort, grid)
        curves.append(
            {
                "name": name,
                "colour": _COLOURS[name],
                "points": list(zip(grid.repeat(2)[1:] / end, shares.repeat(2)[:-1], strict=True)),
                "predicted": np.average(chances[rows][group], weights=weights[group]),
                "observed": float(kaplan_meier(*cohort, rubric.horizon)),
                "at_risk": [int((times[group] >= tick).sum()) for tick in ticks],
            }
        )
    return {
        "groups": curves,
        "ticks": list(zip(ticks / end, ticks, strict=True)),
        "horizon": (rubric.horizon / end, rubric.horizon),
        "is_held_out": is_held_out,
    }
