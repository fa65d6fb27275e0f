"""The default search with a target: look for a law; failing that, distil a committee."""

from functools import partial

import numpy as np

from symbed.formula.tree import Tree
from symbed.model.model import Model
from symbed.objectives.committee import convene
from symbed.objectives.finishing import Finisher
from symbed.objectives.laws import FirstLook
from symbed.objectives.made_up import made_up_rows, standardised
from symbed.objectives.prediction import Predictor
from symbed.objectives.task import SEARCH_ROWS, Task
from symbed.search.atoms import needed_by
from symbed.search.features import best_at_each_size, best_of
from symbed.search.terms import Breeder, Term

# Shares of the effort.
_FIRST, _COMMITTEE, _STUDENT, _SMALLER = 0.15, 0.45, 0.25, 0.15
# What a nat of description costs the student, whose targets hold no noise.
_STUDENT_PRICE = 0.05
# In standard deviations. A feature with a taller value is an accident of a few rows.
_TALLEST = 12.0
_MADE_UP = 600
# Copying the teacher to well within its own error gains nothing.
_FLOOR = 0.5
# How far a prediction may lie beyond the training targets, as a share of their range.
_MARGIN, _LAW_MARGIN = 0.15, 2.0


def find_predictors(task: Task, init: list[Tree]) -> tuple[Model, list[Model]]:
    """The chosen model, and the front."""
    task.report(0, task.plain, "Looking for a law")
    real = task.sample()
    if not task.offering.has_inputs or not np.ptp(real.targets):
        return _finish(task, [])
    basic = task.offering.basic()
    look = FirstLook(task, basic, _FIRST)
    look.search(init)
    task.report(_FIRST, look.error * task.plain, "Forming a committee")
    if look.is_law or task.run.stopped:
        return _finish_look(task, look)

    n = len(real.rows)
    count = max(_MADE_UP - n // 4, n // 4)
    extra, sources = made_up_rows(real.rows, count, task.offering.is_smooth, task.rng)
    rows = np.vstack([real.rows, extra])
    # Only a clear finding is handed on, as it has seen the rows that the committee holds out.
    leads = [*init, *(look.best if look.is_clear else [])]
    # A spike in one of n rows is only √n tall.
    tallest = np.clip(0.8 * np.sqrt(n), _TALLEST / 3, _TALLEST)
    breeder = task.breeder([*basic, needed_by(task.training, leads, 8.0)], rows, tallest)
    teacher, terms = convene(task, breeder, standardised(rows, n), leads, _COMMITTEE)
    if task.is_numeric and not task.offering.is_smooth and not task.run.stopped:
        # One of the committee's chains may have hit on a law that the first look missed.
        look.search(list(map(breeder.tree, terms)), is_second=True)
    if look.is_law or task.run.stopped:
        return _finish_look(task, look)
    if teacher is None:
        return _finish(task, [])
    task.report(_FIRST + _COMMITTEE, teacher.error, "Distilling it")

    weights = np.append(real.weights, real.weights[sources])
    floor = _FLOOR * teacher.error / task.plain + 1e-12
    criterion = task.criterion(teacher.targets, weights * n / weights.sum(), floor)
    outputs = teacher.targets if task.is_numeric else np.log(teacher.targets + 1e-4)
    breeder = breeder.extended(task.offering.taught(rows, outputs, task.limits[0]), rows)
    found = _distil(task, breeder, criterion, terms)
    if len(task.order) > 1.5 * SEARCH_ROWS:
        # Many real rows settle the weights better than the teacher can.
        return _finish(task, found)
    return _finish(task, found, Finisher(task.training, rows, criterion, teacher.error))


def _distil(
    task: Task, breeder: Breeder, criterion: Predictor, terms: list[Term]
) -> list[list[Tree]]:
    student = partial(task.chain, breeder, criterion, _STUDENT_PRICE)
    chains = task.run.map(lambda n: student(_STUDENT / 2, ("student", n), terms[::n]), (1, 2))
    best, (most, widest) = best_of(chains), task.limits
    task.report(1 - _SMALLER, best.fit.error, "Finding smaller models")
    wanted = [(1, widest), (1, widest), (2, widest), (3, widest), (5, widest), (most, 2), (most, 7)]
    sizes = [(min(count, most), min(nodes, widest)) for count, nodes in wanted]
    start, share = [*best.terms, *terms[::3]], _SMALLER / len(sizes)
    chains += task.run.map(
        lambda n: student(share, ("small", n), start if n else [], sizes[n]), range(len(sizes))
    )
    return best_at_each_size(breeder, chains)


def _finish_look(task: Task, look: FirstLook) -> tuple[Model, list[Model]]:
    margin = None if look.is_exact else _LAW_MARGIN if look.is_law else _MARGIN
    return _finish(task, look.shortlist(), margin=margin)


def _finish(
    task: Task,
    found: list[list[Tree]],
    finisher: Finisher | None = None,
    margin: float | None = _MARGIN,
) -> tuple[Model, list[Model]]:
    judge, values, bounds = finisher or task.finisher(), task.target.values, None
    if margin and task.is_numeric and not task.grammar.is_linear:
        bounds = values.min(), values.max(), margin * np.ptp(values)
    finish = partial(judge.finish, classes=task.target.classes, plain=task.plain, bounds=bounds)
    chosen, front = judge.front(task.run.map(finish, list(dict.fromkeys(map(tuple, [[], *found])))))
    task.report(1, (1 - (chosen.score or 0)) * task.plain, "Done")
    return chosen, front
