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
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "counts": ("regression", {"family": "poisson"}),
    "ordered": ("classification", {"order": True}),
}
_PARAMETERS = {
    "--clusters": "n_clusters",
    "--composition-of": "composition",
    "--dims": "n_components",
    "--formula": "formulas",
    "--start": "init",
    "--pattern": "patterns",
    "--unit": "units",
    "--rises": "monotone",
    "--falls": "monotone",
    "--mean-of": "groups",
    "--no-means": "groups",
    "--generations": "n_generations",
    "--layers": "hidden_layer_sizes",
    "--seed": "random_state",
    "--jobs": "n_jobs",
}


def build_estimator(
    method: str, task: str | None, flags: dict[str, Any], data: Data
) -> tuple[FormulaEstimator, Data]:
    """The estimator, and the data with its target as that estimator takes it."""
    has_target, is_typed = data.target is not None, bool(flags.get("--formula"))
    if method != "auto" and has_target != (method == "zset"):
        raise SymbedError(f"--method {method} {'takes no' if has_target else 'needs a'} --target.")
    if task and (not has_target or (method == "zset" and task != "regression")):
        raise SymbedError(f"--task {task} needs a --target, and --method auto.")
    task = _implied_task(method, task, flags, data) if has_target else task
    guessed = task_of(data.target) if has_target and method == "auto" and not task else None
    task, preset = _PRESETS.get(task or "", (task or guessed, {}))
    kind: Any = _NAMED.get(method) or (TYPED if is_typed else _DEFAULTS)[task]
    estimator: FormulaEstimator = kind(verbose=1, **preset)
    where = "with --formula" if is_typed else f"with{'' if has_target else 'out'} a --target"
    for flag, given in flags.items():
        if given is None:
            continue
        name, value = _parameter(flag), _value(flag, given, data)
        if name not in estimator.get_params():
            where = where if method == "auto" else f"to --method {method}"
            hint = " Use --max-features." if flag == "--dims" and kind in _DEFAULTS.values() else ""
            where = "without --event" if flag in ("--horizon", "--entry") else where
            raise SymbedError(f"{flag} does not apply {where}.{hint}")
        check_flag(flag, value, given, estimator)
        if flag == "--unit":
            estimator.set_params(target_unit=value.pop(data.target_names[0], None))
        if name == "monotone":
            before = estimator.get_params()[name] or {}
            if both := sorted(before.keys() & value.keys()):
                raise SymbedError(f"{both[0]!r} is given to both --rises and --falls.")
            value = before | value
        estimator.set_params(**{name: value})
    if data.layout is not None and flags["--dims"] not in (None, data.layout.shape[1]):
        raise SymbedError("--dims must be the number of columns in --layout, or be left out.")
    if task == "classification":
        data = data._replace(target=as_classes(data.target))
    if guessed:
        what = f"{data.target.nunique():,} classes" if task == "classification" else "numbers"
        notes.info(
            "%r holds %s, so this is %s. --task overrides that.", data.target.name, what, task
        )
    return estimator, data


def _implied_task(method: str, task: str | None, flags: dict[str, Any], data: Data) -> str | None:
    """Some options suit only one task, and so need no --task."""
    has_several = len(data.target_names) > 1 + data.has_event
    family = flags.get("--family")
    if task == "counts" and family not in (None, "poisson"):
        raise SymbedError(f"--task counts does not go with --family {family}.")
    # Several targets and an exposure imply a regression already.
    is_family_alone = family and not (has_several or flags.get("--exposure"))
    asked = [
        (option, implied, also)
        for option, is_given, implied, also in (
            ("--event", data.has_event, "survival", None),
            ("a repeated --target", has_several, "regression", None),
            ("--exposure", flags.get("--exposure"), "counts", "regression"),
            ("--family", is_family_alone, "regression", "counts"),
            ("--order", flags.get("--order"), "ordered", "classification"),
        )
        if is_given
    ]
    if not asked:
        return task
    option, implied, also = asked[0]
    rivals = [other for other, *_ in asked[1:]] + [f"--method {method}"] * (method != "auto")
    if rivals := rivals + [f"--task {task}"] * (task not in (None, implied, also)):
        raise SymbedError(f"{rivals[0]} does not go with {option}.")
    return implied


def _parameter(flag: str) -> str:
    return _PARAMETERS.get(flag, flag[2:].replace("-", "_"))


def check_flag(flag: str, value: Any, typed: Any, estimator: Any = FormulaEstimator) -> None:
    if not (rule := estimator._rules[_parameter(flag)]).holds(value):
        raise SymbedError(f"{flag} must be {rule.wanted}, not {typed}.")


def _value(flag: str, given: Any, data: Data) -> Any:
    if flag == "--clusters":
        return int(given) if given.isdecimal() else given
    if flag in ("--order", "--composition-of"):
        # An item with a comma is quoted, as in a CSV file.
        items = [item.strip() for item in next(csv.reader([given], skipinitialspace=True), [])]
        return items if flag == "--order" else list(map(data.source.column, items))
    if flag in ("--exposure", "--entry"):
        if (name := data.source.column(given)) not in data.inputs:
            raise SymbedError(f"The {flag[2:]} {name!r} cannot have another role too.")
        return name
    if flag == "--layers":
        return tuple(int(size) if size.strip().isdecimal() else size for size in given.split(","))
    if flag in ("--rises", "--falls"):
        return dict.fromkeys(map(data.source.column, given), 1 if flag == "--rises" else -1)
    if flag == "--unit":
        if stray := [text for text in given if "=" not in text]:
            raise SymbedError(f"--unit must look like COL=UNIT, not {stray[0]!r}.")
        pairs = (text.rpartition("=") for text in given)
        return {data.source.column(name): unit.strip() for name, _, unit in pairs}
    if flag != "--mean-of":
        return given
    groups = {}
    for text in given:
        name, equals, members = text.partition("=")
        if not equals:
            raise SymbedError(f"--mean-of must look like NAME=A,B,C, not {text!r}.")
        groups[name.strip()] = [_member(member, data) for member in members.split(",")]
    return groups


def _member(text: str, data: Data) -> str:
    """A minus reverses a column, unless it is part of the column's name."""
    if data.source.find(text) or not text.strip().startswith("-"):
        return data.source.column(text)
    return "-" + data.source.column(text.strip()[1:])
