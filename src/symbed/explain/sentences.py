"""A response in one sentence, such as "10% more carat: 20% more price"."""

import re

import numpy as np

from symbed.explain.responses import Response, Slopes
from symbed.explain.subjects import part_of_date, round_step, title_of, value_text
from symbed.formula.number_words import (
    amount_text,
    digits_for,
    percent_text,
    probability_text,
    relative_text,
)
from symbed.model.model import Model
from symbed.outcomes import Prediction, prediction_of

_LEVEL_SHIFT = re.compile(r'\(days\((.*), "([\d-]{10})"\) >= 0\)')


def sentence_of(model: Model, response: Response, target: str) -> str:
    subject, grid, scores = response.subject, response.grid, response.scores[:, 0]
    outcome = prediction_of(model)
    if classes := outcome.curve_names():
        return _among_classes(classes, response)
    if response.slopes:
        return _steepest_levels(outcome, response.slopes, target)
    if grid == ["no", "yes"]:
        return f"{_where(subject)}: {outcome.change_text(target, scores[1] - scores[0])}"
    if response.has_levels:
        change = outcome.change_text(target, np.ptp(scores))
        return f"{subject} {grid[scores.argmax()]} rather than {grid[scores.argmin()]}: {change}"
    slopes = np.diff(scores) / np.diff(grid)
    is_straight = np.allclose(slopes, slopes[0], rtol=1e-6, atol=0)
    if elasticity := _elasticity(model, response, target, is_straight):
        return f"10% more {subject}: {elasticity}"
    if is_straight:
        step = max(round_step(grid[-1] - grid[0]), round_step(5 * np.diff(grid).min()))
        change = outcome.change_text(target, slopes[0] * step)
        if part_of_date(response) == "days":
            return f"{amount_text(step)} days later in {title_of(response)}: {change}"
        return f"{amount_text(step)} more {subject}: {change}"
    return _along_curve(outcome, response, target)


def _steepest_levels(outcome: Prediction, slopes: Slopes, target: str) -> str:
    factor, category, by_level = slopes
    extremes = max(by_level, key=by_level.__getitem__), min(by_level, key=by_level.__getitem__)
    changes = (
        f"{outcome.change_text(target, by_level[level])} where {category} is {level}"
        for level in dict.fromkeys(extremes)
    )
    return f"1 more {factor}: {', but '.join(changes)}"


def _elasticity(model: Model, response: Response, target: str, is_straight: bool) -> str:
    """What 10% more of the subject does to the target. It is empty if a slope would say more."""
    ratios = response.ratios_for_tenth
    if ratios is None or not np.isfinite(ratios).all():
        return ""
    low, middle, high = np.quantile(ratios, [0.05, 0.5, 0.95])
    is_one_way = (low - 1) * (high - 1) > 0 and low > 0
    if is_one_way and np.isclose(low, high, rtol=1e-6) and (model.kind == "law" or not is_straight):
        return f"{relative_text(middle)} {target}"
    if is_one_way and prediction_of(model).is_factor and not is_straight:
        ends = " to ".join(map(percent_text, sorted([abs(low - 1), abs(high - 1)])))
        return f"about {relative_text(middle)} {target} ({ends} in most rows)"
    return ""


def _where(subject: str) -> str:
    """A column of ones and zeros is no condition until it is given its value."""
    if shift := _LEVEL_SHIFT.fullmatch(subject):
        return f"Where {shift[1]} is {shift[2]} or later"
    is_condition = any(mark in subject for mark in ("<", ">", " is ", "missing("))
    return f"Where {subject}" if is_condition else f"Where {subject} is 1 or yes"


def _along_curve(outcome: Prediction, response: Response, target: str) -> str:
    grid, means = response.grid, response.means[:, 0]

    def mean_at(place: int) -> str:
        return outcome.mean_text(means[place], digits_for(means))

    # Where a season starts and ends says nothing, so its title is its largest change.
    if part_of_date(response) in ("month", "weekday", "yearday"):
        low, high = int(means.argmin()), int(means.argmax())
        lowest, highest = (value_text(response, grid[place]) for place in (low, high))
        return (
            f"{response.subject}: {outcome.subject(target)} goes from a low of {mean_at(low)} "
            f"({lowest}) to a peak of {mean_at(high)} ({highest})"
        )
    text = f"{_span(response)}: {outcome.subject(target)} goes from {mean_at(0)} to {mean_at(-1)}"
    for word, place in (("peak", int(means.argmax())), ("low", int(means.argmin()))):
        if np.abs(means[[0, -1]] - means[place]).min() > 0.05 * np.ptp(means):
            near = value_text(response, grid[place])
            text += f", with a {word} of {mean_at(place)} near {near}"
    return text


def _among_classes(classes: tuple[object, ...], response: Response) -> str:
    means, grid, subject = response.means, response.grid, response.subject
    first, last = 0, len(grid) - 1
    if response.has_levels and len(grid) > 2:
        leading = means[:, np.ptp(means, axis=0).argmax()]
        first, last = int(leading.argmin()), int(leading.argmax())
    if grid == ["no", "yes"]:
        opening = _where(subject)
    elif response.has_levels:
        opening = f"{subject} {grid[last]} rather than {grid[first]}"
    else:
        opening = _span(response)
    gains = means[last] - means[first]
    up, down = (
        f"from {probability_text(means[first, n])} to {probability_text(means[last, n])}"
        for n in (gains.argmax(), gains.argmin())
    )
    winner, loser = classes[gains.argmax()], classes[gains.argmin()]
    return f"{opening}: the probability of {winner} rises {up}, and that of {loser} falls {down}"


def _span(response: Response) -> str:
    low, high = (value_text(response, response.grid[place]) for place in (0, -1))
    return f"{title_of(response)} from {low} to {high}"
