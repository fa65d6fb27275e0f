"""A model file back to the estimator that saved it."""

import os
from dataclasses import replace

from sklearn.base import is_classifier

from symbed.errors import SymbedError
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.embedding import FormulaEmbedding
from symbed.estimators.gpeae import GPEAE
from symbed.estimators.gpmal import GPMaL
from symbed.estimators.predictors import FormulaClassifier, FormulaRegressor, FormulaSurvival
from symbed.estimators.scales import FormulaScales
from symbed.estimators.typed import TYPED
from symbed.estimators.zset import ZSet
from symbed.model import file
from symbed.model.heads import Hazards
from symbed.model.model import Model

_CLASSES = {
    kind.__name__: kind
    for kind in (
        FormulaEmbedding,
        FormulaRegressor,
        FormulaClassifier,
        FormulaSurvival,
        FormulaScales,
        FormulaClusters,
        GPEAE,
        GPMaL,
        ZSet,
        *TYPED.values(),
    )
}


def _suits(model: Model, estimator: FormulaEstimator) -> bool:
    if isinstance(estimator, FormulaClusters) or model.kind == "clusters":
        return isinstance(estimator, FormulaClusters) and model.kind == "clusters"
    has_prediction = bool(model.head) == hasattr(estimator, "predict")
    has_prediction &= isinstance(model.head, Hazards) == hasattr(estimator, "predict_survival")
    return has_prediction and bool(model.choice) == is_classifier(estimator) and not model.named


def load(path: str | os.PathLike[str]) -> FormulaEstimator:
    """Read a file written by `save` or `symbed fit`. Nothing in the file is run as code."""
    fitted = file.read(path)
    if fitted.estimator not in _CLASSES:
        raise SymbedError(f"{path} is damaged: there is no estimator {fitted.estimator!r}.")
    estimator = _CLASSES[fitted.estimator]()
    if unknown := fitted.parameters.keys() - estimator.get_params().keys():
        raise SymbedError(f"{path} is damaged: there is no parameter {min(unknown)!r}.")
    if not all(_suits(model, estimator) for model in (fitted.model, *fitted.front)):
        raise SymbedError(f"{path} is damaged: its prediction does not suit a {fitted.estimator}.")
    if fitted.version == 1 and "style" in estimator.get_params():
        # That was the only style, and a repeated search must find the same kind of model.
        fitted = replace(fitted, parameters=fitted.parameters | {"style": "free"})
    for name, value in fitted.parameters.items():
        # JSON has no tuples.
        setattr(
            estimator,
            name,
            tuple(value) if name == "hidden_layer_sizes" and isinstance(value, list) else value,
        )
    return estimator._adopt(fitted)
