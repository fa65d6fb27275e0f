"""The table of export formats. A new format is a file, and an entry here."""

import importlib
import inspect
from typing import Any

from symbed.errors import SymbedError, suggestion
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted

# Each is a module with a function `export(fitted, chances, …)`, and its name for people.
FORMATS = {
    "text": "Text",
    "python": "Python",
    "sql": "SQL",
    "excel": "Excel",
    "latex": "LaTeX",
    "sympy": "SymPy",
    "dot": "Graphviz",
}


def export(fitted: Fitted, name: str, **options: Any) -> str:
    if name not in FORMATS:
        hint = suggestion(str(name), FORMATS)
        raise SymbedError(f"There is no format {name!r}.{hint} Choose from {', '.join(FORMATS)}.")
    write = importlib.import_module(f"symbed.export.{name}").export
    fitted = fitted.at_horizon(options.pop("horizon", None))
    fitted = with_interval(fitted, options.pop("interval", None))
    if unknown := options.keys() - inspect.signature(write).parameters.keys():
        raise SymbedError(f"The {name} export has no option {min(unknown)!r}.")
    if options.get("chances"):
        fitted.model.require_probabilities()
    if fitted.model.has_rules:
        fitted = fitted.with_model(fitted.model.without_map())
    if name in ("python", "sql", "sympy"):
        fitted = fitted.with_model(fitted.model.explicit)
    return write(fitted, **options)
