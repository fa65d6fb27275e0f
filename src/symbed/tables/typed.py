"""Reads a user's own formulas, and checks them against the training table."""

from collections.abc import Iterable

import numpy as np

from symbed.errors import SymbedError, count_text
from symbed.formula.magnitudes import LARGEST
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.tree import (
    Category,
    Column,
    DatePart,
    Leaf,
    Lookup,
    Missing,
    Node,
    Tree,
    columns_of,
    count_nodes,
    unknowns_of,
    with_members,
    with_unknowns,
)
from symbed.tables.composition import follows_total
from symbed.tables.training import Training


def typed_trees(
    training: Training,
    formulas: Iterable[object],
    max_nodes: int | None = None,
    has_target: bool = False,
) -> list[Tree]:
    """Parses the formulas. Each must be finite in every training row, or hold a `?` to fit."""
    names = training.names
    trees = [parse_tree(str(text), names, takes_unknowns=True, any_case=True) for text in formulas]
    for tree in trees:
        text, nodes = to_text(tree), count_nodes(tree)
        for node in with_members(tree):
            _require_inputs(training, node, text)
        if max_nodes and nodes > max_nodes:
            raise SymbedError(f"{text} has {nodes} nodes, but max_nodes is {max_nodes}.")
        if follows_total(training, with_unknowns(tree, lambda unknown: unknown.guess or 1.0)):
            raise SymbedError(
                f"{text} changes with a row's total. In a composition, write ratios of its "
                "parts, such as log(a/b)."
            )
        if not unknowns_of(tree):
            require_finite(training, tree)
        elif not has_target:
            raise SymbedError(
                f"The ? in {text} is a constant to be fitted, which needs a target. "
                "Give one (--target), or write a number."
            )
    return trees


def required_categories(training: Training, terms: Iterable[object]) -> dict[str, list[Tree]]:
    """The indicators of each term that just names a category, with the commonest as reference."""
    indicators, read = {}, training.reader()
    known = {column.name: column.levels for column in training.columns if column.indicators}
    for text in map(str, terms):
        tree: Tree = (Column(text),)
        if text not in known:
            tree = parse_tree(text, training.names, takes_unknowns=True, any_case=True)
        match tree:
            case (Column(name),) if name in known:
                levels: list[Tree] = [(Category(name, level),) for level in known[name]]
                if len(levels) > 1:
                    levels.remove(max(levels, key=lambda level: read(level).sum()))
                indicators[text] = [level for level in levels if read(level).any()] or levels
    return indicators


def require_finite(training: Training, tree: Tree) -> None:
    if count := int((~(np.abs(training.reader()(tree)) < LARGEST)).sum()):
        raise SymbedError(
            f"{to_text(tree)} has no finite value in {count_text(count, 'row')}. The guarded "
            "div(a, b), logabs(a) and sqrtabs(a) always have one."
        )


def _require_inputs(training: Training, node: Node, text: str) -> None:
    """Refuses a node that reads a column in a way that its kind does not allow."""
    for name in columns_of((node,)):
        column = training.by_name[name]
        leaves: list[Leaf] = [Column(name)]
        if isinstance(node, Category | Lookup):
            levels = set(column.levels)
            wanted = node.levels if isinstance(node, Lookup) else [node.level]
            leaves = [Category(name, level) for level in wanted if level not in levels]
        elif isinstance(node, DatePart) and column.kind != "date":
            raise SymbedError(f"In {text}, {name!r} is no column of dates that this model can use.")
        elif isinstance(node, DatePart) or (isinstance(node, Missing) and column.is_usable):
            continue
        if unknown := [leaf for leaf in leaves if leaf not in training.places]:
            usable: list[Leaf] = [Category(name, level) for level in column.levels[:6]]
            if column.kind in ("number", "date"):
                usable.append(DatePart(name, "month") if column.kind == "date" else Column(name))
            options = " or ".join(to_text((leaf,)) for leaf in usable)
            advice = f" Write {options}" if usable else ""
            raise SymbedError(
                f"In {text}, {to_text((unknown[0],))} is neither a numeric column nor a "
                f"level of a category.{advice}"
            )
