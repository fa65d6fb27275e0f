"""The penalty on a term: its description length, in nats.

Its first part is a code, as in the extended BIC: the choice of a column, of a shape, and of its
constants. Its second is a reader's effort. That grows with the rows, so that a gain which is
certain but tiny is not taken.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

# The penalty on a coefficient. It lies between the AIC's 1 and the BIC's 2.3 for 100 rows.
COEFFICIENT = 1.5
# The log Bayes factor by which a model must beat a simpler rival: Kass and Raftery's "positive".
EVIDENCE = 1.0
# Of many columns, about so many are expected to matter, as a formula has room for few more.
EXPECTED_COLUMNS = 8
# A reader takes in a list of about a dozen entries: levels, holidays, or points round a cycle.
LONGEST_LIST = 12
# A unit of effort costs so many nats a row, which is 0.04% of the residual variance. Beyond so many
# rows it grows only with their root, so that a large table still gets a richer model.
_PER_ROW, _ROWS_IN_FULL = 0.0002, 5000


class Description(NamedTuple):
    """What a term takes beyond a coefficient and a column. Arrays describe many terms at once."""

    nats: Any = 0.0
    # In units of one node of a formula.
    effort: Any = 0.0

    def plus(self, other: "Description") -> "Description":
        return Description(self.nats + other.nats, self.effort + other.effort)

    def times(self, count: Any) -> "Description":
        return Description(self.nats * count, self.effort * count)


# A change of direction, or a ratio or sum of columns, is hard to explain. So it must be clearly
# significant, and remove over 1% of the residual variance.
CLEAR_GAIN = Description(2.0, 30)
# A member of a mean has no coefficient of its own, so it costs little.
MEMBER = Description(0.3, 1)


@dataclass(frozen=True)
class Penalty:
    """The penalties for one table."""

    # Columns that repeat each other count as fewer.
    n_columns: float
    # The rows in proportion to which a gain grows. It is 0 where reading costs nothing.
    n_rows: float

    @property
    def per_column(self) -> float:
        """The nats that it takes to name one column."""
        return max(0.0, math.log(self.n_columns / EXPECTED_COLUMNS))

    @property
    def per_node(self) -> float:
        return _PER_ROW * min(self.n_rows, math.sqrt(self.n_rows * _ROWS_IN_FULL))

    def against_null(self, n_terms: int) -> float:
        """What a model pays to beat the null model, which does not assume that anything matters."""
        discount = math.log(self.n_columns) - self.per_column
        return EVIDENCE + max(discount, n_terms * discount - math.lgamma(n_terms + 1))

    def of(self, description: Description) -> Any:
        return description.nats + self.per_node * description.effort

    def of_term(self, description: Description, n_nodes: Any) -> Any:
        return COEFFICIENT + self.per_column + self.per_node * (1 + n_nodes) + self.of(description)
