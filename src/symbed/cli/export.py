"""`symbed export`: write a saved model in another language."""

from pathlib import Path
from typing import Annotated

from symbed.cli import options as o


def export(
    model: o.ModelPath,
    to: Annotated[
        str, o.option("FORMAT", "text, python, sql, excel, latex, sympy or dot.", default=True)
    ] = "text",
    output: o.Output = None,
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    dialect: Annotated[
        str | None, o.option("NAME", "SQL: duckdb, sqlite, postgres or another.", default="duckdb")
    ] = None,
    table: Annotated[
        str | None, o.option("NAME", "SQL: the table to read.", default="data")
    ] = None,
    keep: Annotated[
        list[str] | None, o.option("COL", "SQL: a column to copy to the output. Repeatable.")
    ] = None,
    like: Annotated[
        Path | None, o.option("FILE", "Excel: refer to this table's columns, from column A.")
    ] = None,
) -> None:
    """Write a saved model as code, SQL, spreadsheet formulas, LaTeX or a drawing."""
    from symbed.export import formats
    from symbed.model import file
    from symbed.model.atomic import replacing

    fitted, columns = file.read(model).choose(max_nodes, max_features), None
    if like:
        from symbed.tables.source import Source

        columns = Source(like, expected=fitted.model.columns).places
    options = {"dialect": dialect, "table": table, "keep": keep, "columns": columns}
    text = formats.export(fitted, to, **{key: value for key, value in options.items() if value})
    if output is None:
        print(text, end="")
    else:
        with replacing(output) as draft:
            draft.write_text(text, encoding="utf-8")
