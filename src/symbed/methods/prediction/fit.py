"""The search with a target, step by step."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter

import numpy as np

from symbed.constraints.request import Request
from symbed.constraints.rescaling import require_size, without_faint_inputs
from symbed.errors import notes
from symbed.formula.tree import DatePart
from symbed.methods.prediction.finishing import finish
from symbed.methods.prediction.links import is_likelier, likelihood_for, other_links
from symbed.methods.prediction.markers import marker_means
from symbed.methods.prediction.problem import Problem, Progress
from symbed.methods.prediction.proposers.catalogue import Catalogue
from symbed.methods.prediction.steering import conflict, monotone_model, starting_terms
from symbed.methods.prediction.stepwise import Proposer, Stepwise
from symbed.methods.prediction.survey import SAMPLE_ROWS, Survey
from symbed.methods.prediction.term import Fit, Limits, Term
from symbed.model.model import Model
from symbed.tables.target import Target
from symbed.tables.training import Training

_OBJECTIVE = attrgetter("objective")


def problems_of(
    training: Training, target: Target, request: Request, seed: int
) -> tuple[Problem, Problem]:
    """The problem on a sample of the rows, and on them all. For a small table they are one."""
    require_size(target)
    training = without_faint_inputs(training)
    # A fit's time for each row grows with the square of the classes.
    count = max(1000, SAMPLE_ROWS * 5 // max(5, len(target.classes)))
    sample = np.sort(target.row_order(np.random.default_rng(seed))[:count])
    survey = Survey(training, target, request, sample)
    whole = Problem(training, target, request, survey)
    if len(sample) == whole.n_rows:
        return whole, whole
    return Problem(training.subset(sample), target.subset(sample), request, survey), whole


def fit(
    first: Problem, whole: Problem, progress: Progress, seed: int, with_front: bool = True
) -> tuple[Model, list[Model]]:
    """The chosen model, and smaller ones for the Pareto front of size against accuracy."""
    request, limits = first.request, first.limits
    progress.report(1.0, 0, "Finding effects")
    given = starting_terms(first)
    catalogue = Catalogue(first, given, seed)

    # 1. Fit an additive model, with the link that suits the target.
    link = "log" if request.target_scale == "log" else "usual"
    search, best = search_from(first, progress, given, catalogue.additive, link)
    for other in other_links(search, best):
        rival = search_from(first, progress, given, catalogue.additive, other)
        if is_likelier(*rival, search, best):
            link, (search, best) = other, rival
            break
    if first.training.dates:
        best = min(best, _from_level_shifts(search, catalogue, best), key=_OBJECTIVE)
    search.report(best, 0.3, "Finding products")

    # 2. Offer the terms of several columns, unless many classes do better with their markers.
    from_markers = _from_markers(search, catalogue, best)
    best = from_markers or best
    if not from_markers or request.is_free:
        best = search.improve(best, catalogue.every, limits)
    if first.survey.noise.sizes:
        # A spectrum's windows can fill a model with corrections that one ratio would spare it.
        restart = search.improve(search.fit(first.required), catalogue.every, limits)
        best = min(best, restart, key=_OBJECTIVE)

    # 3. Go on with all the rows.
    final = search
    if whole is not first:
        search.report(best, 0.5, "Refining")
        proposers = Catalogue(whole, given, seed).from_histograms
        final, best = search_from(whole, progress, best.terms, proposers, link)
    if final.has_wrong_sign(best).any():
        raise conflict(first)
    final.report(best, 0.8, "Finding the front")

    # 4. Eliminate terms for the front. On the same rows, a smaller model may prove the better.
    smaller = []
    if with_front:
        start = best if final is search else search.fit(best.terms)
        smaller = list(_smaller_fits(search, catalogue.for_front(best), start))
    comparable = smaller if final is search else []
    if (least := min([best, *comparable], key=_OBJECTIVE)) is not best:
        best = search.improve(least, catalogue.every, limits)

    # 5. Test against the null model.
    null = final.fit(whole.required)
    bound = min(model.objective + catalogue.against_null(model) for model in [best, *comparable])
    has_evidence = given or whole.required or bound < null.objective
    is_better = has_evidence and best.objective < null.objective
    if not (is_better or final.has_wrong_sign(null).any()):
        best, smaller = null, []

    # 6. Shrink and round the coefficients.
    if not (chosen := monotone_model(final, partial(finish, final), best)):
        raise conflict(first)
    distinct = {frozenset(fit.terms): fit for fit in (*smaller, search.fit(first.required))}
    distinct.pop(frozenset(best.terms), None)
    others = (monotone_model(search, partial(finish, search), fit) for fit in distinct.values())
    front = [model for model in others if model] if with_front else []
    progress.report(1 - (chosen.score or 0), 1, "Done")
    return chosen, front


def search_from(
    problem: Problem,
    progress: Progress,
    start: Sequence[Term],
    proposers: Sequence[Proposer],
    link: str = "usual",
    limits: Limits | None = None,
) -> tuple[Stepwise, Fit]:
    """A search, and its best fit. `start` holds the user's terms, or an earlier search's.

    Missing effects would pass for dispersion, or for correlation within groups. So those are
    estimated from a first fit, and the search goes on with them.
    """
    limits = limits or problem.limits
    search = Stepwise(problem, likelihood_for(problem, link), progress)
    best = search.fit(dict.fromkeys([*problem.required, *start]))
    is_new = all(term.is_given for term in start)
    if is_new:
        best = search.improve(best, proposers, limits)
    likelihood = search.likelihood.with_fitted_dispersion(best.design, best.ridges)
    if problem.groups:
        problem.groups.calibrate(search.likelihood.derivatives(best.solution.scores)[0])
    elif is_new and likelihood is search.likelihood:
        return search, best
    search = Stepwise(problem, likelihood, progress)
    return search, search.improve(search.fit(best.terms, best), proposers, limits)


def _from_level_shifts(search: Stepwise, catalogue: Catalogue, additive: Fit) -> Fit:
    """A search in which shifts of level come before trends.

    Each can mimic the other, so whichever comes first keeps the other out.
    """
    limits, dates = search.problem.limits, search.problem.training.dates
    trends = [index for name in dates for index in additive.indices_of((DatePart(name, "days"),))]
    shifted = search.improve(search.refit(additive, trends), [catalogue.level_shifts], limits)
    return search.improve(shifted, [*catalogue.additive, catalogue.level_shifts], limits)


def _from_markers(search: Stepwise, catalogue: Catalogue, additive: Fit) -> Fit | None:
    """For many classes and columns, a search from each class's markers, if it does no worse."""
    problem, limits = search.problem, search.problem.limits
    if not (problem.family.is_relative and problem.survey.is_wide):
        return None
    room, n_classes = limits.n_features - len(problem.required), len(problem.target.classes)
    start = search.fit([*problem.required, *marker_means(problem, room)])
    best = search.improve(start, catalogue.additive, limits, n_sweeps=2)
    if best.objective > additive.objective:
        return None
    if n_classes > limits.n_features:
        notes.info(
            "Some classes have no feature of their own. With max_features=%s, each could.",
            n_classes,
        )
    return best


def _smaller_fits(search: Stepwise, proposers: Sequence[Proposer], best: Fit) -> Iterator[Fit]:
    """Backward elimination: from the best fit, and from those of terms of 3, 2 and 1 nodes."""
    widest, start = search.problem.limits.n_nodes, best
    for width in [widest, *range(min(widest - 1, 3), 0, -1)]:
        if any(start.terms[index].n_nodes > width for index in start.optional):
            start = search.improve(start, proposers, Limits(best.n_features, width), n_sweeps=1)
        elif width < widest:
            continue
        fit = start
        for count in range(start.n_features, 0, -1):
            # The best model of one or two features has little in common with the largest.
            n_sweeps = 1 if count <= 2 and count < start.n_features else 0
            fit = search.improve(fit, proposers, Limits(count, width), n_sweeps)
            if fit.n_features <= count and not search.has_wrong_sign(fit).any():
                yield fit
