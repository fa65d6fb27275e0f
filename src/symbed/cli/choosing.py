"""From `fit`'s options to an estimator."""

import csv
from typing import Any

from symbed.cli.columns import Data
from symbed.errors import SymbedError, notes
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.embedding import FormulaEmbedding
from symbed.estimators.gpeae import GPEAE
from symbed.estimators.gpmal import GPMaL
from symbed.estimators.predictors import FormulaClassifier, FormulaRegressor, FormulaSurvival
from symbed.estimators.scales import FormulaScales
from symbed.estimators.typed import TYPED
from symbed.estimators.zset import ZSet
from symbed.tables.target import as_classes, task_of

_NAMED = {
    "clusters": FormulaClusters,
    "scales": FormulaScales,
    "gpeae": GPEAE,
    "gpmal": GPMaL,
    "zset": ZSet,
}
_DEFAULTS = {
    None: FormulaEmbedding,
    "regression": FormulaRegressor,
    "classification": FormulaClassifier,
    "survival": FormulaSurvival,
}
# These tasks are another one, with a parameter set.
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "counts": ("regression", {"family": "poisson"}),
    "ordered": ("classification", {"order": True}),
}
# The flags that set a parameter of the estimator, in the order in which they are checked.
_PARAMETERS = {
    "--dims": "n_components",
    "--clusters": "n_clusters",
    "--family": "family",
    "--order": "order",
    "--exposure": "exposure",
    "--horizon": "horizon",
    "--entry": "entry",
    "--weight-kind": "weight_kind",
    "--composition": "composition",
    "--composition-of": "composition",
    "--max-nodes": "max_nodes",
    "--max-features": "max_features",
    "--style": "style",
    "--target-scale": "target_scale",
    "--formula": "formulas",
    "--start": "init",
    "--require": "require",
    "--rises": "monotone",
    "--falls": "monotone",
    "--operators": "operators",
    "--curve": "curve",
    "--pattern": "patterns",
    "--unit": "units",
    "--objective": "objective",
    "--mean-of": "groups",
    "--no-means": "groups",
    "--max-iter": "max_iter",
    "--generations": "n_generations",
    "--layers": "hidden_layer_sizes",
    "--decoder": "decoder",
    "--prior-weight": "prior_weight",
    "--seed": "random_state",
    "--max-time": "max_time",
    "--jobs": "n_jobs",
    "--scheduler": "scheduler",
    "--device": "device",
}


def build_estimator(
    method: str, task: str | None, flags: dict[str, Any], data: Data
) -> tuple[FormulaEstimator, Data]:
    """The estimator, and the data with its target as that estimator takes it."""
    has_target, is_typed = data.target is not None, bool(flags["--formula"])
    if method != "auto" and has_target != (method == "zset"):
        raise SymbedError(f"--method {method} {'takes no' if has_target else 'needs a'} --target.")
    if task and (not has_target or (method == "zset" and task != "regression")):
        raise SymbedError(f"--task {task} needs a --target, and --method auto.")
    if has_target:
        task = _implied_task(method, task, flags, data)
    is_guessed = has_target and method == "auto" and not task
    if is_guessed:
        task = task_of(data.target)
    task, preset = _PRESETS.get(task or "", (task, {}))
    kind: Any = _NAMED.get(method) or (TYPED if is_typed else _DEFAULTS)[task]
    estimator: FormulaEstimator = kind(verbose=1, **preset)

    if method != "auto":
        context = f"to --method {method}"
    elif is_typed:
        context = "with --formula"
    else:
        context = "with a --target" if has_target else "without a --target"
    for flag in _PARAMETERS:
        given = flags.get(flag)
        if given is not None and given is not False and given != []:
            _apply_flag(estimator, flag, given, data, context)
    if data.layout is not None and flags["--dims"] not in (None, data.layout.shape[1]):
        raise SymbedError("--dims must be the number of columns in --layout, or be left out.")
    if task == "classification":
        data = data._replace(target=as_classes(data.target))
    if is_guessed:
        what = f"{data.target.nunique():,} classes" if task == "classification" else "numbers"
        notes.info(
            "%r holds %s, so this is %s. --task overrides that.", data.target.name, what, task
        )
    return estimator, data


def _apply_flag(
    estimator: FormulaEstimator, flag: str, given: Any, data: Data, context: str
) -> None:
    """Set the flag's parameter. If the estimator has none such, `context` ends the message."""
    if flag == "--dims" and given.is_integer():
        given = int(given)
    name, value, parameters = _PARAMETERS[flag], _parse(flag, given, data), estimator.get_params()
    if name not in parameters:
        if flag in ("--horizon", "--entry"):
            context = "without --event"
        is_default = type(estimator) in _DEFAULTS.values()
        hint = " Use --max-features." if flag == "--dims" and is_default else ""
        raise SymbedError(f"{flag} does not apply {context}.{hint}")
    check_flag(flag, value, given, estimator)
    if flag == "--unit":
        estimator.set_params(target_unit=value.pop(data.target_names[0], None))
    if flag == "--falls" and (rising := parameters[name]):
        if both := rising.keys() & value.keys():
            raise SymbedError(f"{min(both)!r} is given to both --rises and --falls.")
        value = rising | value
    estimator.set_params(**{name: value})


def _implied_task(method: str, task: str | None, flags: dict[str, Any], data: Data) -> str | None:
    """Some options suit only one task, and so need no --task."""
    has_several = len(data.target_names) > 1 + data.has_event
    family = flags["--family"]
    if task == "counts" and family not in (None, "poisson"):
        raise SymbedError(f"--task counts does not go with --family {family}.")
    # Several targets and an exposure imply a regression already.
    is_family_alone = family and not (has_several or flags["--exposure"])
    # Each option, whether it was given, and the tasks that it suits, the implied one first.
    options = [
        ("--event", data.has_event, ["survival"]),
        ("a repeated --target", has_several, ["regression"]),
        ("--exposure", flags["--exposure"], ["counts", "regression"]),
        ("--family", is_family_alone, ["regression", "counts"]),
        ("--order", flags["--order"], ["ordered", "classification"]),
    ]
    suited = {option: tasks for option, is_given, tasks in options if is_given}
    if not suited:
        return task
    option, *conflicts = suited
    if method != "auto":
        conflicts.append(f"--method {method}")
    if task and task not in suited[option]:
        conflicts.append(f"--task {task}")
    if conflicts:
        raise SymbedError(f"{conflicts[0]} does not go with {option}.")
    return suited[option][0]


def check_flag(flag: str, value: Any, typed: Any, estimator: Any = FormulaEstimator) -> None:
    """Check a parameter's `value`, in a message that has the flag and what was `typed`."""
    if not (rule := estimator._rules[_PARAMETERS[flag]]).holds(value):
        raise SymbedError(f"{flag} must be {rule.wanted}, not {typed}.")


def _parse(flag: str, given: Any, data: Data) -> Any:
    """The parameter's value, with columns named as the file spells them."""
    match flag:
        case "--clusters":
            return int(given) if given.isdecimal() else given
        case "--layers":
            return tuple(int(n) if n.strip().isdecimal() else n for n in given.split(","))
        case "--order":
            return _items(given)
        case "--composition-of":
            return list(map(data.source.column, _items(given)))
        case "--exposure" | "--entry":
            if (name := data.source.column(given)) not in data.inputs:
                raise SymbedError(f"The {flag[2:]} {name!r} cannot have another role too.")
            return name
        case "--rises" | "--falls":
            return dict.fromkeys(map(data.source.column, given), 1 if flag == "--rises" else -1)
        case "--unit":
            if malformed := [text for text in given if "=" not in text]:
                raise SymbedError(f"--unit must look like COL=UNIT, not {malformed[0]!r}.")
            pairs = (text.rpartition("=") for text in given)
            return {data.source.column(name): unit.strip() for name, _, unit in pairs}
        case "--mean-of":
            return dict(_group(text, data) for text in given)
        case "--no-means":
            return False
    return given


def _items(text: str) -> list[str]:
    """An item with a comma is quoted, as in a CSV file."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def _group(text: str, data: Data) -> tuple[str, list[str]]:
    name, equals, members = text.partition("=")
    if not equals:
        raise SymbedError(f"--mean-of must look like NAME=A,B,C, not {text!r}.")
    return name.strip(), [_member(member, data) for member in members.split(",")]


def _member(text: str, data: Data) -> str:
    """A minus reverses a column, unless it is part of the column's name."""
    if data.source.find(text) or not text.strip().startswith("-"):
        return data.source.column(text)
    return "-" + data.source.column(text.strip()[1:])
