"""`symbed fit`: search a table for formulas."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from symbed.cli import options as o
from symbed.cli.options import SEARCH, option
from symbed.cli.paths import check_writable, spare_inputs
from symbed.errors import SymbedError, notes

_SEE, _LAW = "See a table: maps, clusters and scales", "Find a law"
_PREDICT = "Predict an outcome"
_COLUMNS, _REPORT = "Columns", "The report"
_KNOWN, _PAPERS = "What you know", o.PAPERS


class Method(StrEnum):
    AUTO = "auto"
    CLUSTERS = "clusters"
    SCALES = "scales"
    GPEAE = "gpeae"
    GPMAL = "gpmal"
    ZSET = "zset"


class Task(StrEnum):
    REGRESSION = "regression"
    CLASSIFICATION = "classification"
    COUNTS = "counts"
    ORDERED = "ordered"


def fit(
    table: o.TablePath,
    method: Annotated[
        Method,
        option("NAME", "clusters; scales for a questionnaire; or gpeae, gpmal, zset.", None, True),
    ] = Method.AUTO,
    out: o.Out = Path("symbed-out"),
    label: Annotated[
        str | None, option("COL", "Colours and scores a map. The search never sees it.", _SEE)
    ] = None,
    dims: Annotated[
        float | None,
        option(
            "N",
            "How many formulas, or a share of the variance, such as 0.9.",
            _SEE,
            "2; chosen for scales",
        ),
    ] = None,
    clusters: Annotated[
        str | None, option("N", "How many clusters.", _SEE, "those that stand apart")
    ] = None,
    given: Annotated[str | None, option("COL", "Your own clusters, to explain.", _SEE)] = None,
    layout: Annotated[
        str | None, option("A,B", "The columns of your own map, to imitate.", _SEE)
    ] = None,
    objective: Annotated[
        str | None, option("NAME", "balanced, reconstruction or neighbors.", _SEE, "balanced")
    ] = None,
    mean_of: Annotated[
        list[str] | None,
        option("NAME=A,B,C", "Offer this group's mean; -A reverses A. Repeatable.", _SEE),
    ] = None,
    no_means: Annotated[
        bool, typer.Option("--no-means", help="Offer no means of groups.", rich_help_panel=_SEE)
    ] = False,
    target: Annotated[
        list[str] | None,
        option("COL", "A column to predict. Repeatable. Without one, a map.", _PREDICT),
    ] = None,
    task: Annotated[
        Task | None,
        option(
            "NAME", "regression, classification, counts or ordered.", _PREDICT, "from the target"
        ),
    ] = None,
    family: Annotated[
        str | None,
        option(
            "NAME",
            "gaussian, poisson, tweedie for amounts with zeros, or binomial for proportions.",
            _PREDICT,
            "auto",
        ),
    ] = None,
    order: Annotated[
        str | None,
        option("A,B,C", "The target's classes, or a scale's answers, from low to high.", _PREDICT),
    ] = None,
    exposure: Annotated[
        str | None, option("COL", "What multiplies a rate, such as years at risk.", _PREDICT)
    ] = None,
    event: Annotated[
        str | None,
        option(
            "COL[=VALUE]", "The target is a time; this says if it ended in the event.", _PREDICT
        ),
    ] = None,
    entry: Annotated[
        str | None, option("COL", "For survival: the time from which a row is at risk.", _PREDICT)
    ] = None,
    horizon: Annotated[float | None, option("T", o.HORIZON, _PREDICT)] = None,
    weights: Annotated[str | None, option("COL", o.WEIGHTS, _PREDICT)] = None,
    weight_kind: Annotated[
        str | None, option("KIND", "counts, which repeat a row, or sampling.", _PREDICT, "auto")
    ] = None,
    style: Annotated[
        str | None,
        option(
            "NAME",
            "points for a score card; rules for clusters; free to nest terms.",
            _PREDICT,
            "plain",
        ),
    ] = None,
    target_scale: Annotated[
        str | None, option("NAME", "Predict the target (linear) or its log.", _PREDICT, "auto")
    ] = None,
    chances: Annotated[
        bool, typer.Option("--chances", help=o.CHANCES, rich_help_panel=_PREDICT)
    ] = False,
    unit: Annotated[
        list[str] | None, option("COL=UNIT", "A column's or the target's unit. Repeatable.", _LAW)
    ] = None,
    curve: Annotated[
        str | None, option("NAME", "Fit this curve, such as hill or michaelis-menten.", _LAW)
    ] = None,
    pattern: Annotated[
        list[str] | None,
        option("TEXT", "Your own operator, such as 'x/(? + x)'. Repeatable.", _LAW),
    ] = None,
    operators: Annotated[
        str | None, option("LIST", "Such as '*,/,log', or linear.", _LAW, "all")
    ] = None,
    formula: Annotated[
        list[str] | None,
        option("TEXT", "Assess it, and do not search. Each ? is fitted. Repeatable.", _LAW),
    ] = None,
    rises: Annotated[
        list[str] | None, option("COL", "The prediction only rises with it. Repeatable.", _KNOWN)
    ] = None,
    falls: Annotated[
        list[str] | None, option("COL", "The prediction only falls with it. Repeatable.", _KNOWN)
    ] = None,
    require: Annotated[
        list[str] | None, option("TEXT", "A term, or category, to keep. Repeatable.", _KNOWN)
    ] = None,
    start: Annotated[
        list[str] | None, option("TEXT", "A formula to start from. Repeatable.", _KNOWN)
    ] = None,
    ignore: Annotated[
        list[str] | None, option("COL", "Leave it out. Repeatable.", _COLUMNS)
    ] = None,
    category: Annotated[
        list[str] | None, option("COL", "Its numbers are codes, not amounts. Repeatable.", _COLUMNS)
    ] = None,
    composition: Annotated[
        bool,
        typer.Option(
            "--composition",
            help="The numeric columns are parts of a whole: only their ratios count.",
            rich_help_panel=_COLUMNS,
        ),
    ] = False,
    composition_of: Annotated[
        str | None, option("A,B,C", "Only these columns are such parts.", _COLUMNS)
    ] = None,
    max_features: o.MaxFeatures = None,
    max_nodes: o.MaxNodes = None,
    total_nodes: o.TotalNodes = None,
    max_iter: Annotated[
        int | None, option("N", "The effort of --method auto, in moves.", SEARCH)
    ] = None,
    max_time: Annotated[
        float | None, option("S", "End each search after S seconds.", SEARCH)
    ] = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    report: Annotated[
        bool, typer.Option(help="Score held-out rows and write the page.", rich_help_panel=_REPORT)
    ] = True,
    group: Annotated[
        str | None, option("COL", "Rows that share its value stay on one side of a split.", _REPORT)
    ] = None,
    time: Annotated[
        str | None, option("COL", "Dates or numbers: predict each fold from earlier rows.", _REPORT)
    ] = None,
    keep: Annotated[
        list[str] | None, option("COL", "Also put this column in the page. Repeatable.", _REPORT)
    ] = None,
    folds: Annotated[
        int | None,
        option("N", "Searches for held-out scores.", _REPORT, "5; 0 for the papers' own methods"),
    ] = None,
    resamples: Annotated[
        int | None, option("N", "Searches for stability.", _REPORT, "the folds, up to 5")
    ] = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    thousands: o.Thousands = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip_rows: o.SkipRows = None,
    header: o.Header = None,
    missing: o.Missing = None,
    transpose: o.Transpose = False,
    date_order: o.DateOrder = None,
    generations: o.Generations = None,
    layers: Annotated[
        str | None, option("SIZES", "GPE-AE's hidden layers, such as 64,128.", _PAPERS, "128")
    ] = None,
    decoder: Annotated[
        str | None,
        option(
            "NAME", "solved runs GPE-AE in seconds, with no network to train.", _PAPERS, "trained"
        ),
    ] = None,
    prior_weight: Annotated[
        float | None,
        option("W", "Draws GPE-AE's axes to a standard normal. Try 0.5.", _PAPERS, "0"),
    ] = None,
    device: o.Device = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Go on with a gpeae or gpmal run.", rich_help_panel=_PAPERS),
    ] = False,
) -> None:
    """Find formulas for a table. Writes model.json, features.csv and report.html."""
    from symbed.cli.choosing import build_estimator
    from symbed.cli.columns import Roles, load
    from symbed.cli.fitting import Reporting, fit_and_write
    from symbed.cli.keeping import outputs_in
    from symbed.files.source import Source
    from symbed.model.reading import Reading

    if (
        method == Method.AUTO
        and not (target or formula)
        and (clusters or given or layout or style == "rules")
    ):
        method = Method.CLUSTERS
    elif method != Method.CLUSTERS and (given or layout):
        raise SymbedError("--given and --layout are for --method clusters, without a --target.")
    if composition and composition_of is not None:
        raise SymbedError("Give --composition or --composition-of, not both.")
    check_writable(out)
    for path in outputs_in(out):
        spare_inputs(path, table)
    reporting = Reporting(folds, resamples, scheduler, tuple(keep or ())) if report else None
    idle = {"--time": time, "--folds": folds, "--resamples": resamples}
    idle_scheduler = {} if method == Method.GPEAE else {"--scheduler": scheduler}
    for flag, value in (idle | idle_scheduler).items():
        if value is not None and not report:
            notes.info("%s has no effect with --no-report.", flag)
    if scheduler and report and method != Method.GPEAE:
        from symbed.runtime.cluster import Cluster

        # Only the report needs it, but a wrong address should not wait for the search.
        Cluster(scheduler).close()
    reading = Reading(
        sep, decimal, thousands, encoding, sheet, skip_rows, header, missing, transpose or None
    )
    source = Source(table, reading)
    takes_sparse = not formula and method not in (Method.GPEAE, Method.GPMAL, Method.ZSET)
    axes = layout.split(",") if layout else []
    roles = Roles(
        *(target or [], label, group, ignore or [], category or [], given, axes),
        *(event, weights, time, exposure or entry, date_order and date_order.value),
    )
    if weight_kind and not weights:
        raise SymbedError("--weight-kind needs --weights.")
    data = load(source, roles, seed, takes_sparse)
    flags = {
        "--dims": int(dims) if dims is not None and dims.is_integer() else dims,
        "--clusters": clusters,
        "--family": family,
        "--order": order,
        "--exposure": exposure,
        "--horizon": horizon,
        "--entry": entry,
        "--weight-kind": weight_kind,
        "--composition": composition or None,
        "--composition-of": composition_of,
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
        "--curve": curve,
        "--pattern": pattern or None,
        "--unit": unit or None,
        "--objective": objective,
        "--mean-of": mean_of or None,
        "--no-means": False if no_means else None,
        "--max-iter": max_iter,
        "--generations": generations,
        "--layers": layers,
        "--decoder": decoder,
        "--prior-weight": prior_weight,
        "--seed": seed,
        "--max-time": max_time,
        "--jobs": jobs,
        "--scheduler": scheduler if method == Method.GPEAE else None,
        "--device": device,
    }
    estimator, data = build_estimator(method, task, flags, data)
    fit_and_write(estimator, data, out, reporting, resume, chances, total_nodes)
