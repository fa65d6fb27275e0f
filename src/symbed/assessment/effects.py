"""Whether each effect comes back when the rows are resampled, and how far its weight moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from symbed.explain.effects import Sum, contributions_of, terms_of
from symbed.formula.magnitudes import LARGEST, deviation, length
from symbed.formula.operators import Bools, Floats
from symbed.formula.table import Table
from symbed.formula.tree import columns_of
from symbed.model.model import Fitted

COLUMNS = ["output", "term", "weight", "returns", "low", "high"]
# An effect is back if another's values are this correlated with its own, or this if the two read
# the same columns.
_SAME_VALUES, _SAME_COLUMNS = 0.9, 0.5


class _Output(NamedTuple):
    sum: Sum
    # Rows by effects, weighted.
    parts: Floats
    is_log: bool
    is_relative: bool

    @property
    def total(self) -> Floats:
        return self.sum.baseline + self.parts.sum(axis=1)


def effects_of(
    fitted: Fitted, table: Table, repeats: Sequence[Fitted], portions: Sequence[float]
) -> pd.DataFrame:
    """Each of the `repeats` saw that portion of the rows."""
    frame = terms_of(fitted.model).reindex(columns=COLUMNS)
    if frame.empty or not repeats:
        return frame
    ours, has_target = _outputs(fitted, table), bool(fitted.model.head)
    returns, shifts = [], []
    with np.errstate(all="ignore"):
        for repeat, portion in zip(repeats, portions, strict=True):
            theirs = _outputs(repeat, table)
            returns.append(np.hstack([_returns(own, theirs, has_target) for own in ours]))
            if fitted.model.profiles:
                # Another search has other clusters, whose scores say nothing of these weights.
                continue
            gaps = _gaps(ours, theirs) if has_target else _gaps_of_axes(ours, theirs)
            if gaps is not None:
                # Searches that share most of their rows differ less than new tables do.
                stretch = (portion / (1 - portion)) ** 0.5
                shifts.append(stretch * np.hstack(list(map(_shifts, ours, np.nan_to_num(gaps)))))
        spread = np.sqrt(np.mean(np.square(shifts), axis=0)) if len(shifts) > 1 else np.nan
    reach = 2 * spread * frame["weight"].abs()
    return frame.assign(
        returns=np.mean(returns, axis=0), low=frame["weight"] - reach, high=frame["weight"] + reach
    )


def _outputs(fitted: Fitted, table: Table) -> list[_Output]:
    head = fitted.model.head
    is_log = bool(head and head.link == "log")
    return [
        _Output(
            own,
            np.clip(np.nan_to_num(parts), -LARGEST, LARGEST),
            is_log,
            bool(head and head.is_relative),
        )
        for own, parts in contributions_of(fitted, table)
    ]


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return centred / (length(centred, 0) + 1e-300)


def _returns(own: _Output, theirs: list[_Output], has_target: bool) -> Bools:
    """Without a target, an effect may come back in any axis, and either way up."""
    found = np.zeros(len(own.sum.effects), bool)
    for other in (
        other for other in theirs if not has_target or other.sum.output == own.sum.output
    ):
        likeness = _unit(own.parts).T @ _unit(other.parts)
        ours, others = ([{*columns_of(e.tree)} for e in o.sum.effects] for o in (own, other))
        bars = [[_SAME_COLUMNS if a == b else _SAME_VALUES for b in others] for a in ours]
        likeness = likeness if has_target else np.abs(likeness)
        found |= (likeness >= np.reshape(bars, likeness.shape)).any(axis=1)
    return found


def _gaps(ours: list[_Output], theirs: list[_Output]) -> Floats | None:
    """Outputs by rows: the resample's sums less ours. Nothing, if it lacks a class."""
    if [own.sum.output for own in ours] != [other.sum.output for other in theirs]:
        return None
    gaps = []
    for own, other in zip(ours, theirs, strict=True):
        total = other.total
        if own.is_log and not other.is_log:
            total = np.log(np.maximum(total, np.exp(own.total.min())))
        elif other.is_log and not own.is_log:
            total = np.exp(total)
        gaps.append(total - own.total)
    # What is added to every class's score changes no probability.
    centred = np.array(gaps) - np.mean(gaps, axis=1, keepdims=True)
    return centred - np.median(centred, axis=0) * (len(gaps) > 1 and ours[0].is_relative)


def _gaps_of_axes(ours: list[_Output], theirs: list[_Output]) -> Floats:
    """A picture that is turned or stretched says the same, so the resample's is laid on ours."""
    own, other = (np.column_stack([axis.total for axis in axes]) for axes in (ours, theirs))
    laid = _unit(other) @ np.linalg.lstsq(_unit(other), _unit(own))[0]
    return ((_unit(laid) - _unit(own)) * deviation(own, 0) * len(own) ** 0.5).T


def _shifts(own: _Output, gaps: Floats) -> Floats:
    """By what share of itself each weight must change to imitate the resample's model."""
    if not own.sum.effects:
        return np.zeros(0)
    sizes = deviation(own.parts, 0) * len(gaps) ** 0.5
    return np.linalg.lstsq(_unit(own.parts), gaps - gaps.mean())[0] / np.where(sizes, sizes, np.nan)
