"""The work of `fit` and `demo`: from an estimator and a table to the screen and the files."""

import shlex
import signal
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import typer
from sklearn.base import is_classifier
from sklearn.utils.validation import has_fit_parameter

from symbed.assessment.timing import ranks_of
from symbed.cli.applying import Extras, write_outputs
from symbed.cli.columns import Data
from symbed.cli.keeping import files_in, saving_first
from symbed.cli.options import ARGUMENTS
from symbed.cli.reliability import reliability_tables
from symbed.cli.screen import describe, verdict_text
from symbed.errors import SymbedError, notes
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.front import FrontEstimator
from symbed.explain.curves import constants_frame
from symbed.files.write import write_file
from symbed.model import file
from symbed.model.atomic import atomic_write
from symbed.model.model import Fitted
from symbed.page.privacy import check_kept
from symbed.runtime import forks

# As many as `assess` takes.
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
    resume: bool,
    chances: bool,
    total_nodes: int | None,
) -> None:
    _check_options(estimator, data, reporting, chances, total_nodes)
    checkpoint = _checkpoint(estimator, out / "checkpoint.npz", resume)
    is_interrupted = _fit(estimator, data, checkpoint)
    estimator = _limit_size(estimator._adopt(_with_reading(estimator._fitted, data)), total_nodes)
    fitted = estimator._fitted
    text = describe(fitted)
    _show(f"{text}\n\n{reliability_tables(fitted)}" if fitted.model.kind == "scales" else text)

    tags = data.time, data.group, data.label, data.given
    carried = [*(column.name for column in tags if column is not None), *data.target_names]
    with saving_first(fitted, out):
        features = out / "features.csv"
        write_outputs(fitted, data.source, features, carried, Extras(chances), is_new=False)
        if curve := fitted.model.curve:
            with atomic_write(out / "constants.csv") as draft:
                write_file([constants_frame(curve)], draft, ".csv")
        if is_classifier(estimator) and not chances:
            notes.info("For each class's probability, add --chances to fit, transform or export.")
        if checkpoint and checkpoint.exists():
            notes.info("To go on with this search, repeat the command with --resume.")
        if is_interrupted:
            raise typer.Exit(128 + signal.SIGINT)
        if reporting:
            _report(estimator, data, out, reporting)
    if fitted.model.kind == "map" and len(fitted.model.features) <= 3:
        notes.info("To find and name groups of rows, use --method clusters.")
    notes.info("Wrote %s in %s", files_in(out), out)


def _check_options(
    estimator: FormulaEstimator,
    data: Data,
    reporting: Reporting | None,
    chances: bool,
    total_nodes: int | None,
) -> None:
    """Mistakes that would otherwise show only after the search."""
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
    if data.weights is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise SymbedError("--weights needs a --target, and --method auto.")
    if reporting and data.time is not None:
        # This refuses a bad date.
        ranks_of(data.time)


def _fit(estimator: FormulaEstimator, data: Data, checkpoint: Path | None) -> bool:
    """Fit the estimator, and say whether Ctrl-C ended its search."""
    offered = {
        "sample_weight": data.weights,
        "groups": data.group,
        "clusters": data.given,
        "layout": data.layout,
        "checkpoint": checkpoint,
    }
    taken = {name: value for name, value in offered.items() if has_fit_parameter(estimator, name)}
    try:
        estimator.fit(data.inputs, data.target, **taken)
    except KeyboardInterrupt:
        if not estimator.__sklearn_is_fitted__():
            raise
        notes.info("Interrupted. Keeping the best model so far.")
        return True
    return False


def _show(text: str) -> None:
    # A reader that has gone, as after `| head`, must not cost the model.
    with suppress(BrokenPipeError):
        print(text, flush=True)


def _with_reading(fitted: Fitted, data: Data) -> Fitted:
    """With what was decided in reading the file, which the estimator has not seen."""
    columns = tuple(
        replace(column, format=column.format.merge(data.formats[column.name]))
        if column.is_usable
        else column
        for column in fitted.columns
    )
    return replace(fitted, columns=columns, reading=data.source.reading)


def _limit_size(estimator: FormulaEstimator, total_nodes: int | None) -> FormulaEstimator:
    if not isinstance(estimator, FrontEstimator) or total_nodes is None:
        return estimator
    least = min(model.n_nodes for model in estimator._fitted.front)
    if least > total_nodes:
        notes.warning("No model is within --total-nodes. Keeping the smallest, of %d.", least)
    if estimator._fitted.model.n_nodes <= max(least, total_nodes):
        return estimator
    return estimator.choose(total_nodes=max(least, total_nodes))


def _checkpoint(estimator: FormulaEstimator, path: Path, resume: bool) -> Path | None:
    """The file for the search's state, if the estimator keeps one."""
    if not has_fit_parameter(estimator, "checkpoint"):
        if resume:
            raise SymbedError("--resume is for --method gpeae and gpmal.")
        return None
    if resume:
        notes.info(
            "Going on from %s" if path.exists() else "There is no %s, so starting afresh.", path
        )
    elif path.exists():
        # Hours of work must not be lost to a forgotten option.
        earlier = path.replace(path.with_name("checkpoint-earlier.npz"))
        notes.info("Starting afresh. The earlier checkpoint is now %s", earlier)
    return path


def _report(estimator: FormulaEstimator, data: Data, out: Path, reporting: Reporting) -> None:
    from symbed.assessment.assess import assess, with_promises

    def prepare() -> None:
        from symbed.page.page import prepare_page

        prepare_page(estimator._fitted)

    # The parts of the page that need no scores are made while the forked searches run.
    forks.idle_tasks[:] = [prepare]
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
    _show(f"\n{verdict_text(assessment)}")
    from symbed.page.page import write_page

    command = shlex.join(["symbed", *ARGUMENTS])
    keep = list(map(data.source.column, reporting.keep))
    page = out / "report.html"
    contents = write_page(assessment, page, data.source.title, command, data.n_rows, keep)
    notes.info("%s --keep COL adds a column.", contents)
