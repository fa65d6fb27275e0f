"""How a prediction is made of the features `z1`, `z2`, …: linear predictors and an inverse link.

`heads` has the families that need more than that.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from numpy.typing import NDArray

from symbed.formula.definitions import Value, softmax
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.model.outputs import Choice, Label, Output, best_labels, compute_outputs

PREDICTION = "prediction"
# In order, a linear predictor is: the prediction; its logarithm; the log odds of the second class
# or of a proportion; a class's score; the log odds of a higher class; the log relative hazard; or
# one of several predictions.
Link = Literal["identity", "log", "logit", "softmax", "cumulative", "hazard", "each"]
Family = Literal[
    "gaussian",
    "binomial",
    "multinomial",
    "poisson",
    "tweedie",
    "proportion",
    "ordinal",
    "cox",
    "several",
]


@dataclass(frozen=True)
class Head:
    """One linear predictor for a number, or one for each class, of which the highest wins."""

    # The linear predictors, as trees of the features.
    sums: tuple[Tree, ...]
    family: Family = "gaussian"
    link: Link = "identity"
    classes: tuple[Label, ...] = ()
    # Empty, or a low and a high limit for each linear predictor, which is clipped to them.
    limits: tuple[float, ...] = ()
    # The number of the feature that multiplies a rate, or 0. It is last, and has no weight.
    exposure: int = 0

    @classmethod
    def of(cls, sums: Iterable[Tree], classes: tuple[Label, ...] = ()) -> Self:
        """With the usual family and link for so many classes."""
        if len(classes) == 2:
            return cls(tuple(sums), "binomial", "logit", classes)
        return cls(tuple(sums), "multinomial", "softmax", classes) if classes else cls(tuple(sums))

    @property
    def trees(self) -> tuple[Tree, ...]:
        """The linear predictors as they are printed, inside their clip and inverse link."""
        trees = []
        for index, tree in enumerate(self.sums):
            if limits := self.limits[2 * index : 2 * index + 2]:
                tree = call("clip", tree, *map(constant, limits))
            if self.link == "log":
                tree = call("exp", tree)
            if self.family == "proportion":
                tree = call("sigmoid", tree)
            if self.exposure:
                tree = call("mul", (Variable(f"z{self.exposure}"),), tree)
            trees.append(tree)
        return tuple(trees)

    @property
    def outputs(self) -> tuple[Output, ...]:
        """The steps that follow the features. Their first trees are `trees`."""
        if self.classes:
            return (Choice(PREDICTION, self.classes, self.trees),)
        return (Value(PREDICTION, self.trees[0]),)

    @property
    def is_relative(self) -> bool:
        """Whether only the differences between the linear predictors matter."""
        return self.family in ("binomial", "multinomial")

    @property
    def is_bounded(self) -> bool:
        """Whether it gives probabilities, a proportion or a clipped number."""
        return bool(self.classes or self.limits) or self.family == "proportion"

    @property
    def sorting(self) -> list[int]:
        """The order of `classes_`, which scikit-learn's scorers take to be sorted."""
        return list(range(len(self.classes)))

    def values(self, features: Floats) -> Floats:
        """The values of `trees`, as rows by trees."""
        return compute_outputs(self.trees, by_name(features), self.is_bounded)

    def scores(self, features: Floats) -> Floats:
        """Rows by classes, or by predicted numbers."""
        return self.values(features)

    def probabilities(self, features: Floats) -> Floats:
        return softmax(self.scores(features))

    def predict(self, features: Floats) -> NDArray[Any]:
        scores = self.scores(features)
        return best_labels(self.classes, scores) if self.classes else scores[:, 0]


def by_name(features: Floats) -> dict[str, Floats]:
    """The columns of a matrix of features, by the names `z1`, `z2`, …."""
    return {f"z{number}": column for number, column in enumerate(features.T, 1)}
