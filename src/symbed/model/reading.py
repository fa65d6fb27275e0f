"""What a user can say about a file, where it does not speak for itself. A model remembers it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from symbed.errors import notes

# These say where the table is in the file.
_LAYOUT = ("sep", "sheet", "skip_rows", "header", "transpose")


@dataclass(frozen=True)
class Reading:
    """The options for reading a file. None leaves one to be detected."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    # Beside an empty cell, in place of the usual spellings. `COL=TEXT` adds one for that column.
    missing: Sequence[str] | None = None
    # Whether each column is a sample.
    transpose: bool | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def layouts(self, earlier: "Reading") -> list["Reading"]:
        """These options with all of an earlier file's layout, with less of it, and with none."""
        open_options = set(_LAYOUT) - set(self.given)
        kept = {name: value for name, value in earlier.given.items() if name in open_options}
        rows_only = {name: value for name, value in kept.items() if name not in ("sep", "sheet")}
        distinct = dict.fromkeys(tuple(options.items()) for options in (kept, rows_only, {}))
        return [replace(self, **dict(options)) for options in distinct]

    def beyond(self, other: "Reading") -> str:
        """The options that `other` lacks, as they are typed."""
        words = []
        for name, value in self.given.items():
            if name not in other.given:
                words.append(_flag(name, value))
                if not isinstance(value, bool):
                    words.append(str(value))
        return shlex.join(words)

    def note_idle(self, where: str, *used: str) -> None:
        """Tell the user of each option that was given to no effect, as it is not `used`."""
        for name, value in self.given.items():
            if name not in used:
                notes.info("%s has no effect %s.", _flag(name, value), where)


def _flag(name: str, value: object) -> str:
    return "--no-header" if value is False else "--" + name.replace("_", "-")
