"""What a fit leaves behind."""

from dataclasses import dataclass, field
from typing import Any, Literal

from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Tree, columns_of
from symbed.model.decoder import Decoder

History = list[dict[str, int | float | None]]


@dataclass(frozen=True)
class TrainingColumn:
    name: str
    kind: Literal["number"]
    low: float
    high: float
    fill: float


@dataclass(frozen=True, eq=False)
class Model:
    """One set of formulas, and what is fitted on top of them."""

    features: tuple[Tree, ...]
    n_connections: int
    decoder: Decoder | None = None

    @property
    def feature_names(self) -> list[str]:
        return [f"z{number}" for number in range(1, len(self.features) + 1)]

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_of(sum(self.features, ()))


@dataclass(frozen=True, eq=False)
class Fitted:
    """The whole state of a fitted estimator, and so the whole content of a model file."""

    estimator: str
    parameters: dict[str, Any]
    columns: tuple[TrainingColumn, ...]
    # Whether the names came with the data, so that scikit-learn can insist on them.
    named: bool
    model: Model
    history: History = field(default_factory=list)

    @property
    def fills(self) -> dict[str, float]:
        """The fill value of each column that the formulas use."""
        used = set(self.model.columns)
        return {column.name: column.fill for column in self.columns if column.name in used}

    def transform(self, table: Table) -> Floats:
        return evaluate(self.model.features, table, self.fills)
