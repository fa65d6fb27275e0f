"""Checks on the paths that commands are given, made before any work is done."""

import os
from pathlib import Path

from symbed.errors import SymbedError


def model_file(path: Path) -> Path:
    return path / "model.json" if path.is_dir() else path


def check_writable(out: Path) -> None:
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SymbedError(f"Cannot write in {out}: {nearest} is not a folder that you can change.")


def check_not_an_input(output: Path | None, *inputs: Path | None) -> None:
    for path in inputs:
        if output and path and output.is_file() and path.is_file() and output.samefile(path):
            raise SymbedError(f"Writing {output} would replace this command's own input.")
