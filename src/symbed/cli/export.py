"""`symbed export`: write a saved model in another language."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from symbed.cli import options as o
from symbed.cli.options import Text, Texts, option
from symbed.cli.paths import check_not_an_input, model_file
from symbed.errors import SymbedError, notes

if TYPE_CHECKING:
    from symbed.files.source import Source

_BY_ENDING = {".py": "python", ".sql": "sql", ".tex": "latex", ".dot": "dot", ".gv": "dot"}


def export(
    model: o.ModelPath,
    to: Annotated[
        Text, option("FORMAT", "text, python, sql, excel, latex, sympy or dot.", "by -o, or text")
    ] = None,
    output: o.Output = None,
    max_nodes: o.MaxNodes = None,
    max_features: o.MaxFeatures = None,
    total_nodes: o.TotalNodes = None,
    chances: o.Chances = False,
    dialect: Annotated[
        Text, option("NAME", "SQL: duckdb, sqlite, postgres or mysql.", "duckdb")
    ] = None,
    table: Annotated[Text, option("NAME", "SQL: the table to read.", "data")] = None,
    keep: Annotated[
        Texts, option("COL", "SQL: a column to copy to the output. Repeatable.")
    ] = None,
    like: Annotated[Path | None, option("FILE", "Excel: refer to this table's cells.")] = None,
    file_options: o.LayoutOptions = o.PLAIN_FILE,
    horizon: o.Horizon = None,
    interval: o.Interval = None,
) -> None:
    """Write a saved model as code, SQL, spreadsheet formulas, LaTeX or a drawing."""
    from symbed.export import formats
    from symbed.model import file
    from symbed.model.atomic import atomic_write

    check_not_an_input(output, model_file(model), like)
    if (ending := output.suffix.lower() if output else "") in (".xlsx", ".xls", ".ods"):
        raise SymbedError("An export is text. For a workbook, use symbed transform -o FILE.xlsx.")
    fitted = file.read(model_file(model)).choose(max_nodes, max_features, total_nodes)
    fitted = fitted.at_horizon(horizon)
    to = to or _BY_ENDING.get(ending, "excel" if like else "text")
    given = {"dialect": dialect, "table": table, "keep": keep, "chances": chances}
    options: dict[str, Any] = {key: value for key, value in given.items() if value}
    options |= {"interval": interval}
    if not like:
        file_options.reading.note_idle("without --like")
    else:
        from symbed.cli.new_rows import open_for

        if to != "excel":
            raise SymbedError("--like is for --to excel.")
        options |= _cell_options(open_for(fitted, like, file_options.reading), fitted.model.columns)
    text = formats.export(fitted, to, **options)
    if output is None:
        print(text, end="")
    else:
        with atomic_write(output) as draft:
            draft.write_text(text, encoding="utf-8")


def _cell_options(source: "Source", used: Sequence[str]) -> dict[str, Any]:
    """Where the table's cells are in a spreadsheet, for formulas that are pasted beside them."""
    from xlsxwriter.utility import xl_col_to_name

    names, row = source.in_a_sheet()
    model_names = {source.column(name): name for name in used}
    if row < 2:
        raise SymbedError(f"{source.title} needs a row of names above its data.")
    letter = xl_col_to_name(len(names))
    notes.info("Paste this at %s%d, and fill its second row down.", letter, row - 1)
    return {"columns": [model_names.get(name, name) for name in names], "row": row}
