"""`symbed fit`: search a table for formulas."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from symbed.cli import options as o
from symbed.cli.options import Text, Texts, option, switch
from symbed.cli.paths import check_not_an_input, check_writable
from symbed.errors import SymbedError, notes

# The panels of the help.
_SEE, _PREDICT, _COLUMNS = "See a table: maps, clusters and scales", "Predict an outcome", "Columns"
_see, _predict = partial(option, panel=_SEE), partial(option, panel=_PREDICT)
_law, _known = partial(option, panel="Find a law"), partial(option, panel="What you know")
_REPORT = "The report"
_columns, _report = partial(option, panel=_COLUMNS), partial(option, panel=_REPORT)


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
        option(
            "NAME", "clusters; scales for a questionnaire; or gpeae, gpmal, zset.", default=True
        ),
    ] = Method.AUTO,
    out: o.Out = Path("symbed-out"),
    label: Annotated[
        Text, _see("COL", "Colours and scores a map. The search never sees it.")
    ] = None,
    dims: Annotated[
        float | None,
        _see(
            "N",
            "How many formulas, or a share of the variance, such as 0.9.",
            "2; chosen for scales",
        ),
    ] = None,
    clusters: Annotated[Text, _see("N", "How many clusters.", "those that stand apart")] = None,
    given: Annotated[Text, _see("COL", "Your own clusters, to explain.")] = None,
    layout: Annotated[Text, _see("A,B", "The columns of your own map, to imitate.")] = None,
    objective: Annotated[
        Text, _see("NAME", "balanced, reconstruction or neighbors.", "balanced")
    ] = None,
    mean_of: Annotated[
        Texts, _see("NAME=A,B,C", "Offer this group's mean; -A reverses A. Repeatable.")
    ] = None,
    no_means: Annotated[bool, switch("--no-means", "Offer no means of groups.", _SEE)] = False,
    target: Annotated[
        Texts, _predict("COL", "A column to predict. Repeatable. Without one, a map.")
    ] = None,
    task: Annotated[
        Task | None,
        _predict("NAME", "regression, classification, counts or ordered.", "from the target"),
    ] = None,
    family: Annotated[
        Text,
        _predict(
            "NAME",
            "gaussian, poisson, tweedie for amounts with zeros, or binomial for proportions.",
            "auto",
        ),
    ] = None,
    order: Annotated[
        Text, _predict("A,B,C", "The target's classes, or a scale's answers, from low to high.")
    ] = None,
    exposure: Annotated[
        Text, _predict("COL", "What multiplies a rate, such as years at risk.")
    ] = None,
    event: Annotated[
        Text, _predict("COL[=VALUE]", "The target is a time; this says if it ended in the event.")
    ] = None,
    entry: Annotated[
        Text, _predict("COL", "For survival: the time from which a row is at risk.")
    ] = None,
    horizon: Annotated[float | None, _predict("T", o.HORIZON)] = None,
    weights: Annotated[Text, _predict("COL", o.WEIGHTS)] = None,
    weight_kind: Annotated[
        Text, _predict("KIND", "counts, which repeat a row, or sampling.", "auto")
    ] = None,
    style: Annotated[
        Text,
        _predict(
            "NAME", "points for a score card; rules for clusters; free to nest terms.", "plain"
        ),
    ] = None,
    target_scale: Annotated[
        Text, _predict("NAME", "Predict the target (linear) or its log.", "auto")
    ] = None,
    chances: Annotated[bool, switch("--chances", o.CHANCES, _PREDICT)] = False,
    unit: Annotated[Texts, _law("COL=UNIT", "A column's or the target's unit. Repeatable.")] = None,
    curve: Annotated[
        Text, _law("NAME", "Fit this curve, such as hill or michaelis-menten.")
    ] = None,
    pattern: Annotated[
        Texts, _law("TEXT", "Your own operator, such as 'x/(? + x)'. Repeatable.")
    ] = None,
    operators: Annotated[Text, _law("LIST", "Such as '*,/,log', or linear.", "all")] = None,
    formula: Annotated[
        Texts, _law("TEXT", "Assess it, and do not search. Each ? is fitted. Repeatable.")
    ] = None,
    rises: Annotated[Texts, _known("COL", "The prediction only rises with it. Repeatable.")] = None,
    falls: Annotated[Texts, _known("COL", "The prediction only falls with it. Repeatable.")] = None,
    require: Annotated[Texts, _known("TEXT", "A term, or category, to keep. Repeatable.")] = None,
    start: Annotated[Texts, _known("TEXT", "A formula to start from. Repeatable.")] = None,
    ignore: Annotated[Texts, _columns("COL", "Leave it out. Repeatable.")] = None,
    category: Annotated[
        Texts, _columns("COL", "Its numbers are codes, not amounts. Repeatable.")
    ] = None,
    composition: Annotated[
        bool,
        switch(
            "--composition",
            "The numeric columns are parts of a whole: only their ratios count.",
            _COLUMNS,
        ),
    ] = False,
    composition_of: Annotated[Text, _columns("A,B,C", "Only these columns are such parts.")] = None,
    max_features: o.MaxFeatures = None,
    max_nodes: o.MaxNodes = None,
    total_nodes: o.TotalNodes = None,
    max_iter: Annotated[int | None, o.search("N", "The effort of --method auto, in moves.")] = None,
    max_time: Annotated[float | None, o.search("S", "End each search after S seconds.")] = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    scheduler: o.Scheduler = None,
    report: Annotated[
        bool, typer.Option(help="Score held-out rows and write the page.", rich_help_panel=_REPORT)
    ] = True,
    group: Annotated[
        Text, _report("COL", "Rows that share its value stay on one side of a split.")
    ] = None,
    time: Annotated[
        Text, _report("COL", "Dates or numbers: predict each fold from earlier rows.")
    ] = None,
    keep: Annotated[Texts, _report("COL", "Also put this column in the page. Repeatable.")] = None,
    folds: Annotated[
        int | None,
        _report("N", "Searches for held-out scores.", "5; 0 for the papers' own methods"),
    ] = None,
    resamples: Annotated[
        int | None, _report("N", "Searches for stability.", "the folds, up to 5")
    ] = None,
    file_options: o.FileOptions = o.PLAIN_FILE,
    date_order: o.DateOrder = None,
    generations: o.Generations = None,
    layers: Annotated[
        Text, o.papers("SIZES", "GPE-AE's hidden layers, such as 64,128.", "128")
    ] = None,
    decoder: Annotated[
        Text,
        o.papers("NAME", "solved runs GPE-AE in seconds, with no network to train.", "trained"),
    ] = None,
    prior_weight: Annotated[
        float | None, o.papers("W", "Draws GPE-AE's axes to a standard normal. Try 0.5.", "0")
    ] = None,
    device: o.Device = None,
    resume: Annotated[
        bool, switch("--resume", "Go on with a gpeae or gpmal run.", o.PAPERS)
    ] = False,
) -> None:
    """Find formulas for a table. Writes model.json, features.csv and report.html."""
    # Most options only become parameters of the estimator, by the table in `choosing`.
    arguments = dict(locals())
    flags = {"--" + name.replace("_", "-"): value for name, value in arguments.items()}
    from symbed.cli.choosing import build_estimator
    from symbed.cli.columns import Roles, load
    from symbed.cli.fitting import Reporting, fit_and_write
    from symbed.cli.keeping import outputs_in
    from symbed.files.source import Source

    implies_clusters = clusters or given or layout or style == "rules"
    if method == Method.AUTO and implies_clusters and not (target or formula):
        method = Method.CLUSTERS
    elif method != Method.CLUSTERS and (given or layout):
        raise SymbedError("--given and --layout are for --method clusters, without a --target.")
    if composition and composition_of is not None:
        raise SymbedError("Give --composition or --composition-of, not both.")
    check_writable(out)
    for path in outputs_in(out):
        check_not_an_input(path, table)

    # GPE-AE's search runs on the scheduler. For any other method, only the report does.
    report_scheduler = None if method == Method.GPEAE else flags.pop("--scheduler")
    reporting = Reporting(folds, resamples, scheduler, tuple(keep or ())) if report else None
    if not report:
        idle = {"--time": time, "--folds": folds, "--resamples": resamples}
        for flag, value in (idle | {"--scheduler": report_scheduler}).items():
            if value is not None:
                notes.info("%s has no effect with --no-report.", flag)
    elif report_scheduler:
        from symbed.runtime.cluster import Cluster

        # A wrong address should not wait for the search.
        Cluster(report_scheduler).close()

    source = Source(table, file_options.reading)
    if weight_kind and not weights:
        raise SymbedError("--weight-kind needs --weights.")
    roles = Roles(
        targets=target or [],
        label=label,
        group=group,
        ignored=ignore or [],
        categories=category or [],
        given=given,
        layout=layout.split(",") if layout else [],
        event=event,
        weights=weights,
        time=time,
        exposure=exposure or entry,
        date_order=date_order and date_order.value,
    )
    takes_sparse = not formula and method not in (Method.GPEAE, Method.GPMAL, Method.ZSET)
    estimator, data = build_estimator(method, task, flags, load(source, roles, seed, takes_sparse))
    fit_and_write(estimator, data, out, reporting, resume, chances, total_nodes)
