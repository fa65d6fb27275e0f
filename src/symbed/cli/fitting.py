"""The work of `fit` and `demo`: from options to an estimator, and from a table to files."""

import logging
import os
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from symbed.cli.screen import describe
from symbed.errors import SymbedError
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.gpeae import GPEAE
from symbed.estimators.gpmal import GPMaL
from symbed.estimators.parameters import RULES
from symbed.estimators.zset import ZSet
from symbed.formula.table import Table
from symbed.model.atomic import replacing

_log = logging.getLogger("symbed")
_METHODS = {"auto": GPEAE, "gpeae": GPEAE, "gpmal": GPMaL, "zset": ZSet}
_PARAMETERS = {
    "--dims": "n_components",
    "--max-nodes": "max_nodes",
    "--generations": "n_generations",
    "--seed": "random_state",
    "--max-time": "max_time",
    "--jobs": "n_jobs",
}


def build_estimator(method: str, options: dict[str, Any], has_target: bool) -> FormulaEstimator:
    estimator: FormulaEstimator = _METHODS[method](verbose=1)
    if has_target != (method == "zset"):
        raise SymbedError(f"--method {method} {'takes no' if has_target else 'needs a'} --target.")
    for flag, value in options.items():
        if value is None:
            continue
        name = _PARAMETERS[flag]
        if name not in estimator.get_params():
            raise SymbedError(f"{flag} does not apply to --method {method}.")
        if not RULES[name].holds(value):
            raise SymbedError(f"{flag} must be {RULES[name].wanted}, not {value}.")
        estimator.set_params(**{name: value})
    return estimator


def split_columns(
    frame: pd.DataFrame, target: str | None, label: str | None, ignore: list[str]
) -> tuple[pd.DataFrame, pd.Series | None, pd.DataFrame]:
    """The columns to search, the target, and the columns to carry into the output."""
    carried = [name for name in dict.fromkeys([label, target]) if name is not None]
    Table(frame).require([*carried, *ignore])
    inputs = frame.drop(columns=[*carried, *ignore])
    if inputs.columns.empty:
        raise SymbedError("No column is left to search.")
    return inputs, None if target is None else frame[target], frame[carried]


def fit_and_write(
    estimator: FormulaEstimator,
    inputs: pd.DataFrame,
    target: pd.Series | None,
    carried: pd.DataFrame,
    out: Path,
) -> None:
    _check_writable(out)
    interrupted = False
    try:
        estimator.fit(inputs, target)
    except KeyboardInterrupt:
        if not estimator.__sklearn_is_fitted__():
            raise
        interrupted = True
        _log.info("Interrupted. Keeping the best model so far.")
    features = estimator.set_output(transform="pandas").transform(inputs)
    out.mkdir(parents=True, exist_ok=True)
    with replacing(out / "features.csv") as draft:
        pd.concat([carried, features], axis=1).to_csv(draft, index=False)
        estimator.save(out / "model.json")
    print(describe(estimator._fitted))
    _log.info("Wrote model.json and features.csv in %s", out)
    if interrupted:
        raise typer.Exit(130)


def _check_writable(out: Path) -> None:
    """Refuse now, not after a long search."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SymbedError(f"Cannot write in {out}: {nearest} is not a folder that you can change.")
