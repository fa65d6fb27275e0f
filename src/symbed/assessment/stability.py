"""Stability: how often repeated searches select the same columns and effects.

A selection frequency is called `returns` in the tables that users see.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from symbed.explain.effects import Sum, contributions_of, terms_of
from symbed.formula.magnitudes import LARGEST, euclidean_norm, standard_deviation
from symbed.formula.operators import Bools, Floats
from symbed.formula.table import Table
from symbed.formula.tree import columns_of
from symbed.model.model import Fitted, Model
from symbed.outcomes.measures import CLEAR

EFFECT_COLUMNS = ["output", "term", "weight", "returns", "low", "high"]
# A column can stand in for another from this correlation, a usual bar for collinearity. So many
# stand-ins are listed, to fit a table's cell.
_STAND_IN, _MOST_STAND_INS = 0.8, 3
# Two effects are the same from this correlation. If they read the same columns, a moved knot or
# threshold should not part them, so the bar is lower.
_SAME_VALUES, _SAME_COLUMNS = 0.9, 0.5


class _Output(NamedTuple):
    """One of a model's sums, on the rows that are compared."""

    sum: Sum
    # Rows by effects, with their weights.
    contributions: Floats

    @property
    def values(self) -> Floats:
        return self.sum.baseline + self.contributions.sum(axis=1)


def of_columns(fitted: Fitted, table: Table, selections: Sequence[set[str]]) -> pd.DataFrame:
    """For each column in any of the searches: how often it, or a stand-in for it, was selected."""
    used = set(fitted.model.columns)
    candidates = used.union(*selections) if selections else set()
    numeric = [c for c in fitted.columns if c.kind == "number" and c.low < c.high]
    values = np.array([np.nan_to_num(table.numbers(c.name), nan=c.fill) for c in numeric])
    normalised = _normalise(values.reshape(len(numeric), table.n_rows).T)
    positions = {column.name: position for position, column in enumerate(numeric)}
    records = []
    for name in (column.name for column in fitted.columns if column.name in candidates):
        stand_ins = []
        if name in positions:
            correlations = np.abs(normalised.T @ normalised[:, positions[name]])
            closest = np.argsort(-correlations)[: (correlations >= _STAND_IN).sum()]
            stand_ins = [numeric[other].name for other in closest if other != positions[name]]
        frequency = np.mean([name in selection for selection in selections])
        either = np.mean([not selection.isdisjoint([name, *stand_ins]) for selection in selections])
        records.append((name, name in used, frequency, either, stand_ins[:_MOST_STAND_INS]))
    columns = ["column", "used", "returns", "returns_or_stand_in", "stand_ins"]
    return pd.DataFrame(records, columns=columns).set_index("column")


def of_effects(
    fitted: Fitted, table: Table, repeats: Sequence[Fitted], portions: Sequence[float]
) -> pd.DataFrame:
    """Each effect's selection frequency, and a range for its weight.

    Each of the `repeats` saw that portion of the rows. The model's effects are reweighted by least
    squares to imitate it, and the changes give a standard error, as in a delete-d jackknife.
    """
    effects = terms_of(fitted.model).reindex(columns=EFFECT_COLUMNS)
    if effects.empty or not repeats:
        return effects
    model, ours = fitted.model, _outputs(fitted, table)
    selections, changes = [], []
    with np.errstate(all="ignore"):
        for repeat, portion in zip(repeats, portions, strict=True):
            theirs = _outputs(repeat, table)
            selections.append(np.hstack([_is_selected(model, output, theirs) for output in ours]))
            gaps = _gaps(model, ours, repeat.model, theirs)
            if gaps is not None:
                # Searches that share most of their rows differ less than new tables do.
                inflation = (portion / (1 - portion)) ** 0.5
                by_output = map(_relative_changes, ours, np.nan_to_num(gaps))
                changes.append(inflation * np.hstack(list(by_output)))
        errors = np.sqrt(np.mean(np.square(changes), axis=0)) if len(changes) > 1 else np.nan
    weights = effects["weight"]
    margins, frequencies = CLEAR * errors * weights.abs(), np.mean(selections, axis=0)
    return effects.assign(returns=frequencies, low=weights - margins, high=weights + margins)


def _outputs(fitted: Fitted, table: Table) -> list[_Output]:
    return [
        _Output(total, np.clip(np.nan_to_num(contributions), -LARGEST, LARGEST))
        for total, contributions in contributions_of(fitted, table)
    ]


def _normalise(columns: Floats) -> Floats:
    """Centres columns and gives them length 1, so that their products are correlations."""
    centred = columns - columns.mean(axis=0)
    return centred / (euclidean_norm(centred, 0) + 1e-300)


def _is_selected(model: Model, ours: _Output, theirs: list[_Output]) -> Bools:
    """Whether the other model has each effect. A map may have it in any axis, either way up."""
    is_selected = np.zeros(len(ours.sum.effects), bool)
    our_columns = [set(columns_of(effect.tree)) for effect in ours.sum.effects]
    for other in theirs:
        if model.glm and other.sum.output != ours.sum.output:
            continue
        correlations = _normalise(ours.contributions).T @ _normalise(other.contributions)
        if not model.glm:
            correlations = np.abs(correlations)
        their_columns = [set(columns_of(effect.tree)) for effect in other.sum.effects]
        is_alike = np.array([a == b for a in our_columns for b in their_columns], bool)
        bars = np.where(is_alike, _SAME_COLUMNS, _SAME_VALUES).reshape(correlations.shape)
        is_selected |= (correlations >= bars).any(axis=1)
    return is_selected


def _gaps(model: Model, ours: list[_Output], repeat: Model, theirs: list[_Output]) -> Floats | None:
    """Outputs by rows: the repeat's sums less ours, or None if they cannot be compared."""
    if model.profiles:
        # Another search has other clusters, whose scores say nothing of these weights.
        return None
    if not (model.glm and repeat.glm):
        return _gaps_of_axes(ours, theirs)
    if [output.sum.output for output in ours] != [output.sum.output for output in theirs]:
        return None
    our_sums = np.array([output.values for output in ours])
    their_sums = np.array([output.values for output in theirs])
    if model.glm.link == "log" and repeat.glm.link != "log":
        their_sums = np.log(np.maximum(their_sums, np.exp(our_sums.min())))
    elif model.glm.link != "log" and repeat.glm.link == "log":
        their_sums = np.exp(their_sums)
    gaps = their_sums - our_sums
    gaps -= gaps.mean(axis=1, keepdims=True)
    if len(gaps) > 1 and model.glm.is_relative:
        # What is added to every class's score changes no probability.
        gaps -= np.median(gaps, axis=0)
    return gaps


def _gaps_of_axes(ours: list[_Output], theirs: list[_Output]) -> Floats:
    """A map that is turned or stretched says the same, so theirs is first regressed onto ours."""
    our_map = np.column_stack([axis.values for axis in ours])
    their_map = _normalise(np.column_stack([axis.values for axis in theirs]))
    aligned = their_map @ np.linalg.lstsq(their_map, _normalise(our_map))[0]
    gaps = _normalise(aligned) - _normalise(our_map)
    return (gaps * standard_deviation(our_map, 0) * len(our_map) ** 0.5).T


def _relative_changes(output: _Output, gaps: Floats) -> Floats:
    """By what share of itself each weight must change to close the gaps."""
    if not output.sum.effects:
        return np.zeros(0)
    lengths = standard_deviation(output.contributions, 0) * len(gaps) ** 0.5
    changes = np.linalg.lstsq(_normalise(output.contributions), gaps - gaps.mean())[0]
    return changes / np.where(lengths, lengths, np.nan)
