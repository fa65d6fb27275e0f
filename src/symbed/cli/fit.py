"""`symbed fit`: search a table for formulas."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from symbed.cli import options as o
from symbed.cli.options import SEARCH, option
from symbed.cli.paths import check_writable, spare_inputs

_COLUMNS, _REPORT = "Columns", "The report"


class Method(StrEnum):
    AUTO = "auto"
    SCALES = "scales"
    GPEAE = "gpeae"
    GPMAL = "gpmal"
    ZSET = "zset"


class Task(StrEnum):
    REGRESSION = "regression"
    CLASSIFICATION = "classification"


def fit(
    table: o.TablePath,
    target: Annotated[str | None, option("COL", "A column to predict.", _COLUMNS)] = None,
    label: Annotated[
        str | None,
        option("COL", "Colours and scores the picture. The search never sees it.", _COLUMNS),
    ] = None,
    ignore: Annotated[
        list[str] | None, option("COL", "Leave it out. Repeatable.", _COLUMNS)
    ] = None,
    category: Annotated[
        list[str] | None, option("COL", "Its numbers are codes, not amounts. Repeatable.", _COLUMNS)
    ] = None,
    dims: Annotated[
        int | None,
        option("N", "Without a target: how many formulas.", default="2; chosen for scales"),
    ] = None,
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
    style: Annotated[
        str | None,
        option(
            "NAME", "plain; points for a score card; free for terms that may nest.", default="plain"
        ),
    ] = None,
    target_scale: Annotated[
        str | None, option("NAME", "Predict the target (linear) or its log.", SEARCH, "auto")
    ] = None,
    task: Annotated[
        Task | None, typer.Option(help="What kind of target it is.", show_default="from its values")
    ] = None,
    formula: Annotated[
        list[str] | None,
        option("TEXT", "Assess this formula, and do not search. Each ? is fitted. Repeatable."),
    ] = None,
    chances: o.Chances = False,
    out: o.Out = Path("symbed-out"),
    method: Annotated[
        Method,
        typer.Option(
            help="symbed's own, scales of signed columns, or a paper's.", rich_help_panel=SEARCH
        ),
    ] = Method.AUTO,
    start: Annotated[
        list[str] | None, option("TEXT", "A formula to start from. Repeatable.", SEARCH)
    ] = None,
    operators: Annotated[
        str | None, option("LIST", "Such as '*,/,log', or linear.", SEARCH, "all")
    ] = None,
    pattern: Annotated[
        list[str] | None,
        option("TEXT", "Your own operator, such as 'x/(? + x)'. Repeatable.", SEARCH),
    ] = None,
    unit: Annotated[
        list[str] | None, option("COL=UNIT", "A column's or the target's unit. Repeatable.", SEARCH)
    ] = None,
    objective: Annotated[
        str | None, option("NAME", "balanced, reconstruction or neighbors.", SEARCH, "balanced")
    ] = None,
    mean_of: Annotated[
        list[str] | None,
        option("NAME=A,B,C", "Offer this group's mean; -A reverses A. Repeatable.", SEARCH),
    ] = None,
    no_means: Annotated[
        bool, typer.Option("--no-means", help="Offer no means of groups.", rich_help_panel=SEARCH)
    ] = False,
    max_iter: Annotated[
        int | None, option("N", "The effort of --method auto, in moves.", SEARCH)
    ] = None,
    generations: o.Generations = None,
    layers: Annotated[
        str | None, option("SIZES", "GPE-AE's hidden layers, such as 64,128.", SEARCH, "128")
    ] = None,
    seed: o.Seed = 0,
    max_time: Annotated[
        float | None, option("S", "End each search after S seconds.", SEARCH)
    ] = None,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    device: o.Device = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Go on with a gpeae or gpmal run.", rich_help_panel=SEARCH),
    ] = False,
    report: Annotated[
        bool, typer.Option(help="Score held-out rows and write the page.", rich_help_panel=_REPORT)
    ] = True,
    group: Annotated[
        str | None, option("COL", "Rows that share its value stay on one side of a split.", _REPORT)
    ] = None,
    folds: Annotated[
        int | None,
        option("N", "Searches for held-out scores.", _REPORT, "5; 0 for the papers' methods"),
    ] = None,
    resamples: Annotated[
        int | None, option("N", "Searches for stability.", _REPORT, "10; 0 unless --method auto")
    ] = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    thousands: o.Thousands = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip_rows: o.SkipRows = None,
    header: o.Header = None,
    missing: o.Missing = None,
    rises: Annotated[
        list[str] | None, option("COL", "The prediction only rises with it. Repeatable.", SEARCH)
    ] = None,
    falls: Annotated[
        list[str] | None, option("COL", "The prediction only falls with it. Repeatable.", SEARCH)
    ] = None,
    require: Annotated[
        list[str] | None, option("TEXT", "A term that the model must keep. Repeatable.", SEARCH)
    ] = None,
) -> None:
    """Find formulas for a table. Writes model.json, features.csv and report.html."""
    from symbed.cli.choosing import build_estimator
    from symbed.cli.columns import Roles, load
    from symbed.cli.fitting import Reporting, fit_and_write
    from symbed.files.reading import Reading
    from symbed.files.source import Source

    check_writable(out)
    spare_inputs(out / "features.csv", table)
    reporting = Reporting(folds, resamples, scheduler) if report else None
    if scheduler and method != Method.GPEAE:
        from symbed.runtime.cluster import Cluster

        # Only the report needs it, but a wrong address should not wait for the search.
        Cluster(scheduler).close()
    source = Source(
        table, Reading(sep, decimal, thousands, encoding, sheet, skip_rows, header, missing)
    )
    data = load(source, Roles(target, label, group, ignore or [], category or []), seed)
    flags = {
        "--dims": dims,
        "--max-nodes": max_nodes,
        "--max-features": max_features,
        "--style": style,
        "--target-scale": target_scale,
        "--formula": formula or None,
        "--start": start or None,
        "--require": require or None,
        "--rises": rises or None,
        "--falls": falls or None,
        "--operators": operators,
        "--pattern": pattern or None,
        "--unit": unit or None,
        "--objective": objective,
        "--mean-of": mean_of or None,
        "--no-means": False if no_means else None,
        "--max-iter": max_iter,
        "--generations": generations,
        "--layers": layers,
        "--seed": seed,
        "--max-time": max_time,
        "--jobs": jobs,
        "--scheduler": scheduler if method == Method.GPEAE else None,
        "--device": device,
    }
    estimator, data = build_estimator(method, task, flags, data)
    fit_and_write(estimator, data, out, reporting, resume, chances, total_nodes)
