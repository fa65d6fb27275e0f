"""Models without a prediction, whose sums are their features or their clusters' scores."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.algebra import is_mean_of_logs
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Node, Statistic, Tree, call, constant, substitute
from symbed.model.clusters import is_depth
from symbed.model.model import Model
from symbed.model.outputs import Label

Shorten = Callable[[Any], str]


class Frame(NamedTuple):
    """What stands before and after a sum's terms on the screen."""

    opening: str
    closing: str = ""


class Outcome:
    """Of a model without a prediction, whose sums are its features."""

    # Whether a sum is a logarithm, so that an effect multiplies.
    is_factor = False
    # Whether the outcome has an up and a down.
    is_signed = True
    # Whether a row is explained by its class's lead over the next.
    has_rivals = False
    # Whether it is a number in the target's units.
    is_amount = False
    # What the exponential of a weight is called, if it is anything.
    ratio_name = ""
    score_name = "Variance explained"
    score_meaning = "is the share of the spread that the formulas account for"

    def __init__(self, model: Model) -> None:
        self.model = model

    def sums(self) -> list[tuple[Label, Tree]]:
        return list(zip(self.model.feature_names, self.model.features, strict=True))

    def explains(self, sums: Floats) -> Bools:
        """Rows by sums: whether that sum gives the row its reasons."""
        return np.ones(sums.shape, bool)

    def title(self, output: Label) -> str:
        """What goes before a term, to say which sum it is in."""
        return f"{output}: "

    def moved(self, short: Shorten) -> str:
        return "formula"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return ", in each formula's units"

    def values(self, features: Floats) -> Floats:
        """What a column's share is measured in, beyond the features."""
        return features[:, :0]


class Clusters(Outcome):
    """The sums are the clusters' scores, with an effect for each marker."""

    def sums(self) -> list[tuple[Label, Tree]]:
        assert self.model.choice
        scores = (_spread_out(step.trees[0]) for step in self.model.named)
        return list(zip(self.model.choice.labels, scores, strict=False))

    def title(self, output: Label) -> str:
        return ""

    def explains(self, sums: Floats) -> Bools:
        return highest(sums)

    def contributions_are(self, target: str, short: Shorten) -> str:
        return ", to the score of its cluster"


def highest(sums: Floats) -> Bools:
    return sums.argmax(axis=1)[:, None] == np.arange(sums.shape[1])


def _spread_out(tree: Tree) -> Tree:
    """With each mean of a list as a sum of its members. A balance or a depth stays whole."""
    means = [n for n in tree if isinstance(n, Statistic) and n.name == "mean" and not n.is_range]
    sums: dict[Node, Tree] = {
        mean: call("mul", constant(1 / len(mean.parts)), reduce(partial(call, "add"), mean.parts))
        for mean in means
        if not (mean.inner or is_mean_of_logs(mean) or is_depth(mean))
    }
    return substitute(tree, sums)
