"""Models that predict no target: features, and clusters."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from symbed.formula.algebra import is_mean_of_logs
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Node, Statistic, Tree, call, constant, substitute
from symbed.model.clusters import is_depth
from symbed.model.model import Model
from symbed.model.outputs import Label

# Turns a name or a class into text that fits the screen or the page.
Shorten = Callable[[Any], str]


class Outcome:
    """How any model is read. Here its sums are its features, and not linear predictors."""

    # Whether a sum is a logarithm, so that an effect multiplies.
    is_factor = False
    # Whether the outcome has an up and a down.
    is_signed = True
    # Whether a row is explained by its class's lead over the next.
    has_rivals = False
    # Whether the outcome is one number, in the target's units.
    is_amount = False
    # What the exponential of a coefficient is called, if it has a name.
    ratio_name = ""
    # Whether a term is shown after the name of its sum.
    has_titles = True
    # What a column raises or lowers, and what a term's contribution is measured in.
    quantity = "formula"
    units_phrase = "in each formula's units"
    # The search's own score of a model, on its training rows.
    score_name = "Variance explained"
    score_meaning = "is the share of the spread that the formulas account for"

    def __init__(self, model: Model) -> None:
        self.model = model

    def sums(self) -> list[tuple[Label, Tree]]:
        """The sums of terms by which the model is explained, each after its output's name."""
        return list(zip(self.model.feature_names, self.model.features, strict=True))

    def explains(self, sums: Floats) -> Bools:
        """Rows by sums: whether that sum gives the row its reasons."""
        return np.ones(sums.shape, bool)

    def title(self, output: Label) -> str:
        """What goes before a term, to say which sum it is in."""
        return f"{output}: " if self.has_titles else ""

    def quantity_text(self, short: Shorten) -> str:
        """The name of what a column raises or lowers."""
        return self.quantity

    def contribution_units(self, target: str, short: Shorten) -> str:
        """The end of a sentence about a row's contributions."""
        return self.units_phrase.format(target=target)

    def importance_outputs(self, features: Floats) -> Floats:
        """Rows by outputs: what permutation importance watches, besides the features."""
        return features[:, :0]


class Clusters(Outcome):
    """The sums are the clusters' scores, with a term for each marker."""

    has_titles = False
    units_phrase = "to the score of its cluster"

    def sums(self) -> list[tuple[Label, Tree]]:
        assert self.model.choice
        scores = (_expand_means(step.trees[0]) for step in self.model.named)
        return list(zip(self.model.choice.labels, scores, strict=False))

    def explains(self, sums: Floats) -> Bools:
        return is_highest(sums)


def is_highest(sums: Floats) -> Bools:
    return sums.argmax(axis=1)[:, None] == np.arange(sums.shape[1])


def _expand_means(tree: Tree) -> Tree:
    """Writes each mean of a list as a sum of its members. A balance or a depth stays whole."""
    expansions: dict[Node, Tree] = {}
    for node in tree:
        if not isinstance(node, Statistic) or node.name != "mean" or node.is_range:
            continue
        if not (node.inner or is_mean_of_logs(node) or is_depth(node)):
            total = reduce(partial(call, "add"), node.parts)
            expansions[node] = call("mul", constant(1 / len(node.parts)), total)
    return substitute(tree, expansions)
