"""The `symbed` program: its commands, and how a user's mistake is reported."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

import symbed
from symbed.cli.demo import demo
from symbed.cli.export import export
from symbed.cli.fit import fit
from symbed.cli.options import ARGUMENTS, expand_groups
from symbed.cli.reproduce import reproduce
from symbed.cli.transform import transform
from symbed.cli.validate import validate
from symbed.errors import SymbedError, notes
from symbed.runtime import forks

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo, fit, transform, validate, export):
    app.command()(expand_groups(command))
app.add_typer(reproduce, name="reproduce")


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
    """Run a command. Without `arguments` it is the whole process, and may tune or fork that."""
    for stream in (sys.stdout, sys.stderr):
        # Any column name can be printed, whatever the locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler, level = logging.StreamHandler(sys.stderr), notes.level
    notes.addHandler(handler)
    notes.setLevel(logging.INFO)
    ARGUMENTS[:] = sys.argv[1:] if arguments is None else arguments
    if arguments is None:
        forks.allowed.set()
        # Searches keep BLAS to one thread, and its others would spin beside them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Imports and searches make millions of small objects, and few cycles.
        gc.set_threshold(10_000)
        # Nor are they worth collecting on the way out.
        atexit.register(gc.freeze)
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
