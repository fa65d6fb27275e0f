"""One class for each kind of outcome: how a model of it is put in words, and how it is scored.

`base` has the models that predict nothing, and `prediction` what every predicted outcome offers.
Its kinds are in `numbers`, `classes` and `survival`. They draw on `measures`, `calibration` and
`baselines`.

Applying or exporting a saved model needs only the words, and must start quickly. So whatever loads
scikit-learn, as `baselines`, `glm` and `tables` do, is imported by the method that uses it.
"""

from symbed.model.glm import Family
from symbed.model.model import Model
from symbed.outcomes.base import Clusters, Outcome
from symbed.outcomes.classes import ManyClasses, OrderedClasses, TwoClasses
from symbed.outcomes.numbers import (
    Amounts,
    Counts,
    LogNumbers,
    Numbers,
    Proportions,
    SeveralNumbers,
)
from symbed.outcomes.prediction import Prediction
from symbed.outcomes.survival import Survival

__all__ = ["Outcome", "Prediction", "outcome_of", "prediction_of"]
BY_FAMILY: dict[Family, type[Prediction]] = {
    "gaussian": Numbers,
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
    """What a model predicts. Features without a GLM, as ZSet's are, are taken to be of numbers."""
    if model.glm is None:
        return Numbers(model)
    if model.glm.family == "gaussian" and model.glm.link == "log":
        return LogNumbers(model)
    return BY_FAMILY[model.glm.family](model)


def outcome_of(model: Model) -> Outcome:
    if model.glm:
        return prediction_of(model)
    return Clusters(model) if model.kind == "clusters" else Outcome(model)
