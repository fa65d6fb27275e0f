"""Options that several commands share, so that each means the same everywhere."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from symbed.model.reading import Reading

# The running command as it was typed, for the report to repeat.
ARGUMENTS: list[str] = []


Text = str | None
Texts = list[str] | None


def option(metavar: str, text: str, default: str | bool = False, *, panel: Text = None) -> Any:
    """An option with a value. `default` is what the help says of its default."""
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=default)


def switch(flag: str, text: str, panel: Text = None) -> Any:
    return typer.Option(flag, help=text, rich_help_panel=panel, show_default=False)


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """For Typer: in place of a parameter that is a dataclass, its fields are the options."""
    signature, groups = inspect.signature(command), dict[str, Any]()
    parameters: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


TablePath = Annotated[
    Path,
    typer.Argument(
        help="A CSV, Excel, ods, Parquet, SPSS, Stata or h5ad file, a folder of Parquet files, "
        "or - for standard input."
    ),
]
_FILE = "If the file is ambiguous"
_file = partial(option, panel=_FILE)


@dataclass(frozen=True)
class LayoutOptions:
    """Enough to find a file's columns."""

    sep: Annotated[Text, _file("CHAR", "The separator: a character, tab or space.")] = None
    decimal: Annotated[Text, _file("CHAR", "The decimal mark: . or ,")] = None
    thousands: Annotated[Text, _file("CHAR", "The thousands separator.")] = None
    encoding: Annotated[Text, _file("NAME", "The text encoding, such as cp1252.")] = None
    sheet: Annotated[Text, _file("NAME", "A workbook's sheet, or its number from 1.")] = None
    skip_rows: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Rows above the header.", rich_help_panel=_FILE),
    ] = None
    header: Annotated[
        bool | None, switch("--header/--no-header", "Whether the first row holds the names.", _FILE)
    ] = None

    @property
    def reading(self) -> Reading:
        return Reading(**vars(self))


@dataclass(frozen=True)
class FileOptions(LayoutOptions):
    """Enough to read its cells."""

    missing: Annotated[
        Texts,
        _file("[COL=]TEXT", "A missing cell's spelling, in one column or in all. Repeatable."),
    ] = None
    transpose: Annotated[
        bool | None,
        switch("--transpose", "Each column is a sample, and each row a variable.", _FILE),
    ] = None


PLAIN_FILE = FileOptions()


class Order(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


DateOrder = Annotated[Order | None, _file("dmy|mdy|ymd", "The order in a date such as 01/02/03.")]

ModelPath = Annotated[Path, typer.Argument(help="A model.json from symbed fit, or its folder.")]
_size = partial(option, "N", panel="The model's size")
MaxNodes = Annotated[int | None, _size("The largest size of each formula.")]
MaxFeatures = Annotated[int | None, _size("With a target: the most formulas.")]
TotalNodes = Annotated[int | None, _size("The largest size of all formulas together.")]
CHANCES = "Add each class's probability, as chance_<class>."
Chances = Annotated[bool, switch("--chances", CHANCES)]
HORIZON = "For survival: give the probability of surviving to T."
Horizon = Annotated[float | None, option("T", HORIZON)]
WEIGHTS = "How much each row counts."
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

PAPERS = "The papers' methods"
search, papers = partial(option, panel="The search"), partial(option, panel=PAPERS)
Seed = Annotated[int, search("N", "Fixes the result.", default=True)]
Jobs = Annotated[int, search("N", "Cores to use.", "all cores")]
Scheduler = Annotated[Text, search("ADDRESS", "A Dask scheduler to send work to.")]
Generations = Annotated[int | None, papers("N", "The effort.", "the paper's")]
Device = Annotated[Text, papers("cpu|cuda", "Where GPE-AE trains its decoders.", "cpu")]
