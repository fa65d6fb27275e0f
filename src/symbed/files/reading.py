"""What a user can say about a file, where it does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    # Beside an empty cell, in place of the usual spellings.
    missing: Sequence[str] | None = None
