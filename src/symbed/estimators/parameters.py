"""Checks on estimators' parameters, made when `fit` is called."""

import re
from collections.abc import Callable, Collection, Mapping, Set
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.formula import Formula
from symbed.formula.vocabulary import chosen_operators
from symbed.model.clusters import MOST_MARKERS

# In nodes.
_LOG_RATIO = 4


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


def or_auto(rule: Rule) -> Rule:
    return Rule(
        f"'auto' or {rule.wanted}", lambda value: one_of("auto").holds(value) or rule.holds(value)
    )


def or_share(rule: Rule) -> Rule:
    return Rule(
        f"{rule.wanted}, or a share between 0 and 1",
        lambda value: rule.holds(value) or (isinstance(value, Real) and 0 < float(value) < 1),
    )


def or_none(rule: Rule) -> Rule:
    return Rule(rule.wanted, lambda value: value is None or rule.holds(value))


def _is_layer_sizes(value: Any) -> bool:
    sizes = value if isinstance(value, tuple | list) else [value]
    return len(sizes) <= 10 and all(map(whole(1, 4096).holds, sizes))


def _is_groups(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return value is None or isinstance(value, bool) or one_of("auto").holds(value)
    lists = all(
        isinstance(group, Collection) and not isinstance(group, str) for group in value.values()
    )
    return lists and all(map(len, value.values())) and all(isinstance(name, str) for name in value)


def _is_operators(value: Any) -> bool:
    # A name that is not known gets a message of its own.
    return (value is None or isinstance(value, Collection)) and chosen_operators(value) is not None


def _are_formulas(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) and 0 < len(value) <= 100
    return is_list and all(isinstance(item, str | Formula) for item in value)


def _is_composition(value: Any) -> bool:
    if value is None or isinstance(value, bool | np.bool_):
        return True
    is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    return is_list and np.ndim(value) < 2 and len(set(map(str, value))) >= 2


def _is_order(value: Any) -> bool:
    if value is None or isinstance(value, bool | np.bool_):
        return True
    is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping | Set)
    return is_list and np.ndim(value) == 1 and len(value) >= 2


def _mapping_to(holds: Callable[[Any], Any]) -> Callable[[Any], bool]:
    return lambda value: (
        value is None or (isinstance(value, Mapping) and all(map(holds, value.values())))
    )


RULES = {
    "formulas": Rule("a list of 1 to 100 formulas", _are_formulas),
    "init": Rule(
        "a list of 1 to 100 formulas", lambda value: value is None or _are_formulas(value)
    ),
    "style": one_of("plain", "free", "points"),
    "require": Rule(
        "a list of up to 100 formulas",
        lambda value: value is None or value in ([], ()) or _are_formulas(value),
    ),
    "monotone": Rule(
        "a mapping of columns to 1 or -1",
        _mapping_to(lambda sign: isinstance(sign, Real) and sign in (1, -1, 0)),
    ),
    "warm_start": Rule("True or False", lambda value: isinstance(value, bool | np.bool_)),
    "composition": Rule("True, False, or a list of 2 or more columns", _is_composition),
    "family": one_of("auto", "gaussian", "poisson", "tweedie", "binomial"),
    **dict.fromkeys(
        ("exposure", "entry"),
        Rule("the name of a column", lambda value: value is None or isinstance(value, str | Real)),
    ),
    "weight_kind": one_of("auto", "counts", "sampling"),
    "order": Rule("True, or a list of 2 or more classes", _is_order),
    "horizon": Rule(
        "a positive time",
        lambda value: value is None or (isinstance(value, Real) and 0 < float(value) < np.inf),
    ),
    "target_scale": one_of("auto", "linear", "log"),
    "patterns": Rule(
        "a list of 1 to 100 formulas in x", lambda value: not value or _are_formulas(value)
    ),
    "units": Rule("a mapping of columns to units", _mapping_to(lambda unit: isinstance(unit, str))),
    "target_unit": Rule("a unit", lambda value: value is None or isinstance(value, str)),
    "curve": Rule("the name of a curve", lambda value: value is None or isinstance(value, str)),
    "max_features": whole(1, 100),
    "max_iter": whole(1, 10**9),
    "objective": one_of("balanced", "reconstruction", "neighbors"),
    "groups": Rule("'auto', False, or a mapping of names to lists of columns", _is_groups),
    "operators": Rule("a list of operators, or 'linear'", _is_operators),
    "n_components": whole(1, 100),
    "n_clusters": or_auto(whole(1, 100)),
    "max_markers": whole(1, MOST_MARKERS),
    "max_parts": or_auto(whole(1, 100)),
    "population_size": whole(2, 100_000),
    "n_generations": whole(0, 1_000_000),
    "max_nodes": whole(1, 1000),
    "validation_fraction": Rule(
        "a share between 0 and 1", lambda value: isinstance(value, Real) and 0 < float(value) < 1
    ),
    "hidden_layer_sizes": Rule("up to 10 layer sizes from 1 to 4,096", _is_layer_sizes),
    "device": Rule(
        "'cpu', 'cuda', or a GPU such as 'cuda:1'",
        lambda value: isinstance(value, str) and re.fullmatch(r"cpu|cuda(:[0-9]+)?", value),
    ),
    "scheduler": Rule(
        "an address such as 'tcp://host:8786'",
        lambda value: value is None or isinstance(value, str),
    ),
    "decoder": one_of("trained", "solved"),
    "prior_weight": Rule(
        "a number from 0 to 1,000",
        lambda value: isinstance(value, Real) and 0 <= float(value) <= 1e3,
    ),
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


def check_parameters(parameters: dict[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, value in parameters.items():
        if name in rules and not rules[name].holds(value):
            raise SymbedError(f"{name} must be {rules[name].wanted}, not {value!r}.")
    if has_composition(parameters):
        if not {"log", "/"} <= set(chosen_operators(parameters.get("operators"))):
            raise SymbedError("composition needs the operators log and /.")
        if parameters.get("max_nodes", _LOG_RATIO) < _LOG_RATIO:
            raise SymbedError(
                f"composition needs a max_nodes of {_LOG_RATIO} or more, for log(a/b)."
            )


def has_composition(parameters: Mapping[str, Any]) -> bool:
    value = parameters.get("composition")
    return isinstance(value, Collection) or bool(value)


def as_plain_data(value: Any) -> Any:
    """A parameter as JSON can hold it. A random generator has no such form, and becomes None."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Formula):
        return str(value)
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, str) else str(key): as_plain_data(item)
            for key, item in value.items()
        }
    if isinstance(value, Set):
        return sorted(map(as_plain_data, value), key=str)
    if isinstance(value, Collection) and not isinstance(value, str):
        return [as_plain_data(item) for item in value]
    return None if isinstance(value, np.random.RandomState) else value
