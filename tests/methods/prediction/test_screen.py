"""The screen's scores, against fits by brute force."""

import numpy as np
import pandas as pd
import pytest

from symbed.constraints.request import Request
from symbed.formula.parser import parse_tree
from symbed.formula.table import Table
from symbed.formula.vocabulary import allowed_operators
from symbed.methods.prediction import variables
from symbed.methods.prediction.fit import problems_of
from symbed.methods.prediction.problem import Progress
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.stepwise import Stepwise
from symbed.methods.prediction.term import Limits
from symbed.runtime.run import Run
from symbed.tables.target import class_target, numeric_target
from symbed.tables.training import prepare

CANDIDATES = ["b", "log(b)", "(b > 12)", "min(b, 7)"]


def search_of(has_classes, seed):
    """`b` goes with `a`, so a score that did not allow for `a` would be far off."""
    rng = np.random.default_rng(seed)
    a, c = rng.normal(size=(2, 2000))
    X = pd.DataFrame(
        {"a": a, "b": np.clip(10 + 3 * a + rng.normal(0, 2, 2000), 1, 20).round(), "c": c}
    )
    score = a + 0.1 * X["b"] + 0.3 * c - 1 + rng.logistic(size=2000)
    target = class_target(score > 0, 2000) if has_classes else numeric_target(score, 2000)
    request = Request(12, 15, frozenset(allowed_operators(None)), False, 1000)
    problem = problems_of(prepare(Table(X)), target, request, 0)[0]
    search = Stepwise(problem, problem.likelihood, Progress(Run(), 1000))
    terms = [problem.term(parse_tree(text)) for text in ("a", "c", *CANDIDATES)]
    return search, terms[:2], terms[2:]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("has_classes", "tolerance"), [(False, 1e-5), (True, 0.1)])
@pytest.mark.parametrize("dropped", [[], [1]])
def test_a_histogram_predicts_the_gain_of_a_refit(has_classes, tolerance, dropped, seed):
    search, start, candidates = search_of(has_classes, seed)
    fit, b = search.fit(start), variables.of_number(search.problem, "b")
    screen = Screen(search.likelihood, fit, Limits(12, 15)).without(dropped)
    rows = np.unique(b.codes, return_index=True)[1]
    functions = np.array([search.problem.standard(term)[rows] for term in candidates])
    predicted = screen.gains(screen.histogram(b).of(functions), search.fitter.ridge)
    losses = [search.refit(fit, dropped, term).solution.loss for term in candidates]
    refitted = fit.solution.loss - np.array(losses)
    np.testing.assert_allclose(predicted, refitted, rtol=tolerance, atol=5 * tolerance)


def test_a_weighted_histogram_scores_a_product():
    search, start, _ = search_of(False, 0)
    problem, fit = search.problem, search.fit(start)
    screen, b = Screen(search.likelihood, fit, Limits(12, 15)), variables.of_number(problem, "b")
    histogram = screen.histogram(b, problem.read(parse_tree("c")))
    refitted = search.refit(fit, [], problem.term(parse_tree("(b > 12)*c"))).solution.loss
    (predicted,) = screen.gains(histogram.of(1.0 * (b.values > 12)[None]))
    assert predicted == pytest.approx(fit.solution.loss - refitted, abs=1e-4)
