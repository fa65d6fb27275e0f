"""The Pareto front: the models for which no other is both as small and as good."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from symbed.model.model import Model

T = TypeVar("T")


def pareto_front(ranked: Iterable[T], beats: Callable[[T, T], bool]) -> list[T]:
    """The candidates, in order, that are not beaten by an earlier one that was kept."""
    kept: list[T] = []
    for candidate in ranked:
        if not any(beats(other, candidate) for other in kept):
            kept.append(candidate)
    return kept


def front_by_size(chosen: Model, others: Iterable[Model]) -> list[Model]:
    """The chosen model, and the simpler ones that some limits on size would select."""
    if not chosen.columns:
        return [chosen]

    def beats(kept: Model, model: Model) -> bool:
        is_within = kept.n_features <= model.n_features and kept.widest <= model.widest
        return is_within and kept.merit >= model.merit

    worse = [model for model in others if model.merit < chosen.merit or not model.columns]
    ranked = sorted(worse, key=lambda model: (model.size, -model.merit))
    return sorted([*pareto_front(ranked, beats), chosen], key=lambda model: model.size)
