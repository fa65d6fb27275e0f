"""How a fitted model is shown in the terminal."""

from symbed.formula.printer import to_text
from symbed.formula.tree import count_nodes
from symbed.model.model import Fitted


def describe(fitted: Fitted) -> str:
    model = fitted.model
    lines = [
        f"{name} = {to_text(tree)}"
        for name, tree in zip(model.feature_names, model.features, strict=True)
    ]
    nodes = sum(map(count_nodes, model.features))
    size = f"{nodes:,} nodes, using {len(model.columns):,} of {len(fitted.columns):,} columns"
    return "\n".join([*lines, "", size])
