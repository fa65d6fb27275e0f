"""`symbed fit`: search a table for formulas."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Method(StrEnum):
    AUTO = "auto"
    GPEAE = "gpeae"
    GPMAL = "gpmal"
    ZSET = "zset"


def fit(
    table: Annotated[Path, typer.Argument(help="A CSV file with a header row.")],
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="A column for the formulas to predict.")
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="A column to carry along. The search never sees it."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column to leave out. Repeatable.")
    ] = None,
    dims: Annotated[
        int | None, typer.Option(metavar="N", help="How many formulas.", show_default="2")
    ] = None,
    max_nodes: Annotated[
        int | None, typer.Option(metavar="N", help="The largest size of a formula.")
    ] = None,
    method: Annotated[Method, typer.Option(help="The search.")] = Method.AUTO,
    generations: Annotated[
        int | None, typer.Option(metavar="N", help="Generations.", show_default="the paper's")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the result.")] = 0,
    max_time: Annotated[
        float | None, typer.Option(metavar="S", help="End the search after this many seconds.")
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="Threads.", show_default="all cores")] = -1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("symbed-out"),
) -> None:
    """Find formulas for a table. Writes model.json and features.csv."""
    from symbed.cli.fitting import build_estimator, fit_and_write, split_columns
    from symbed.tables.read import read_table

    options = {
        "--dims": dims,
        "--max-nodes": max_nodes,
        "--generations": generations,
        "--seed": seed,
        "--max-time": max_time,
        "--jobs": jobs,
    }
    estimator = build_estimator(method, options, target is not None)
    frame = read_table(table, as_text=[label] if label else [])
    fit_and_write(estimator, *split_columns(frame, target, label, ignore or []), out)
