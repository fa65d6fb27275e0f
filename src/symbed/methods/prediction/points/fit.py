"""The search for a score of points, step by step."""

from dataclasses import replace
from functools import partial

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.formula.printer import to_text
from symbed.formula.tree import Tree
from symbed.glm.cox import Cox
from symbed.methods.prediction.fit import search_from
from symbed.methods.prediction.penalty import EXPECTED_COLUMNS, LONGEST_LIST
from symbed.methods.prediction.points.conditions import conditions
from symbed.methods.prediction.points.scoring import card_model
from symbed.methods.prediction.problem import Problem, Progress
from symbed.methods.prediction.proposers.catalogue import Catalogue
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.steering import conflict, monotone_model, starting_terms
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Fit, Limits, Term
from symbed.model.model import Model

# The teacher's share in each label. That leaves a tenth of the noise's variance, so rows weigh
# more, though by less than ten, as the teacher has errors too.
_TEACHER_SHARE, _EMPHASIS = 0.7, 6.0


def fit(problem: Problem, progress: Progress) -> tuple[Model, list[Model]]:
    """The chosen model, and smaller ones."""
    limits = problem.limits
    progress.report(1.0, 0, "Finding conditions")
    given, catalogue = _starting_conditions(problem), Catalogue(problem, [], 0)

    # 1. Fit an additive model, the teacher. Thresholds that follow it follow less noise.
    real, teacher = _teacher(problem, progress, catalogue)
    null = Screen(real.likelihood, real.fit(()), limits)
    beyond_teacher = Screen(real.likelihood, teacher, limits)
    sources = conditions(problem, catalogue.variables(null), null, beyond_teacher)
    soft = real.likelihood.with_soft_labels(teacher.solution.scores, _TEACHER_SHARE, _EMPHASIS)
    search = Stepwise(problem, soft, progress)
    progress.begin_again()

    # 2. Select conditions for the softened labels, with free coefficients. Then fewer.
    fits = [search.improve(search.fit([*problem.required, *given]), [lambda _: sources], limits)]
    if search.has_wrong_sign(fits[0]).any():
        raise conflict(problem)
    for count in range(fits[0].n_features - 1, max(len(problem.required) - 1, 0), -1):
        fewer = Limits(count, limits.n_nodes)
        fits.append(search.improve(fits[-1], [lambda _: sources], fewer, n_sweeps=1))

    # 3. On the real labels, some card must beat the null model.
    bar = real.fit(()).objective - problem.penalty.against_null(1) - np.log(EXPECTED_COLUMNS)
    if not (given or problem.required or any(real.fit(fit.terms).objective < bar for fit in fits)):
        fits = []
    fits.append(search.fit(problem.required))
    fits = [fit for fit in fits if not search.has_wrong_sign(fit).any()]
    fits.sort(key=lambda fit: fit.objective)

    # 4. Round the coefficients to points.
    chosen, *others = (monotone_model(search, partial(card_model, problem), fit) for fit in fits)
    if not chosen:
        raise conflict(problem)
    progress.report(1 - (chosen.score or 0), 1, "Done")
    return chosen, [model for model in others if model]


def _starting_conditions(problem: Problem) -> list[Term]:
    def is_condition(tree: Tree) -> bool:
        return bool(np.isin(problem.read(tree), (0, 1)).all())

    for tree in problem.request.require:
        if not is_condition(tree):
            raise SymbedError(f"A score takes conditions, such as (age > 60), not {to_text(tree)}.")
    terms = []
    for term in starting_terms(problem):
        if is_condition(term.tree):
            terms.append(replace(term, subject=term.tree))
        else:
            text = to_text(term.tree)
            notes.info("%s is not a condition, so the score does not start from it.", text)
    return terms


def _teacher(problem: Problem, progress: Progress, catalogue: Catalogue) -> tuple[Stepwise, Fit]:
    """The search of the real labels, and its fit.

    A card gives the probability at one horizon. So if hazard ratios change with time, what happens
    after the horizon must not pick its conditions.
    """
    limits = Limits(max(LONGEST_LIST, problem.request.max_features), problem.request.max_nodes)
    proposers = catalogue.additive if problem.is_sample else [catalogue.main_effects]
    search, teacher = search_from(problem, progress, [], proposers, limits=limits)
    cox = search.likelihood
    if isinstance(cox, Cox) and cox.non_proportional(teacher.solution.scores, teacher.design):
        search = Stepwise(problem, cox.censored_at_horizon(), progress)
        teacher = search.improve(search.fit(problem.required), proposers, limits)
    return search, teacher
