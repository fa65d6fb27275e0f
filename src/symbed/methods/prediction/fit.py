"""The search with a target, step by step."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from symbed.constraints.request import Request
from symbed.constraints.rescaling import require_size, without_faint_inputs
from symbed.errors import notes
from symbed.methods.prediction.finishing import finished
from symbed.methods.prediction.front import smaller_fits
from symbed.methods.prediction.links import is_likelier, likelihood_for, other_links
from symbed.methods.prediction.markers import marker_means
from symbed.methods.prediction.problem import Problem, Progress
from symbed.methods.prediction.proposers.catalogue import Catalogue
from symbed.methods.prediction.steering import conflict, monotone_model, starting_terms
from symbed.methods.prediction.stepwise import Proposer, Stepwise
from symbed.methods.prediction.survey import Survey
from symbed.methods.prediction.term import Fit, Limits, Term
from symbed.model.model import Model
from symbed.tables.target import Target
from symbed.tables.training import Training

# The search starts on so many rows, where a step is cheap, and then goes on with all of them.
_FIRST_ROWS = 5000


def problems_of(
    training: Training, target: Target, request: Request, seed: int
) -> tuple[Problem, Problem]:
    """Of the first rows, and of them all. For a small table they are one."""
    require_size(target)
    training = without_faint_inputs(training)
    # A fit costs the square of the classes, for each row.
    count = max(1000, _FIRST_ROWS * 5 // max(5, len(target.classes)))
    sample = np.sort(target.shuffled(np.random.default_rng(seed))[:count])
    survey = Survey(training, target, request, sample)
    whole = Problem(training, target, request, survey)
    if len(sample) == whole.n_rows:
        return whole, whole
    return Problem(training.subset(sample), target.subset(sample), request, survey), whole


def fit(
    first: Problem, whole: Problem, progress: Progress, seed: int, with_front: bool = True
) -> tuple[Model, list[Model]]:
    """The chosen model, and smaller ones."""
    request = first.request
    limits = Limits(request.max_features, request.max_nodes)
    progress.report(1.0, 0, "Finding effects")
    given = starting_terms(first)
    catalogue = Catalogue(first, given, seed)

    # 1. Fit an additive model, with the link that suits the target.
    link = "log" if request.target_scale == "log" else "usual"
    additive = partial(search_from, first, progress, given, catalogue.additive, limits)
    search, best = additive(link)
    for other in other_links(search, best):
        if is_likelier(*(rival := additive(other)), search, best):
            link, (search, best) = other, rival
            break
    progress.report(search.likelihood.relative_error(best.solution.scores), 0.3, "Finding products")

    # 2. Offer the terms of several columns, unless many classes do better with their markers.
    has_markers = first.family.is_relative and first.survey.is_wide
    marked = _from_markers(search, catalogue, limits, best) if has_markers else None
    best = marked or best
    if not marked or request.is_free:
        best = search.improve(best, catalogue.every, limits)
    if first.survey.noise.sizes:
        # A spectrum's windows can fill a model with corrections that one ratio would spare it.
        fresh = search.improve(search.fit(first.required), catalogue.every, limits)
        best = min(best, fresh, key=_objective)

    # 3. Go on with all the rows.
    last = search
    if whole is not first:
        progress.report(search.likelihood.relative_error(best.solution.scores), 0.5, "Refining")
        proposers = Catalogue(whole, given, seed).from_histograms
        last, best = search_from(whole, progress, best.terms, proposers, limits, link)
    if last.disobedient(best).any():
        raise conflict(first)
    progress.report(last.likelihood.relative_error(best.solution.scores), 0.8, "Finding the front")

    # 4. Eliminate terms for the Pareto front. A model must also beat having none.
    smaller = []
    if with_front:
        start = best if last is search else search.fit(best.terms)
        smaller = list(smaller_fits(search, catalogue.for_front(best), start))
    if last is search and (least := min([best, *smaller], key=_objective)) is not best:
        best = search.improve(least, catalogue.every, limits)
    empty = last.fit(whole.required)
    has_evidence = (
        given
        or whole.required
        or any(
            each.objective + catalogue.entry(each) < empty.objective
            for each in [best, *(smaller if last is search else [])]
        )
    )
    is_better = has_evidence and best.objective < empty.objective
    if not (is_better or last.disobedient(empty).any()):
        best, smaller = empty, []

    # 5. Shrink and round the weights.
    if not (chosen := monotone_model(last, partial(finished, last), best)):
        raise conflict(first)
    distinct = {frozenset(fit.terms): fit for fit in (*smaller, search.fit(first.required))}
    distinct.pop(frozenset(best.terms), None)
    others = (monotone_model(search, partial(finished, search), f) for f in distinct.values())
    front = [model for model in others if model] if with_front else []
    progress.report(1 - (chosen.score or 0), 1, "Done")
    return chosen, front


def search_from(
    problem: Problem,
    progress: Progress,
    start: Sequence[Term],
    proposers: Sequence[Proposer],
    limits: Limits,
    link: str = "usual",
) -> tuple[Stepwise, Fit]:
    """A search, and its best fit.

    Missing effects would pass for dispersion, or for likeness within groups. So those are estimated
    from a first fit, and the search goes on with them.
    """
    search = Stepwise(problem, likelihood_for(problem, link), progress)
    best = search.fit(dict.fromkeys([*problem.required, *start]))
    if not start or all(term.is_given for term in start):
        best = search.improve(best, proposers, limits)
        has_converged = not problem.groups
    else:
        has_converged = False
    likelihood = search.likelihood.settled(best.design, best.ridges)
    if likelihood is search.likelihood and has_converged:
        return search, best
    if problem.groups:
        problem.groups.calibrate(search.likelihood.derivatives(best.solution.scores)[0])
    search = Stepwise(problem, likelihood, progress)
    return search, search.improve(search.fit(best.terms, best), proposers, limits)


def _from_markers(
    search: Stepwise, catalogue: Catalogue, limits: Limits, effects: Fit
) -> Fit | None:
    """None if the `effects` are better."""
    problem = search.problem
    room, n_classes = limits.n_features - len(problem.required), len(problem.target.classes)
    start = search.fit([*problem.required, *marker_means(problem, room)])
    marked = search.improve(start, catalogue.additive, limits, n_sweeps=2)
    if marked.objective > effects.objective:
        return None
    if n_classes > limits.n_features:
        notes.info(
            "Some classes have no feature of their own. With max_features=%s, each could.",
            n_classes,
        )
    return marked


def _objective(fit: Fit) -> float:
    return fit.objective
