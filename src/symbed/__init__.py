"""Turn a wide table into a few short formulas.

This is the whole public interface. Names are imported on first use, so that the command line
starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from symbed.version import __version__ as __version__

if TYPE_CHECKING:
    from symbed import plot as plot
    from symbed.assessment.assess import assess as assess
    from symbed.assessment.validate import validate as validate
    from symbed.errors import SymbedError as SymbedError
    from symbed.estimators.clusters import FormulaClusters as FormulaClusters
    from symbed.estimators.embedding import FormulaEmbedding as FormulaEmbedding
    from symbed.estimators.gpeae import GPEAE as GPEAE
    from symbed.estimators.gpmal import GPMaL as GPMaL
    from symbed.estimators.loading import load as load
    from symbed.estimators.predictors import FormulaClassifier as FormulaClassifier
    from symbed.estimators.predictors import FormulaRegressor as FormulaRegressor
    from symbed.estimators.predictors import FormulaSurvival as FormulaSurvival
    from symbed.estimators.scales import FormulaScales as FormulaScales
    from symbed.estimators.zset import ZSet as ZSet
    from symbed.export.parsing import parse_model as parse_model
    from symbed.formula.formula import Formula as Formula
    from symbed.formula.formula import parse as parse
    from symbed.page.page import report as report


_MODULES = {
    "Formula": "formula.formula",
    "FormulaClassifier": "estimators.predictors",
    "FormulaClusters": "estimators.clusters",
    "FormulaEmbedding": "estimators.embedding",
    "FormulaRegressor": "estimators.predictors",
    "FormulaScales": "estimators.scales",
    "FormulaSurvival": "estimators.predictors",
    "GPEAE": "estimators.gpeae",
    "GPMaL": "estimators.gpmal",
    "SymbedError": "errors",
    "ZSet": "estimators.zset",
    "assess": "assessment.assess",
    "load": "estimators.loading",
    "parse": "formula.formula",
    "parse_model": "export.parsing",
    "report": "page.page",
    "validate": "assessment.validate",
}
__all__ = [*_MODULES, "plot"]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("symbed.plot")
    if name not in _MODULES:
        raise AttributeError(f"module 'symbed' has no attribute {name!r}")
    return getattr(importlib.import_module(f"symbed.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
