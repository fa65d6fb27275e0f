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
from symbed.model.glm import ProportionalHazards
from symbed.model.model import Model

_PREDICTORS = FormulaRegressor, FormulaClassifier, FormulaSurvival
_TRANSFORMERS = FormulaEmbedding, FormulaScales, FormulaClusters, GPEAE, GPMaL, ZSet
_CLASSES = {kind.__name__: kind for kind in (*_PREDICTORS, *_TRANSFORMERS, *TYPED.values())}


def _suits(model: Model, estimator: FormulaEstimator) -> bool:
    """Whether the model has the outputs that the estimator's methods read, and no others."""
    if isinstance(estimator, FormulaClusters) or model.kind == "clusters":
        return isinstance(estimator, FormulaClusters) and model.kind == "clusters"
    return (
        bool(model.glm) == hasattr(estimator, "predict")
        and isinstance(model.glm, ProportionalHazards) == hasattr(estimator, "predict_survival")
        and bool(model.choice) == is_classifier(estimator)
        and not model.named
    )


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
        # Format 1 knew no other style, and a repeated search must find the same kind of model.
        fitted = replace(fitted, parameters=fitted.parameters | {"style": "free"})
    estimator.set_params(**fitted.parameters)
    if isinstance(sizes := fitted.parameters.get("hidden_layer_sizes"), list):
        # JSON has no tuples.
        estimator.set_params(hidden_layer_sizes=tuple(sizes))
    return estimator._adopt(fitted)
