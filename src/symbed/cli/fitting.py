"""The work of `fit` and `demo`: from an estimator and a table to the screen and the files."""

import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer
from sklearn.base import is_classifier
from sklearn.utils.validation import has_fit_parameter

from symbed.assessment.timing import ranks_of
from symbed.cli.applying import write_outputs
from symbed.cli.columns import Data
from symbed.cli.keeping import files_in, keeping
from symbed.cli.options import ARGUMENTS
from symbed.cli.reliability import reliability_tables
from symbed.cli.screen import describe, verdict_text
from symbed.errors import SymbedError, notes
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.front import FrontEstimator
from symbed.explain.curves import constants_frame
from symbed.files.write import write_file
from symbed.model import file
from symbed.model.atomic import replacing
from symbed.model.model import Fitted
from symbed.page.privacy import check_kept
from symbed.runtime import forks

_MOST_SEARCHES = 1000


@dataclass(frozen=True)
class Reporting:
    folds: int | None = None
    resamples: int | None = None
    scheduler: str | None = None
    keep: tuple[str, ...] = ()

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
    if chances and not hasattr(estimator, "predict_proba"):
        raise SymbedError("--chances needs a --target of classes, or --method clusters.")
    if total_nodes is not None and (total_nodes < 1 or not isinstance(estimator, FrontEstimator)):
        raise SymbedError(
            "--total-nodes takes a positive size, and --method auto, clusters or gpeae."
        )
    if reporting and data.group is not None and data.group.nunique(dropna=False) == 1:
        raise SymbedError(
            f"--group {data.group.name!r} is the same in every row, so none could be held out."
        )
    if reporting:
        check_kept(map(data.source.column, reporting.keep), list(data.inputs))
    given: dict[str, Any] = {}
    if data.weights is not None:
        if not has_fit_parameter(estimator, "sample_weight"):
            raise SymbedError("--weights needs a --target, and --method auto.")
        given = {"sample_weight": data.weights}
    if data.group is not None and has_fit_parameter(estimator, "groups"):
        given["groups"] = data.group
    if reporting and data.time is not None:
        # A bad date should not wait for the search.
        ranks_of(data.time)
    interrupted, options = False, _checkpointing(estimator, out / "checkpoint.npz", resume)
    if isinstance(estimator, FormulaClusters):
        given = {"clusters": data.given, "layout": data.layout}
    try:
        estimator.fit(data.inputs, data.target, **options, **given)
    except KeyboardInterrupt:
        if not estimator.__sklearn_is_fitted__():
            raise
        interrupted = True
        notes.info("Interrupted. Keeping the best model so far.")
    estimator = _within(estimator._adopt(_with_reading(estimator._fitted, data)), total_nodes)
    text = describe(estimator._fitted)
    if estimator._fitted.model.kind == "scales":
        text += f"\n\n{reliability_tables(estimator._fitted)}"
    asides = (data.time, data.group, data.label, data.given)
    carried = [*(column.name for column in asides if column is not None), *data.target_names]
    # A reader that has gone, as after `| head`, must not cost the model.
    with suppress(BrokenPipeError):
        print(text, flush=True)
    with keeping(estimator._fitted, out):
        write_outputs(estimator._fitted, data.source, out / "features.csv", carried, False, chances)
        if curve := estimator._fitted.model.curve:
            with replacing(out / "constants.csv") as draft:
                write_file([constants_frame(curve)], draft, ".csv")
        if is_classifier(estimator) and not chances:
            notes.info("For each class's probability, add --chances to fit, transform or export.")
        if options and options["checkpoint"].exists():
            notes.info("To go on with this search, repeat the command with --resume.")
        if interrupted:
            raise typer.Exit(130)
        if reporting:
            _report(estimator, data, out, reporting)
    if estimator._fitted.model.kind == "map" and len(estimator._fitted.model.features) <= 3:
        notes.info("To find and name groups of rows, use --method clusters.")
    notes.info("Wrote %s in %s", files_in(out), out)


def _with_reading(fitted: Fitted, data: Data) -> Fitted:
    """With what was decided in reading the file, which the estimator has not seen."""
    columns = tuple(
        replace(column, format=column.format.updated(data.formats[column.name]))
        if column.is_usable
        else column
        for column in fitted.columns
    )
    return replace(fitted, columns=columns, reading=data.source.reading)


def _within(estimator: FormulaEstimator, total_nodes: int | None) -> FormulaEstimator:
    if not isinstance(estimator, FrontEstimator) or total_nodes is None:
        return estimator
    least = min(model.n_nodes for model in estimator._fitted.front)
    if least > total_nodes:
        notes.warning("No model is within --total-nodes. Keeping the smallest, of %d.", least)
    if estimator._fitted.model.n_nodes <= max(least, total_nodes):
        return estimator
    return estimator.choose(total_nodes=max(least, total_nodes))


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
    from symbed.assessment.assess import assess, with_promises

    def prepare() -> None:
        from symbed.page.page import prepare_page

        prepare_page(estimator._fitted)

    forks.chores[:] = [prepare]
    assessment = assess(
        estimator,
        data.inputs,
        data.target,
        label=data.label,
        groups=data.group,
        folds=reporting.folds,
        resamples=reporting.resamples,
        scheduler=reporting.scheduler,
        clusters=data.given,
        layout=data.layout,
        sample_weight=data.weights,
        time=data.time,
    )
    file.save(with_promises(estimator._fitted, assessment.scores), (out / "model.json").resolve())
    with suppress(BrokenPipeError):
        print(f"\n{verdict_text(assessment)}", flush=True)
    from symbed.page.page import write_page

    command = shlex.join(["symbed", *ARGUMENTS])
    keep = list(map(data.source.column, reporting.keep))
    about = data.source.title, command, data.n_rows, keep
    notes.info("%s --keep COL adds a column.", write_page(assessment, out / "report.html", *about))
