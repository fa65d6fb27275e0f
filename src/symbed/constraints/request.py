"""What the user asks of a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from symbed.constraints.units import Units
from symbed.formula.tree import Tree, count_nodes
from symbed.formula.vocabulary import nonlinear_operators


@dataclass(frozen=True)
class Request:
    max_features: int
    max_nodes: int
    # The non-linear operators that are allowed, and whether the user named them.
    operators: frozenset[str]
    names_operators: bool
    # The most fits that may be tried.
    moves: int
    target_scale: str = "auto"
    # Formulas to start from, and shapes of term to try.
    init: Sequence[Tree] = ()
    patterns: Sequence[Tree] = ()
    units: Units = field(default_factory=Units)
    # Terms that every model must have.
    require: Sequence[Tree] = ()
    # For some columns, 1 if the prediction may only rise with it, and -1 if it may only fall.
    monotone: Mapping[str, int] = field(default_factory=dict)
    # Whether whole numbers may be modelled as counts, if that is clearly better.
    may_count: bool = False
    # Those of `require` that are the levels of a required category, and make one table.
    levels: frozenset[Tree] = frozenset()
    may_be_law: bool = True
    # Whether terms may nest, and the rules of plainness are off.
    is_free: bool = False
    # The name of the curve to fit, in place of any search.
    curve: str | None = None

    def has_operators(self, tree: Tree) -> bool:
        """Whether all the tree's operators are allowed. Those in the user's patterns are too."""
        return nonlinear_operators(tree) <= self.operators.union(
            *map(nonlinear_operators, self.patterns)
        )

    def allows(self, tree: Tree) -> bool:
        return count_nodes(tree) <= self.max_nodes and self.has_operators(tree)
