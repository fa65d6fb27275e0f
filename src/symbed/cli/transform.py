"""`symbed transform`: apply a saved model to a table."""

from typing import Annotated

from symbed.cli import options as o
from symbed.cli.options import Texts, option, switch
from symbed.cli.paths import check_not_an_input, model_file
from symbed.errors import SymbedError


def transform(
    model: o.ModelPath,
    table: o.TablePath,
    output: o.Output = None,
    keep: Annotated[Texts, option("COL", "A column to copy to the output. Repeatable.")] = None,
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
    chances: o.Chances = False,
    file_options: o.FileOptions = o.PLAIN_FILE,
    reasons: Annotated[
        int, option("N", "Add each row's N largest contributions, as a term and an amount.")
    ] = 0,
    horizon: o.Horizon = None,
    interval: o.Interval = None,
    unusual: Annotated[
        bool, switch("--unusual", "Flag rows unlike the training ones, and say why.")
    ] = False,
    date_order: o.DateOrder = None,
) -> None:
    """Compute a saved model for each row. Writes CSV, Parquet or xlsx, by the ending of -o."""
    from symbed.cli.applying import Extras, write_outputs
    from symbed.cli.new_rows import open_for
    from symbed.model import file
    from symbed.model.intervals import with_interval

    if reasons < 0:
        raise SymbedError(f"--reasons must be 0 or more, not {reasons}.")
    check_not_an_input(output, table, model_file(model))
    fitted = file.read(model_file(model)).choose(max_nodes, max_features, total_nodes)
    fitted = with_interval(fitted.at_horizon(horizon), interval)
    source = open_for(fitted, table, file_options.reading)
    carried = list(map(source.column, keep or []))
    write_outputs(fitted, source, output, carried, Extras(chances, reasons, unusual), date_order)
