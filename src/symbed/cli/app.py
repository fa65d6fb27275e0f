"""The `symbed` program: its commands, and how a user's mistake is reported."""

import logging
import sys
from typing import Annotated

import typer

import symbed
from symbed.cli.demo import demo
from symbed.cli.fit import fit
from symbed.cli.transform import transform
from symbed.errors import SymbedError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo, fit, transform):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"symbed {symbed.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn a wide table into a few short formulas."""


def main(arguments: list[str] | None = None) -> None:
    notes = logging.getLogger("symbed")
    handler, level = logging.StreamHandler(sys.stderr), notes.level
    notes.addHandler(handler)
    notes.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="symbed")
    except (SymbedError, OSError) as error:
        print(f"Error: {_message(error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        notes.removeHandler(handler)
        notes.setLevel(level)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)
