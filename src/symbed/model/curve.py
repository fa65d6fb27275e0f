"""What is known of a fitted curve beside its formula."""

import math
from dataclasses import dataclass

from symbed.formula.digits import to_digits


@dataclass(frozen=True)
class Estimate:
    """A fitted constant of a curve, or a quantity derived from its constants."""

    name: str
    # The level that it is for, if it differs by a category.
    level: str | None
    value: float
    # None where the rows are too few to give one.
    standard_error: float | None
    is_determined: bool = True

    @classmethod
    def of(
        cls, name: str, level: str | None, value: float, error: float, is_determined: bool
    ) -> "Estimate":
        """With the standard error rounded. One that is not finite leaves it undetermined."""
        if not math.isfinite(error):
            return cls(name, level, value, None, False)
        return cls(name, level, value, to_digits(error, 2), is_determined)


@dataclass(frozen=True)
class Curve:
    """A named curve in one column, such as a Hill curve."""

    name: str
    column: str
    # The formula's constants, each followed by what the field derives from it.
    constants: tuple[Estimate, ...]
    # The column whose levels have constants of their own.
    category: str | None = None
    # The other curves that fit about as well, and the numbers of the rows that were left out.
    rivals: tuple[str, ...] = ()
    bad_rows: tuple[int, ...] = ()
