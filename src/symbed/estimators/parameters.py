"""Checks on estimators' parameters, made when `fit` is called."""

import re
from collections.abc import Callable, Collection, Mapping, Set
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.formula import Formula
from symbed.formula.vocabulary import allowed_operators
from symbed.model.clusters import MOST_MARKERS

# The size of log(a/b), the smallest term of a composition.
_LOG_RATIO_NODES = 4


class Rule(NamedTuple):
    """What a parameter must be, in the words of a message; and the test of that."""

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
    is_auto = one_of("auto").holds
    return Rule(f"'auto' or {rule.wanted}", lambda value: is_auto(value) or rule.holds(value))


def or_share(rule: Rule) -> Rule:
    wanted = f"{rule.wanted}, or {_SHARE.wanted}"
    return Rule(wanted, lambda value: rule.holds(value) or _SHARE.holds(value))


def or_none(rule: Rule) -> Rule:
    return Rule(rule.wanted, lambda value: value is None or rule.holds(value))


def _number(wanted: str, holds: Callable[[float], bool]) -> Rule:
    return Rule(wanted, lambda value: isinstance(value, Real) and holds(float(value)))


def _optional(wanted: str, *types: type) -> Rule:
    return or_none(Rule(wanted, lambda value: isinstance(value, types)))


def _mapping(wanted: str, holds: Callable[[Any], Any]) -> Rule:
    """None, or a mapping whose every value `holds`."""
    return or_none(
        Rule(wanted, lambda value: isinstance(value, Mapping) and all(map(holds, value.values())))
    )


def _is_layer_sizes(value: Any) -> bool:
    sizes = value if isinstance(value, tuple | list) else [value]
    return len(sizes) <= 10 and all(map(whole(1, 4096).holds, sizes))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _is_groups(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return value is None or isinstance(value, bool) or one_of("auto").holds(value)
    return all(
        isinstance(name, str) and _is_collection(members) and len(members) > 0
        for name, members in value.items()
    )


def _is_operators(value: Any) -> bool:
    # A name that is not known gets a message of its own.
    return (value is None or isinstance(value, Collection)) and allowed_operators(value) is not None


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


_SHARE = _number("a share between 0 and 1", lambda share: 0 < share < 1)
_FORMULAS = Rule("a list of 1 to 100 formulas", _are_formulas)
_COLUMN = _optional("the name of a column", str, Real)

RULES = {
    "formulas": _FORMULAS,
    "init": or_none(_FORMULAS),
    "style": one_of("plain", "free", "points"),
    "require": Rule(
        "a list of up to 100 formulas",
        lambda value: value is None or value in ([], ()) or _are_formulas(value),
    ),
    "monotone": _mapping(
        "a mapping of columns to 1 or -1",
        lambda sign: isinstance(sign, Real) and sign in (1, -1, 0),
    ),
    "warm_start": Rule("True or False", lambda value: isinstance(value, bool | np.bool_)),
    "composition": Rule("True, False, or a list of 2 or more columns", _is_composition),
    "family": one_of("auto", "gaussian", "poisson", "tweedie", "binomial"),
    "exposure": _COLUMN,
    "entry": _COLUMN,
    "weight_kind": one_of("auto", "counts", "sampling"),
    "order": Rule("True, or a list of 2 or more classes", _is_order),
    "horizon": or_none(_number("a positive time", lambda time: 0 < time < np.inf)),
    "target_scale": one_of("auto", "linear", "log"),
    "patterns": Rule(
        "a list of 1 to 100 formulas in x", lambda value: not value or _are_formulas(value)
    ),
    "units": _mapping("a mapping of columns to units", lambda unit: isinstance(unit, str)),
    "target_unit": _optional("a unit", str),
    "curve": _optional("the name of a curve", str),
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
    "validation_fraction": _SHARE,
    "hidden_layer_sizes": Rule("up to 10 layer sizes from 1 to 4,096", _is_layer_sizes),
    "device": Rule(
        "'cpu', 'cuda', or a GPU such as 'cuda:1'",
        lambda value: isinstance(value, str) and re.fullmatch(r"cpu|cuda(:[0-9]+)?", value),
    ),
    "scheduler": _optional("an address such as 'tcp://host:8786'", str),
    "decoder": one_of("trained", "solved"),
    "prior_weight": _number("a number from 0 to 1,000", lambda weight: 0 <= weight <= 1000),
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
    "max_time": or_none(_number("a positive number of seconds", lambda seconds: seconds > 0)),
}


def check_parameters(parameters: dict[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, value in parameters.items():
        if name in rules and not rules[name].holds(value):
            raise SymbedError(f"{name} must be {rules[name].wanted}, not {value!r}.")
    if has_composition(parameters):
        if not {"log", "/"} <= set(allowed_operators(parameters.get("operators"))):
            raise SymbedError("composition needs the operators log and /.")
        if parameters.get("max_nodes", _LOG_RATIO_NODES) < _LOG_RATIO_NODES:
            raise SymbedError(
                f"composition needs a max_nodes of {_LOG_RATIO_NODES} or more, for log(a/b)."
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
        return {str(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(as_plain_data, value), key=str)
    if _is_collection(value):
        return [as_plain_data(item) for item in value]
    return None if isinstance(value, np.random.RandomState) else value
