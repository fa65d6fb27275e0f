"""`symbed export`: write a saved model in another language."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from symbed.cli import options as o
from symbed.cli.paths import model_file, spare_inputs
from symbed.errors import SymbedError, notes

if TYPE_CHECKING:
    from symbed.files.source import Source

_BY_ENDING = {".py": "python", ".sql": "sql", ".tex": "latex", ".dot": "dot", ".gv": "dot"}


def export(
    model: o.ModelPath,
    to: Annotated[
        str | None,
        o.option(
            "FORMAT", "text, python, sql, excel, latex, sympy or dot.", default="by -o, or text"
        ),
    ] = None,
    output: o.Output = None,
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
    chances: o.Chances = False,
    dialect: Annotated[
        str | None, o.option("NAME", "SQL: duckdb, sqlite, postgres or mysql.", default="duckdb")
    ] = None,
    table: Annotated[
        str | None, o.option("NAME", "SQL: the table to read.", default="data")
    ] = None,
    keep: Annotated[
        list[str] | None, o.option("COL", "SQL: a column to copy to the output. Repeatable.")
    ] = None,
    like: Annotated[Path | None, o.option("FILE", "Excel: refer to this table's cells.")] = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    thousands: o.Thousands = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    skip_rows: o.SkipRows = None,
    header: o.Header = None,
    horizon: o.Horizon = None,
    interval: o.Interval = None,
) -> None:
    """Write a saved model as code, SQL, spreadsheet formulas, LaTeX or a drawing."""
    from symbed.export import formats
    from symbed.model import file
    from symbed.model.atomic import replacing
    from symbed.model.reading import Reading

    spare_inputs(output, model_file(model), like)
    if (ending := output.suffix.lower() if output else "") in (".xlsx", ".xls", ".ods"):
        raise SymbedError("An export is text. For a workbook, use symbed transform -o FILE.xlsx.")
    fitted = (
        file.read(model_file(model))
        .choose(max_nodes, max_features, total_nodes)
        .at_horizon(horizon)
    )
    to = to or _BY_ENDING.get(ending, "excel" if like else "text")
    given = {"dialect": dialect, "table": table, "keep": keep, "chances": chances}
    options: dict[str, Any] = {key: value for key, value in given.items() if value}
    options |= {"interval": interval}
    reading = Reading(sep, decimal, thousands, encoding, sheet, skip_rows, header)
    if not like:
        reading.note_idle("without --like")
    else:
        from symbed.cli.new_rows import open_for

        if to != "excel":
            raise SymbedError("--like is for --to excel.")
        options |= _beside(open_for(fitted, like, reading), fitted.model.columns)
    text = formats.export(fitted, to, **options)
    if output is None:
        print(text, end="")
    else:
        with replacing(output) as draft:
            draft.write_text(text, encoding="utf-8")


def _beside(source: "Source", used: Sequence[str]) -> dict[str, Any]:
    from xlsxwriter.utility import xl_col_to_name

    (places, row), known_as = source.in_a_sheet(), {source.column(name): name for name in used}
    if row < 2:
        raise SymbedError(f"{source.title} needs a row of names above its data.")
    notes.info(
        "Paste this at %s%d, and fill its second row down.", xl_col_to_name(len(places)), row - 1
    )
    return {"columns": [known_as.get(name, name) for name in places], "row": row}
