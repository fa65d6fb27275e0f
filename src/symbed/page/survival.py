"""Kaplan–Meier curves by risk group, for `survival.html`."""

from typing import Any

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.outcomes import Prediction
from symbed.outcomes.survival import Survival, risk_groups
from symbed.page.palette import COLOURS

_NAMES = {2: ("Low", "High"), 3: ("Low", "Middle", "High")}
_COLOURS = {"Low": COLOURS[0], "Middle": COLOURS[2], "High": COLOURS[5]}
_MOST_POINTS = 200
# A curve ends where fewer rows than this are at risk, as it is then mostly noise.
_FEWEST_AT_RISK = 5


def survival_view(
    outcome: Prediction | None, predictions: Any, subject: str
) -> dict[str, Any] | None:
    """Of the rows that have predictions, which `subject` names. An x is a share of the plot."""
    if not (isinstance(outcome, Survival) and len(predictions) and outcome.model.n_features):
        return None
    probabilities = predictions["survival"].reindex(outcome.target.index).to_numpy()
    rows = np.flatnonzero(~np.isnan(probabilities))
    probabilities, weights = probabilities[rows], outcome.weights[rows]
    groups = risk_groups(-probabilities, weights, 3)
    if len(groups) < 2:
        return None
    times, _, entries = outcome.actual(rows)
    entries = np.zeros(len(times)) if entries is None else entries
    end = max(_last_time(times), outcome.horizon)
    ticks = np.arange(0, end * 1.0001, to_digits(end / 4.5, 1))
    is_at_risk = (entries[:, None] <= ticks) & (ticks <= times[:, None])
    curves = []
    for name, group in zip(_NAMES[len(groups)], groups, strict=True):
        grid = np.linspace(0, _last_time(times[group]), _MOST_POINTS)
        grid = grid[grid <= end]
        survival = outcome.kaplan_meier(rows[group], grid)
        curve = {
            "name": name,
            "colour": _COLOURS[name],
            # The corners of a step function.
            "points": list(zip(grid.repeat(2)[1:] / end, survival.repeat(2)[:-1], strict=True)),
            "predicted": np.average(probabilities[group], weights=weights[group]),
            "observed": float(outcome.kaplan_meier(rows[group], outcome.horizon)),
            "at_risk": is_at_risk[group].sum(axis=0).tolist(),
        }
        curves.append(curve)
    return {
        "groups": curves,
        "ticks": list(zip(ticks / end, ticks, strict=True)),
        "horizon": (outcome.horizon / end, outcome.horizon),
        "subject": subject,
    }


def _last_time(times: Floats) -> float:
    return np.sort(times)[-min(_FEWEST_AT_RISK, len(times))]
