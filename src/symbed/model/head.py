"""How a prediction is made of the features `z1`, `z2`, …. `heads` has the kinds that need more."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from numpy.typing import NDArray

from symbed.formula.definitions import Value, softmax
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.model.outputs import Choice, Label, Output, chosen, computed

PREDICTION = "prediction"
# What a sum is: the prediction, its logarithm, the log odds of the second class or a proportion, a
# class's score, the log odds of a higher class, the log relative hazard, or one of several numbers.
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
    """One sum for a number, or one for each class. The class with the highest is predicted."""

    sums: tuple[Tree, ...]
    family: Family = "gaussian"
    link: Link = "identity"
    classes: tuple[Label, ...] = ()
    # None, or two for each sum, to which it is clipped before the link is undone.
    limits: tuple[float, ...] = ()
    # The number of the feature that multiplies a rate, or 0. It is the last, and no effect.
    exposure: int = 0

    @classmethod
    def of(cls, sums: Iterable[Tree], classes: tuple[Label, ...] = ()) -> Self:
        """With the usual family and link for so many classes."""
        if len(classes) == 2:
            return cls(tuple(sums), "binomial", "logit", classes)
        return cls(tuple(sums), "multinomial", "softmax", classes) if classes else cls(tuple(sums))

    @property
    def trees(self) -> tuple[Tree, ...]:
        """The sums as they are printed, inside their clip and inverse link."""
        trees = []
        for place, total in enumerate(self.sums):
            limits = self.limits[2 * place : 2 * place + 2]
            tree = call("clip", total, *map(constant, limits)) if limits else total
            tree = call("exp", tree) if self.link == "log" else tree
            tree = call("sigmoid", tree) if self.family == "proportion" else tree
            exposure = (Variable(f"z{self.exposure}"),)
            trees.append(call("mul", exposure, tree) if self.exposure else tree)
        return tuple(trees)

    @property
    def outputs(self) -> tuple[Output, ...]:
        """Their first trees are `trees`."""
        if self.classes:
            return (Choice(PREDICTION, self.classes, self.trees),)
        return (Value(PREDICTION, self.trees[0]),)

    @property
    def is_relative(self) -> bool:
        """Whether only the differences between the sums matter."""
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
        """Rows by `trees`."""
        return computed(self.trees, by_name(features), self.is_bounded)

    def scores(self, features: Floats) -> Floats:
        """Rows by classes, or by predicted numbers."""
        return self.values(features)

    def probabilities(self, features: Floats) -> Floats:
        return softmax(self.scores(features))

    def predict(self, features: Floats) -> NDArray[Any]:
        scores = self.scores(features)
        return chosen(self.classes, scores) if self.classes else scores[:, 0]


def by_name(features: Floats) -> dict[str, Floats]:
    return {f"z{number}": column for number, column in enumerate(features.T, 1)}
