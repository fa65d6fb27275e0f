"""Which methods a predictor's style runs. Each is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from symbed.constraints.request import Request
from symbed.errors import mute_notes
from symbed.estimators.base import Fitting, SearchResult
from symbed.estimators.warm import shift_steps
from symbed.glm.families import FAMILIES
from symbed.model.front import front_by_size
from symbed.model.glm import Family
from symbed.model.model import Model
from symbed.tables.outliers import without_outliers
from symbed.tables.target import Target
from symbed.tables.training import Training

# The predictors' default limits. A law's rival always has at least this much room.
MAX_FEATURES, MAX_NODES = 12, 15
# Beside a law, the front needs only models that are smaller, and so have few features.
_FEATURES_BESIDE_A_LAW = 3


class Rows(NamedTuple):
    training: Training
    target: Target

    def in_family(self, family: Family) -> "Rows":
        return Rows(self.training, replace(self.target, family=family))

    def loss(self, model: Model, family: Family) -> float:
        """The weighted total of a family's losses, for the model's predictions of these rows."""
        assert model.glm is not None
        features = np.column_stack(list(map(self.training.reader(), model.features)))
        losses = FAMILIES[family].glm_errors(model.glm.scores(features), self.target)
        return float(losses @ self.target.weights)


# A search is given a sample of the rows, and then as many of them as memory allows.
Search = Callable[[Fitting, Rows, Rows, Request], SearchResult]


def choose_search(style: str, request: Request, is_draft: bool) -> Search:
    if style == "points":
        return _search_score_card
    return _search_draft if is_draft and not request.curve else _search_law_or_effects


def _search_law_or_effects(
    fitting: Fitting, sample: Rows, rows: Rows, request: Request
) -> SearchResult:
    """A law or a curve if the `sample` has one, and else a sparse additive model."""
    from symbed.methods.laws.fit import fit as find_law

    rows = Rows(*without_outliers(*rows))
    additive: SearchResult | None = None

    @cache
    def rival() -> Model:
        """A law must be as good as the additive model, whatever limits the user has set on that."""
        nonlocal additive
        features, nodes = max(request.max_features, MAX_FEATURES), max(request.max_nodes, MAX_NODES)
        if (features, nodes) == (request.max_features, request.max_nodes):
            additive = _search_effects(fitting, rows, request, with_front=True)
            return additive.model
        roomy = replace(request, max_features=features, max_nodes=nodes)
        return _search_effects(fitting, rows, roomy, with_front=False).model

    fitting.run.show(0, 100, "Looking for a law")
    may_be_law = request.may_be_law and not (request.require or rows.training.part_names)
    law, moves = None, 0
    if (request.curve or may_be_law) and FAMILIES[rows.target.family].is_least_squares:
        with mute_notes():
            sample = Rows(*without_outliers(*sample))
        law, moves = find_law(*sample, request, rival, fitting.seed, fitting.run)
    if law and (request.curve or (law.curve and law.curve.category)):
        # No smaller model would answer the question that such a table asks.
        fitting.run.show(100, 100, "Done")
        return SearchResult(law, [law], [{"step": moves, "loss": 1 - (law.score or 0)}])
    if law:
        request = replace(request, max_features=min(request.max_features, _FEATURES_BESIDE_A_LAW))
    chosen, others, history = additive or _search_effects(fitting, rows, request, with_front=True)
    history = shift_steps(history, moves)
    if law:
        chosen, others = law, [model for model in (chosen, *others) if model.size < law.size]
        history.append({"step": history[-1]["step"], "loss": 1 - (law.score or 0)})
    return SearchResult(chosen, front_by_size(chosen, list(others)), history)


def _search_draft(fitting: Fitting, sample: Rows, rows: Rows, request: Request) -> SearchResult:
    """A sparse additive model, with no smaller ones."""
    result = _search_effects(fitting, Rows(*without_outliers(*rows)), request, with_front=False)
    return result._replace(front=[result.model])


def _search_effects(
    fitting: Fitting, rows: Rows, request: Request, with_front: bool
) -> SearchResult:
    from symbed.methods.prediction.fit import fit, problems_of
    from symbed.methods.prediction.problem import Progress

    progress, seed = Progress(fitting.run, request.moves), fitting.seed
    chosen, others = fit(*problems_of(*rows, request, seed), progress, seed, with_front)
    return SearchResult(chosen, others, progress.history)


def _search_score_card(
    fitting: Fitting, sample: Rows, rows: Rows, request: Request
) -> SearchResult:
    from symbed.methods.prediction.fit import problems_of
    from symbed.methods.prediction.points.fit import fit
    from symbed.methods.prediction.problem import Progress

    progress = Progress(fitting.run, request.moves)
    chosen, others = fit(problems_of(*rows, request, fitting.seed)[1], progress)
    return SearchResult(chosen, front_by_size(chosen, others), progress.history)
