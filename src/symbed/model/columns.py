"""The schema: what each training column is, and how its cells are written."""

import math
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import msgspec

from symbed.formula.date_spellings import FIELDS, FIRST_YEAR, SECONDS, DateSpelling
from symbed.formula.table import by_spelling

# A category of "many levels" has no indicators. Only a search with a target sees it, or a "date".
ColumnKind = Literal["number", "category", "date", "many levels", "identifier", "unused"]


class CellFormat(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column's cells are written. `tables/schema.py` and the exports read rows by it."""

    # What stands for a missing cell, in lower case.
    missing: tuple[str, ...] = ()
    # A currency, a unit of measurement or "%"; or the unit in which a duration is counted.
    unit: str = ""
    is_duration: bool = False
    decimal: Literal[".", ","] = "."
    # Whether cells such as `<0.3` gave a limit of detection.
    has_limits: bool = False
    # As in `DateSpelling`.
    date_fields: str = ""
    first_year: int = FIRST_YEAR
    # Each other spelling of a level, and that level; and whether letter case counts for nothing.
    spellings: tuple[tuple[str, str], ...] = ()
    ignores_case: bool = False

    def __post_init__(self) -> None:
        if self.is_duration and self.unit not in SECONDS:
            raise ValueError(f"A duration cannot be counted in {self.unit!r}")
        if not (FIELDS.fullmatch(self.date_fields) and 1000 <= self.first_year < 9900):
            raise ValueError("The fields or the first year of a date make no sense")

    @property
    def dates(self) -> DateSpelling:
        return DateSpelling(self.date_fields, self.first_year)

    @property
    def missing_numbers(self) -> list[float]:
        """The codes for a missing cell that are numbers, such as -999."""
        numbers = []
        for code in self.missing:
            try:
                numbers.append(float(code.replace(",", ".")))
            except ValueError:
                continue
        return sorted({number for number in numbers if math.isfinite(number)})

    def merge(self, other: "CellFormat") -> "CellFormat":
        """A copy with each field that `other` sets, and with the missing codes of both."""
        changes = {name: getattr(other, name) for name in msgspec.to_builtins(other)}
        changes["missing"] = tuple(dict.fromkeys((*self.missing, *other.missing)))
        return msgspec.structs.replace(self, **changes)

    def by_spelling(
        self, weights: Mapping[str, float]
    ) -> tuple[dict[str, float], dict[str, float]]:
        """A lookup's weight for each cell as it is written, and for each cell in lower case."""
        others = {cell: weights[level] for cell, level in self.spellings if level in weights}
        exact, any_case = by_spelling({**weights, **others})
        if not self.ignores_case:
            return exact, any_case
        # Databases agree on the case of ASCII letters only.
        folded = {cell.lower(): weight for cell, weight in exact.items() if cell.isascii()}
        unfolded = {cell: weight for cell, weight in exact.items() if not cell.isascii()}
        return unfolded, any_case | folded


PLAIN = CellFormat()


def other_forms(levels: Collection[str]) -> dict[str, str]:
    """Each level by its other Unicode normal form, as an `ö` can be one character or two."""
    known = set(levels)
    return {
        other: level
        for level in sorted(level for level in known if not level.isascii())
        for other in (unicodedata.normalize("NFC", level), unicodedata.normalize("NFD", level))
        if other not in known
    }


@dataclass(frozen=True)
class TrainingColumn:
    """One column of the training table: its kind, range, fill value and levels."""

    name: str
    kind: ColumnKind
    # For a date, these three are in days since 1970.
    low: float = 0.0
    high: float = 0.0
    fill: float = 0.0
    levels: tuple[str, ...] = ()
    n_missing: int = 0
    # Above 0 for a part of a composition: what a zero counts as.
    floor: float = 0.0
    format: CellFormat = PLAIN
    # An exposure has none, so an empty cell gives no value.
    has_fill: bool = True

    @property
    def indicators(self) -> tuple[str, ...]:
        """The levels that are inputs of their own."""
        return self.levels if self.kind == "category" else ()

    @property
    def n_inputs(self) -> int:
        return 1 if self.kind == "number" else len(self.indicators)

    @property
    def is_usable(self) -> bool:
        """Whether the search saw it."""
        return self.kind in ("number", "date") or bool(self.levels)

    def beyond(self, side: int) -> float:
        """A fill far above (1) or below (-1) the column's range, for a score card.

        An empty cell then meets none of the card's thresholds.
        """
        if side > 0:
            return float(f"1e{math.ceil(math.log10(max(self.high, 1))) + 9}")
        return 0.0 if self.low >= 0 else math.floor(self.low) - 1.0


Schema = Mapping[str, TrainingColumn]


@dataclass(frozen=True)
class EventCoding:
    """The cells of the event's column, in lower case, that mean an event, and that mean none."""

    events: tuple[str, ...]
    censored: tuple[str, ...]
