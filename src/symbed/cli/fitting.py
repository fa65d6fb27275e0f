"""The work of `fit` and `demo`: from an estimator and a table to the screen and the files."""

import shlex
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from math import inf
from pathlib import Path

import typer
from sklearn.base import is_classifier
from sklearn.utils.validation import has_fit_parameter

from symbed.cli.applying import write_outputs
from symbed.cli.columns import Data
from symbed.cli.options import ARGUMENTS
from symbed.cli.reliability import reliability_tables
from symbed.cli.screen import describe, score_table
from symbed.errors import SymbedError, notes
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.front import FrontEstimator
from symbed.estimators.scales import FormulaScales
from symbed.model import file
from symbed.model.atomic import replacing
from symbed.runtime import forks

_MOST_SEARCHES = 1000


@dataclass(frozen=True)
class Reporting:
    folds: int | None = None
    resamples: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for flag, count in (("--folds", self.folds), ("--resamples", self.resamples)):
            if not 0 <= (count or 0) <= _MOST_SEARCHES:
                raise SymbedError(f"{flag} must be from 0 to {_MOST_SEARCHES:,}, not {count}.")


def fit_and_write(
    estimator: FormulaEstimator,
    data: Data,
    out: Path,
    reporting: Reporting | None,
    resume: bool = False,
    chances: bool = False,
    total_nodes: int | None = None,
) -> None:
    if chances and not is_classifier(estimator):
        raise SymbedError("--chances needs a --target of classes.")
    if total_nodes is not None and (total_nodes < 1 or not isinstance(estimator, FrontEstimator)):
        raise SymbedError("--total-nodes takes a positive size, and a search by --method auto.")
    interrupted, options = False, _checkpointing(estimator, out / "checkpoint.npz", resume)
    try:
        estimator.fit(data.inputs, data.target, **options)
    except KeyboardInterrupt:
        if not estimator.__sklearn_is_fitted__():
            raise
        interrupted = True
        notes.info("Interrupted. Keeping the best model so far.")
    if isinstance(estimator, FrontEstimator) and estimator._fitted.model.n_nodes > (
        total_nodes or inf
    ):
        estimator = estimator.choose(total_nodes=total_nodes)
    print(describe(estimator._fitted), flush=True)
    if isinstance(estimator, FormulaScales):
        print(f"\n{reliability_tables(estimator._fitted)}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    carried = [
        column.name for column in (data.group, data.label, data.target) if column is not None
    ]
    with replacing(out / "model.json") as draft:
        draft.write_bytes(file.encode(estimator._fitted))
        write_outputs(estimator._fitted, data.source, out / "features.csv", carried, False, chances)
    # An earlier page would describe another model.
    (out / "report.html").unlink(missing_ok=True)
    if interrupted or not reporting:
        notes.info("Wrote model.json and features.csv in %s", out)
    if is_classifier(estimator) and not chances:
        notes.info("For each class's chance, add --chances to fit, transform or export.")
    if options and options["checkpoint"].exists():
        notes.info("To go on with this search, repeat the command with --resume.")
    if interrupted:
        raise typer.Exit(130)
    if reporting:
        _report(estimator, data, out, reporting)


def _checkpointing(estimator: FormulaEstimator, path: Path, resume: bool) -> dict[str, Path]:
    if not has_fit_parameter(estimator, "checkpoint"):
        if resume:
            raise SymbedError("--resume is for --method gpeae and gpmal.")
        return {}
    if resume:
        notes.info(
            "Going on from %s" if path.exists() else "There is no %s, so starting afresh.", path
        )
    elif path.exists():
        # Hours of work must not be lost to a forgotten option.
        notes.info(
            "Starting afresh. The earlier checkpoint is now %s",
            path.replace(path.with_name("checkpoint-earlier.npz")),
        )
    return {"checkpoint": path}


def _report(estimator: FormulaEstimator, data: Data, out: Path, reporting: Reporting) -> None:
    from symbed.assessment.assess import assess

    # The plotting library takes a second to import.
    forks.chores[:] = [partial(import_module, "symbed.page.page")]
    assessment = assess(
        estimator,
        data.inputs,
        data.target,
        label=data.label,
        groups=data.group,
        folds=reporting.folds,
        resamples=reporting.resamples,
        scheduler=reporting.scheduler,
    )
    print(f"\n{score_table(assessment)}", flush=True)
    from symbed.page.page import write_page

    command = shlex.join(["symbed", *ARGUMENTS])
    write_page(assessment, out / "report.html", data.source.title, command, data.n_rows)
    notes.info("Wrote model.json, features.csv and report.html in %s", out)
