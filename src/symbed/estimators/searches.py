"""Which methods a predictor's style runs. Each is imported only when it is needed."""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from symbed.constraints.request import Request
from symbed.errors import hushed
from symbed.glm.families import FAMILIES
from symbed.model.front import by_size
from symbed.model.model import History, Model
from symbed.tables.outliers import without_outliers
from symbed.tables.target import Target
from symbed.tables.training import Training

if TYPE_CHECKING:
    from symbed.runtime.run import Run

# The chosen model, the front and the history.
Found = tuple[Model, list[Model], History]
# Beside a law, the front needs only models that are smaller.
_BESIDE_A_LAW = 3
# The least room that a law's rival has.
_FEATURES, _NODES = 12, 15


class Rows(NamedTuple):
    training: Training
    target: Target


def plain(sample: Rows, whole: Rows, request: Request, seed: int, run: "Run") -> Found:
    """A law or a curve if there is one, and else a sum of effects. Laws see the `sample`."""
    from symbed.methods.laws.fit import fit as find_law

    @cache
    def effects() -> Found:
        return _effects(whole, request, seed, run, with_front=True)

    @cache
    def rival() -> Model:
        """A law must be as good as the plain model, whatever limits the user has set on that."""
        features, nodes = max(request.max_features, _FEATURES), max(request.max_nodes, _NODES)
        if (features, nodes) == (request.max_features, request.max_nodes):
            return effects()[0]
        roomy = replace(request, max_features=features, max_nodes=nodes)
        return _effects(whole, roomy, seed, run, with_front=False)[0]

    whole = Rows(*without_outliers(*whole))
    run.show(0, 100, "Looking for a law")
    is_open = request.curve or (
        request.may_be_law and not (request.require or whole.training.part_names)
    )
    law, moves = None, 0
    if is_open and FAMILIES[whole.target.family].is_least_squares:
        with hushed():
            sample = Rows(*without_outliers(*sample))
        law, moves = find_law(*sample, request, rival, seed, run)
    if law and (request.curve or (law.curve and law.curve.category)):
        # No smaller model would answer the question that such a table asks.
        run.show(100, 100, "Done")
        return law, [law], [{"step": moves, "loss": 1 - (law.score or 0)}]
    if law and not effects.cache_info().currsize:
        request = replace(request, max_features=min(request.max_features, _BESIDE_A_LAW))
    chosen, others, history = effects()
    history = [entry | {"step": (entry["step"] or 0) + moves} for entry in history]
    if law:
        chosen, others = law, [model for model in (chosen, *others) if model.size < law.size]
        history = [*history, {"step": history[-1]["step"], "loss": 1 - (law.score or 0)}]
    return chosen, by_size(chosen, others), history


def draft(sample: Rows, whole: Rows, request: Request, seed: int, run: "Run") -> Found:
    """A sum of effects, with no front."""
    chosen, _, history = _effects(Rows(*without_outliers(*whole)), request, seed, run, False)
    return chosen, [chosen], history


def _effects(rows: Rows, request: Request, seed: int, run: "Run", with_front: bool) -> Found:
    from symbed.methods.prediction.fit import fit, problems_of
    from symbed.methods.prediction.problem import Progress

    progress = Progress(run, request.moves)
    return *fit(*problems_of(*rows, request, seed), progress, seed, with_front), progress.history


def points(sample: Rows, whole: Rows, request: Request, seed: int, run: "Run") -> Found:
    from symbed.methods.prediction.fit import problems_of
    from symbed.methods.prediction.points.fit import fit
    from symbed.methods.prediction.problem import Progress

    progress = Progress(run, request.moves)
    chosen, others = fit(problems_of(*whole, request, seed)[1], progress)
    return chosen, by_size(chosen, others), progress.history


BY_STYLE = {"plain": plain, "points": points, "free": plain}
