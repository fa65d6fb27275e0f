"""How a fitted model is shown in the terminal."""

from symbed.formula.printer import members_text, name_text, to_text
from symbed.formula.tree import Statistic, count_nodes
from symbed.model.model import Fitted

_LONGEST_LIST = 4


def _in_short(node: Statistic) -> str:
    if node.is_range or len(node.members) <= _LONGEST_LIST:
        return members_text(node)
    return f"[{name_text(node.members[0])} and {len(node.members) - 1:,} more]"


def describe(fitted: Fitted) -> str:
    model = fitted.model
    lines = [
        f"{name} = {to_text(tree, _in_short)}"
        for name, tree in zip(model.feature_names, model.features, strict=True)
    ]
    nodes = sum(map(count_nodes, model.features))
    size = f"{nodes:,} nodes, using {len(model.columns):,} of {len(fitted.columns):,} columns"
    return "\n".join([*lines, "", size])
