"""Checks on estimators' parameters, made when `fit` is called."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from symbed.errors import SymbedError


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], Any]


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole(low: int, high: int) -> Rule:
    wanted = f"a whole number from {low:,} to {high:,}"
    return Rule(wanted, lambda value: _is_whole(value) and low <= value <= high)


def one_of(*options: str) -> Rule:
    wanted = " or ".join(map(repr, options))
    return Rule(wanted, lambda value: isinstance(value, str) and value in options)


def _is_layer_sizes(value: Any) -> bool:
    sizes = value if isinstance(value, tuple | list) else [value]
    return len(sizes) <= 10 and all(map(whole(1, 4096).holds, sizes))


RULES = {
    "n_components": whole(1, 100),
    "population_size": whole(2, 100_000),
    "n_generations": whole(0, 1_000_000),
    "max_nodes": whole(1, 1000),
    "validation_fraction": Rule(
        "a share between 0 and 1", lambda value: isinstance(value, Real) and 0 < float(value) < 1
    ),
    "hidden_layer_sizes": Rule("up to 10 layer sizes from 1 to 4,096", _is_layer_sizes),
    "crossover": one_of("all", "single", "random"),
    "random_state": Rule(
        "None, a RandomState or a whole number from 0 to 4,294,967,295",
        lambda value: (
            value is None
            or isinstance(value, np.random.RandomState)
            or whole(0, 2**32 - 1).holds(value)
        ),
    ),
    "n_jobs": Rule(
        "a number of threads, or -1 for all cores",
        lambda value: value is None or (_is_whole(value) and value != 0),
    ),
    "max_time": Rule(
        "a positive number of seconds",
        lambda value: value is None or (isinstance(value, Real) and float(value) > 0),
    ),
}


def check_parameters(parameters: dict[str, Any]) -> None:
    for name, value in parameters.items():
        if name in RULES and not RULES[name].holds(value):
            raise SymbedError(f"{name} must be {RULES[name].wanted}, not {value!r}.")


def as_plain_data(value: Any) -> Any:
    """A parameter as JSON can hold it. A random generator has no such form, and becomes None."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [as_plain_data(item) for item in value]
    return None if isinstance(value, np.random.RandomState) else value
