"""How a model is read and spoken of, by its family and link. Nothing else that shows it asks."""

from symbed.model.head import Family
from symbed.model.model import Model
from symbed.outcomes.base import Clusters, Outcome
from symbed.outcomes.classes import ManyClasses, OrderedClasses, TwoClasses
from symbed.outcomes.numbers import (
    Amounts,
    Counts,
    Exponential,
    Prediction,
    Proportions,
    SeveralNumbers,
)
from symbed.outcomes.survival import Survival

__all__ = ["Outcome", "Prediction", "outcome_of", "prediction_of"]
_BY_FAMILY: dict[Family, type[Prediction]] = {
    "binomial": TwoClasses,
    "multinomial": ManyClasses,
    "poisson": Counts,
    "tweedie": Amounts,
    "proportion": Proportions,
    "ordinal": OrderedClasses,
    "cox": Survival,
    "several": SeveralNumbers,
}


def prediction_of(model: Model) -> Prediction:
    """For a model that has a head."""
    assert model.head
    of_numbers = Exponential if model.head.link == "log" else Prediction
    return _BY_FAMILY.get(model.head.family, of_numbers)(model, model.head)


def outcome_of(model: Model) -> Outcome:
    if model.head:
        return prediction_of(model)
    return Clusters(model) if model.kind == "clusters" else Outcome(model)
