"""`symbed validate`: score a saved model, untouched, on another table."""

from pathlib import Path
from typing import Annotated

import symbed
from symbed.cli import options as o
from symbed.cli.options import Text, Texts, option
from symbed.cli.paths import check_not_an_input, check_writable, model_file
from symbed.errors import notes


def validate(
    model: o.ModelPath,
    table: o.TablePath,
    target: Annotated[
        Texts, option("COL", "What was predicted. Repeatable.", "as at the fit")
    ] = None,
    event: Annotated[
        Text, option("COL", "Whether the time ended in the event.", "as at the fit")
    ] = None,
    weights: Annotated[Text, option("COL", o.WEIGHTS)] = None,
    horizon: o.Horizon = None,
    out: o.Out = Path("symbed-validation"),
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
    file_options: o.FileOptions = o.PLAIN_FILE,
    date_order: o.DateOrder = None,
) -> None:
    """Score a saved model on another table, and find what has drifted. Writes validation.html."""
    from symbed.cli.new_rows import open_for, rows_to_validate
    from symbed.cli.screen import validation_text
    from symbed.page.validation import write_validation

    check_writable(out)
    check_not_an_input(path := out / "validation.html", table, model_file(model))
    estimator = symbed.load(model_file(model))
    fitted = estimator._fitted.choose(max_nodes, max_features, total_nodes).at_horizon(horizon)
    source = open_for(fitted, table, file_options.reading)
    X, y, sample_weight = rows_to_validate(fitted, source, target or [], event, weights, date_order)
    result = symbed.validate(estimator._adopt(fitted), X, y, sample_weight=sample_weight)
    print(validation_text(result), flush=True)
    out.mkdir(parents=True, exist_ok=True)
    write_validation(result, path, source.title)
    notes.info("Wrote %s", path)
