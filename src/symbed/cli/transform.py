"""`symbed transform`: apply a saved model to a table."""

from typing import Annotated

import typer

from symbed.cli import options as o
from symbed.cli.paths import model_file, spare_inputs
from symbed.errors import SymbedError


def transform(
    model: o.ModelPath,
    table: o.TablePath,
    output: o.Output = None,
    keep: Annotated[
        list[str] | None, o.option("COL", "A column to copy to the output. Repeatable.")
    ] = None,
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
    chances: o.Chances = False,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    thousands: o.Thousands = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip_rows: o.SkipRows = None,
    header: o.Header = None,
    missing: o.Missing = None,
    reasons: Annotated[
        int, o.option("N", "Add each row's N largest contributions, as a term and an amount.")
    ] = 0,
    transpose: o.Transpose = False,
    horizon: o.Horizon = None,
    interval: o.Interval = None,
    unusual: Annotated[
        bool, typer.Option("--unusual", help="Flag rows unlike the training ones, and say why.")
    ] = False,
    date_order: o.DateOrder = None,
) -> None:
    """Compute a saved model for each row. Writes CSV, Parquet or xlsx, by the ending of -o."""
    from symbed.cli.applying import write_outputs
    from symbed.cli.new_rows import open_for
    from symbed.model import file
    from symbed.model.intervals import with_interval
    from symbed.model.reading import Reading

    if reasons < 0:
        raise SymbedError(f"--reasons must be 0 or more, not {reasons}.")
    spare_inputs(output, table, model_file(model))
    fitted = (
        file.read(model_file(model))
        .choose(max_nodes, max_features, total_nodes)
        .at_horizon(horizon)
    )
    fitted = with_interval(fitted, interval)
    reading = Reading(
        sep, decimal, thousands, encoding, sheet, skip_rows, header, missing, transpose or None
    )
    source = open_for(fitted, table, reading)
    carried = list(map(source.column, keep or []))
    write_outputs(fitted, source, output, carried, True, chances, reasons, unusual, date_order)
