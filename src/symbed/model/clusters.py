"""What a model of clusters keeps beside its formulas."""

from dataclasses import dataclass, field
from typing import Literal

from symbed.formula.tree import Statistic

# The longest list of markers for one cluster, which keeps its formula readable.
MOST_MARKERS = 30


@dataclass(frozen=True)
class Marker:
    """A term that is clearly higher (1) or lower (-1) in one cluster than in the others."""

    # A column, a level, an empty cell or a window, as a formula's text.
    term: str
    sign: Literal[1, -1]
    # Its mean in the training rows that the model puts in the cluster, and in the others.
    inside: float | None = None
    outside: float | None = None


@dataclass(frozen=True)
class Gradient:
    """A column that rises (1), falls (-1) or does both (0) along a continuum."""

    term: str
    direction: int


@dataclass(frozen=True)
class Profile:
    """The description of one cluster. The strongest marker is first."""

    markers: tuple[Marker, ...]
    # Its stability: its mean Jaccard index with the most similar cluster of a resample.
    returns: float | None
    n_rows: int = 0
    # Its conditions, if it is defined by a rule.
    rule: str = ""
    # The cluster's mean of each column and level, by its formula's text.
    means: dict[str, float] = field(default_factory=dict)
    # Only where all the rows are one cluster.
    gradients: tuple[Gradient, ...] = ()


@dataclass(frozen=True)
class Faithfulness:
    """Agreement on held-out rows with the user's clusters and layout. None is for not given."""

    # The share of the rows that get their own cluster, and the R² of their positions.
    accuracy: float | None
    r2: float | None
    n_rows: int


def is_depth(node: Statistic) -> bool:
    """Whether a list is the mean of all the counts, which is longer than any list of markers."""
    return not node.forms and len(node.members) > MOST_MARKERS
