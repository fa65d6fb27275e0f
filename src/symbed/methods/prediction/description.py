"""The description length of a term, in nats.

Its first part is a code, as in the extended BIC: the choice of a column, of a shape, and of its
constants. Its second is a reader's effort. That grows with the rows, so that a gain which is
certain but tiny is not bought.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

# Any term's weight; and what a model must gain beyond its terms, against having none.
WEIGHT, EVIDENCE = 1.5, 1.0
# Of many columns, about so many are expected to matter.
EXPECTED_COLUMNS = 8
# Nats for each row and unit of effort. Beyond so many rows it grows with their root.
_PER_ROW, _ROWS_IN_FULL = 0.0002, 5000


class Description(NamedTuple):
    """What a term takes beyond a weight and a column. Arrays describe many terms at once."""

    nats: Any = 0.0
    # In units of one node.
    effort: Any = 0.0

    def plus(self, other: "Description") -> "Description":
        return Description(self.nats + other.nats, self.effort + other.effort)

    def times(self, count: Any) -> "Description":
        return Description(self.nats * count, self.effort * count)


# A change of direction, and a term that mixes columns in a ratio or a sum, must gain clearly.
TURN, MIXTURE = Description(2.0, 30), Description(2.0, 30)
# An inner point of a broken line; a member of a mean; a listed level of a long table.
POINT, MEMBER, LEVEL = Description(4.5, 2), Description(0.3, 1), Description(0.25, 0.5)


@dataclass(frozen=True)
class Code:
    """The lengths for one table."""

    # Columns that repeat each other count as fewer.
    n_columns: float
    # Those in proportion to which a gain grows. It is 0 where reading costs nothing.
    n_rows: float

    @property
    def naming(self) -> float:
        """The choice of one column."""
        return max(0.0, math.log(self.n_columns / EXPECTED_COLUMNS))

    def entry(self, n_terms: int) -> float:
        """What a model pays against having none. It assumes no column to matter."""
        assumed = math.log(self.n_columns) - self.naming
        return EVIDENCE + max(assumed, n_terms * assumed - math.lgamma(n_terms + 1))

    @property
    def effort(self) -> float:
        return _PER_ROW * min(self.n_rows, math.sqrt(self.n_rows * _ROWS_IN_FULL))

    def extra(self, description: Description) -> Any:
        return description.nats + self.effort * description.effort

    def length(self, description: Description, n_nodes: Any) -> Any:
        return WEIGHT + self.naming + self.effort * (1 + n_nodes) + self.extra(description)
