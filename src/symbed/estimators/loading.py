"""A model file back to the estimator that saved it."""

import os

from symbed.errors import SymbedError
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.gpeae import GPEAE
from symbed.estimators.gpmal import GPMaL
from symbed.estimators.zset import ZSet
from symbed.model import file

_CLASSES = {kind.__name__: kind for kind in (GPEAE, GPMaL, ZSet)}


def load(path: str | os.PathLike[str]) -> FormulaEstimator:
    """Read a file written by `save` or `symbed fit`. Nothing in the file is run as code."""
    fitted = file.read(path)
    if fitted.estimator not in _CLASSES:
        raise SymbedError(f"{path} is damaged: there is no estimator {fitted.estimator!r}.")
    estimator = _CLASSES[fitted.estimator]()
    if unknown := fitted.parameters.keys() - estimator.get_params().keys():
        raise SymbedError(f"{path} is damaged: there is no parameter {min(unknown)!r}.")
    for name, value in fitted.parameters.items():
        # JSON has no tuples.
        setattr(estimator, name, tuple(value) if isinstance(value, list) else value)
    return estimator._adopt(fitted)
