"""`symbed transform`: apply a saved model to a table."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def transform(
    model: Annotated[Path, typer.Argument(help="A model.json from symbed fit.")],
    table: Annotated[Path, typer.Argument(help="A CSV file with the columns that it uses.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", show_default="standard output"),
    ] = None,
) -> None:
    """Compute a saved model's formulas for each row of a table."""
    import pandas as pd

    from symbed.formula.table import Table
    from symbed.model import file
    from symbed.model.atomic import replacing
    from symbed.tables.read import read_table

    fitted = file.read(model)
    values = fitted.transform(Table(read_table(table)))
    features = pd.DataFrame(values, columns=fitted.model.feature_names)
    if output is None:
        features.to_csv(sys.stdout, index=False)
    else:
        with replacing(output) as draft:
            features.to_csv(draft, index=False)
