"""Scores answers in words, such as "Agree" or "1 - Never", as the points of a Likert scale."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from symbed.errors import SymbedError, count_text, listing, notes
from symbed.formula.table import TRUTHS, Table
from symbed.formula.tree import Tree, call, constant, lookup
from symbed.model.columns import CellFormat, other_forms
from symbed.tables.cautions import caution
from symbed.tables.kinds import MAX_INDICATORS, Kind
from symbed.tables.wordings import LADDERS, NON_ANSWER, as_words

# `1 - Never`, `(1) Never`, `Never (1)`, or a bare number between such ends.
_NUMBERED = re.compile(r"\(?(-?\d+)\s*[-–—=:.)]\s*([^\W\d].*)|(.*\D) ?\((-?\d+)\)|(-?\d+)")
# The share of a column's answers that must be on a scale. One that the user gave needs less proof.
_KNOWN_SHARE, _GIVEN_SHARE = 0.9, 0.5
# This many columns with the same steps have a scale of their own. Fewer may lack a step by chance.
_FEWEST_SHARING = 3
_WORDED_TYPES = ("string", "categorical", "boolean", "mixed-integer")

Points = dict[str, float]


class WordedColumn(NamedTuple):
    # The points of each spelling of an answer, and how many cells hold each text.
    points: Points
    counts: Mapping[str, int]

    @property
    def kind(self) -> Kind:
        levels = tuple(sorted(self.points))
        others = {text.lower() for text in self.counts} - {text.lower() for text in levels}
        spellings = tuple(other_forms(levels).items())
        return Kind("category", levels, CellFormat(tuple(sorted(others)), spellings=spellings))

    def tree(self, name: str) -> Tree:
        """The column's points. An empty cell or any other text gets the median."""
        counts = [self.counts.get(text, 0) for text in self.points]
        median = float(np.median(np.repeat(list(self.points.values()), counts)))
        steps = sorted(self.points.items(), key=lambda step: step[1])
        table = lookup(name, {text: points - median for text, points in steps})
        return call("add", table, constant(median)) if median else table


def worded_columns(table: Table, order: Sequence[Any] | None) -> dict[str, WordedColumn]:
    """Finds the columns of ordered answers, and tells the user how they are scored.

    The user's `order` comes first, then numbers in the answers, a declared order, and known words.
    """
    table.require(table.names)
    counts = {name: texts for name in table.names if (texts := _answer_counts(table, name))}
    points: dict[str, Points] = {}
    if order is not None and not (points := _points_from_order(counts, list(map(str, order)))):
        raise SymbedError(f"No column holds the answers of order: {listing(map(str, order))}.")
    for name in (name for name in counts if name not in points):
        if scale := _points_from_numbers(counts[name]) or _points_from_dtype(table, name):
            points[name] = scale
    ladders = {name: _best_ladder(counts[name]) for name in counts if name not in points}
    for ladder in LADDERS:
        on_ladder = {name: counts[name] for name in ladders if ladders[name] == ladder}
        points |= _points_from_ladder(on_ladder, ladder)
    worded = {
        name: WordedColumn(points[name], counts[name])
        for name in counts
        if not counts[name].keys().isdisjoint(points.get(name, ()))
    }
    _report_scoring(worded)
    return worded


def _answer_counts(table: Table, name: str) -> dict[str, int]:
    if table.sparse is not None or infer_dtype(table.values(name)) not in _WORDED_TYPES:
        return {}
    sizes, counts = table.texts(name).value_counts(), Counter[str]()
    if len(sizes) > MAX_INDICATORS:
        return {}
    for text, size in sizes.items():
        counts[_level(text)] += int(size)
    return dict(counts)


def _level(text: str) -> str:
    return text.lower() if text.lower() in TRUTHS else text.strip()


def _is_answer(text: str) -> bool:
    numbered = _NUMBERED.fullmatch(text)
    label = (numbered[2] or numbered[3] or text) if numbered else text
    return not re.fullmatch(NON_ANSWER, as_words(label))


def _covers(texts: Mapping[str, Any], counts: Mapping[str, int], share: float) -> bool:
    answers = sum(count for text, count in counts.items() if text in texts or _is_answer(text))
    return bool(texts) and sum(counts[text] for text in texts) >= share * answers


def _points_from_order(
    counts: Mapping[str, Mapping[str, int]], order: list[str]
) -> dict[str, Points]:
    ranks = {as_words(text): float(rank) for rank, text in enumerate(order, 1)}
    if len(ranks) < len(order):
        raise SymbedError(f"order lists an answer twice: {listing(order)}.")
    names, seen = [], Points()
    for name, column in counts.items():
        points = {text: ranks[as_words(text)] for text in column if as_words(text) in ranks}
        if _covers(points, column, _GIVEN_SHARE):
            names.append(name)
            seen |= points
    listed = {_level(text): ranks[as_words(text)] for text in order}
    unseen = {text: rank for text, rank in listed.items() if rank not in seen.values()}
    return dict.fromkeys(names, seen | unseen)


def _points_from_numbers(counts: Mapping[str, int]) -> Points:
    matches = [match for text in filter(_is_answer, counts) if (match := _NUMBERED.fullmatch(text))]
    has_words = not all(match[5] for match in matches)
    points = {match[0]: float(match[1] or match[4] or match[5]) for match in matches}
    is_scale = has_words and len(points) > 1 and _covers(points, counts, _KNOWN_SHARE)
    return points if is_scale else {}


def _points_from_dtype(table: Table, name: str) -> Points:
    dtype = table.values(name).dtype
    if not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
        return {}
    texts = Table(pd.DataFrame({name: pd.Categorical(dtype.categories)})).texts(name).dropna()
    answers = [_level(text) for text in texts if _is_answer(text)]
    if all(re.fullmatch(r"-?\d+", text) for text in answers):
        return {text: float(text) for text in answers}
    return {text: float(rank) for rank, text in enumerate(answers, 1)}


def _best_ladder(counts: Mapping[str, int]) -> Sequence[str]:
    """The response scale that matches the most cells. Some scales have words in common."""

    def n_matches(ladder: Sequence[str]) -> int:
        pattern = re.compile("|".join(ladder))
        return sum(count for text, count in counts.items() if pattern.fullmatch(as_words(text)))

    return max(LADDERS, key=n_matches)


def _points_from_ladder(
    counts: Mapping[str, Mapping[str, int]], ladder: Sequence[str]
) -> dict[str, Points]:
    """The steps that a questionnaire uses are numbered from 1."""
    step_of = {
        text: step
        for text in sorted({text for column in counts.values() for text in column})
        for step, wordings in enumerate(ladder)
        if re.fullmatch(wordings, as_words(text))
    }
    steps_in = {
        name: {t: step_of[t] for t in column if t in step_of} for name, column in counts.items()
    }
    used = {
        name: frozenset(steps.values())
        for name, steps in steps_in.items()
        if len(set(steps.values())) > 1 and _covers(steps, counts[name], _KNOWN_SHARE)
    }
    spellings = {text: step for name in used for text, step in steps_in[name].items()}
    sharing, points = Counter(used.values()), {}
    for name, steps in used.items():
        scale = _whole_scale(steps, sharing)
        points[name] = {
            t: scale.index(step) + 1.0 for t, step in spellings.items() if step in scale
        }
    return points


def _whole_scale(steps: frozenset[int], sharing: Mapping[frozenset[int], int]) -> list[int]:
    """All the steps of a column's scale, as it may lack an answer that other columns have.

    But a five-point scale that several columns share is not a seven-point one with two gaps.
    """

    def is_part_of(other: frozenset[int]) -> bool:
        has_gaps = any(min(steps) < step < max(steps) for step in other - steps)
        return steps <= other and not (has_gaps and sharing[steps] >= _FEWEST_SHARING)

    shared = [other for other in sharing if is_part_of(other) and sharing[other] >= _FEWEST_SHARING]
    if shared:
        widest = max(shared, key=len)
        return sorted(widest)
    all_steps = frozenset[int]().union(*sharing)
    return sorted(all_steps if is_part_of(all_steps) else steps)


def _report_scoring(worded: Mapping[str, WordedColumn]) -> None:
    scorings: dict[str, list[str]] = {}
    strays = Counter[str]()
    for name, (points, counts) in worded.items():
        steps = sorted(points.items(), key=lambda step: step[1])
        scorings.setdefault(", ".join(f"{t!r} = {p:g}" for t, p in steps), []).append(name)
        strays.update({text: count for text, count in counts.items() if text not in points})
    for scoring, names in scorings.items():
        notes.info("Scored %s, in %s.", scoring, listing(names))
    if strays:
        caution(
            f"An answer outside its scale counts as missing: "
            f"{listing(strays)} in {count_text(strays.total(), 'cell')}."
        )
