"""Reads a table from a file."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from symbed.errors import SymbedError


def read_table(path: Path, as_text: Sequence[str] = ()) -> pd.DataFrame:
    """Read a CSV file. The columns in `as_text` keep their cells as they were typed."""
    try:
        return pd.read_csv(path, converters=dict.fromkeys(as_text, str))
    except ValueError as error:
        raise SymbedError(f"Cannot read {path} as a CSV file: {error}") from None
