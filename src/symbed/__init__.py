"""Turn a wide table into a few short formulas.

This is the whole public interface. Names are imported on first use, so that the command line
starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symbed.errors import SymbedError as SymbedError
    from symbed.estimators.gpeae import GPEAE as GPEAE
    from symbed.estimators.gpmal import GPMaL as GPMaL
    from symbed.estimators.loading import load as load
    from symbed.estimators.zset import ZSet as ZSet
    from symbed.formula.formula import Formula as Formula
    from symbed.formula.formula import parse as parse

__version__ = "0.1.0"

_HOMES = {
    "Formula": "formula.formula",
    "GPEAE": "estimators.gpeae",
    "GPMaL": "estimators.gpmal",
    "SymbedError": "errors",
    "ZSet": "estimators.zset",
    "load": "estimators.loading",
    "parse": "formula.formula",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'symbed' has no attribute {name!r}")
    return getattr(importlib.import_module(f"symbed.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
