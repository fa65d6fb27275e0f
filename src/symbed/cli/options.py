"""Options that several commands share, so that each means the same everywhere."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

# The running command as it was typed, for the report to repeat.
ARGUMENTS: list[str] = []


def option(metavar: str, text: str, panel: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=default)


_FILE = "If the file is ambiguous"
TablePath = Annotated[
    Path,
    typer.Argument(
        help="A CSV, Excel, ods, Parquet, SPSS, Stata or h5ad file, a folder of Parquet files, "
        "or - for standard input."
    ),
]
Sep = Annotated[str | None, option("CHAR", "The separator: a character, tab or space.", _FILE)]
Decimal = Annotated[str | None, option("CHAR", "The decimal mark: . or ,", _FILE)]
Thousands = Annotated[str | None, option("CHAR", "The thousands separator.", _FILE)]
Encoding = Annotated[str | None, option("NAME", "The text encoding, such as cp1252.", _FILE)]
Sheet = Annotated[str | None, option("NAME", "A workbook's sheet, or its number from 1.", _FILE)]
SkipRows = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="Rows above the header.", rich_help_panel=_FILE),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether the first row holds the names.",
        rich_help_panel=_FILE,
        show_default=False,
    ),
]
Missing = Annotated[
    list[str] | None,
    option("[COL=]TEXT", "A missing cell's spelling, in one column or in all. Repeatable.", _FILE),
]


class Order(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


DateOrder = Annotated[
    Order | None, option("dmy|mdy|ymd", "The order in a date such as 01/02/03.", _FILE)
]
Transpose = Annotated[
    bool,
    typer.Option(
        "--transpose",
        help="Each column is a sample, and each row a variable.",
        rich_help_panel=_FILE,
    ),
]

ModelPath = Annotated[Path, typer.Argument(help="A model.json from symbed fit, or its folder.")]
SIZE = "The model's size"
MaxNodes = Annotated[int | None, option("N", "The largest size of each formula.", SIZE)]
MaxFeatures = Annotated[int | None, option("N", "With a target: the most formulas.", SIZE)]
TotalNodes = Annotated[int | None, option("N", "The largest size of all formulas together.", SIZE)]
CHANCES = "Add each class's probability, as chance_<class>."
Chances = Annotated[bool, typer.Option("--chances", help=CHANCES)]
HORIZON = "For survival: give the probability of surviving to T."
Horizon = Annotated[float | None, option("T", HORIZON)]
WEIGHTS = "How much each row counts."
Weights = Annotated[str | None, option("COL", WEIGHTS)]
Interval = Annotated[
    float | None, option("P", "Add low and high, a prediction interval such as 0.9.")
]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Where to write.", show_default="the screen"
    ),
]
Out = Annotated[Path, option("DIR", "The folder to write in.", default=True)]

SEARCH, PAPERS = "The search", "The papers' methods"
Seed = Annotated[int, option("N", "Fixes the result.", SEARCH, True)]
Jobs = Annotated[int, option("N", "Cores to use.", SEARCH, "all cores")]
Generations = Annotated[int | None, option("N", "The effort.", PAPERS, "the paper's")]
Scheduler = Annotated[str | None, option("ADDRESS", "A Dask scheduler to send work to.", SEARCH)]
Device = Annotated[
    str | None, option("cpu|cuda", "Where GPE-AE trains its decoders.", PAPERS, "cpu")
]
