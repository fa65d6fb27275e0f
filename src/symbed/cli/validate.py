"""`symbed validate`: score a saved model, untouched, on another table."""

from pathlib import Path
from typing import Annotated

from symbed.cli import options as o
from symbed.cli.paths import check_writable, model_file, spare_inputs


def validate(
    model: o.ModelPath,
    table: o.TablePath,
    target: Annotated[
        list[str] | None,
        o.option("COL", "What was predicted. Repeatable.", default="as at the fit"),
    ] = None,
    event: Annotated[
        str | None, o.option("COL", "Whether the time ended in the event.", default="as at the fit")
    ] = None,
    weights: o.Weights = None,
    horizon: o.Horizon = None,
    out: o.Out = Path("symbed-validation"),
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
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
) -> None:
    """Score a saved model on another table, and find what has drifted. Writes validation.html."""
    from symbed.assessment.validate import validate as validated
    from symbed.cli.new_rows import new_rows, open_for
    from symbed.cli.screen import validation_text
    from symbed.errors import notes
    from symbed.estimators.loading import load
    from symbed.model.reading import Reading
    from symbed.page.validation import write_validation

    check_writable(out)
    spare_inputs(path := out / "validation.html", table, model_file(model))
    estimator = load(model_file(model))
    fitted = estimator._fitted.choose(max_nodes, max_features, total_nodes).at_horizon(horizon)
    reading = Reading(
        sep, decimal, thousands, encoding, sheet, skip_rows, header, missing, transpose or None
    )
    source = open_for(fitted, table, reading)
    X, y, sample_weight = new_rows(fitted, source, target or [], event, weights, date_order)
    result = validated(estimator._adopt(fitted), X, y, sample_weight=sample_weight)
    print(validation_text(result), flush=True)
    out.mkdir(parents=True, exist_ok=True)
    write_validation(result, path, source.title)
    notes.info("Wrote %s", path)
