"""Tree drawings for Graphviz. Non-linear operators are shaded."""

from collections.abc import Sequence

from symbed.export.drawing import points_of
from symbed.formula.definitions import Softmax, Value
from symbed.formula.printer import bare_level, number_text
from symbed.formula.tree import AnyLookup, Tree
from symbed.model.model import Fitted
from symbed.model.text import fill_text

_STYLES = {
    "leaf": "shape=box",
    "linear": "shape=ellipse",
    "non-linear": 'shape=ellipse, style=filled, fillcolor="#f6c667"',
}


def export(fitted: Fitted, chances: bool = False) -> str:
    model = fitted.model
    trees: list[tuple[str, Tree]] = []
    softmaxes: list[tuple[Sequence[str], int]] = []
    for step in model.steps:
        if isinstance(step, Value):
            trees.append((step.name, step.tree))
        elif isinstance(step, Softmax):
            softmaxes.append((step.names, len(trees)))
            trees += zip(step.inputs, step.trees, strict=True)
        else:
            softmaxes += [(step.chance_names, len(trees))] * chances
            trees += [(f"score of {label}", tree) for label, tree in step.scores]
    lines = ["digraph model {", "  ordering=out;", "  edge [arrowhead=none];"]
    for number, (name, tree) in enumerate(trees):
        points = points_of(tree)
        lines.append(f'  t{number} [label="{_escaped(name)}", shape=plaintext];')
        lines.append(f"  t{number} -> t{number}_{len(points) - 1};")
        for place, point in enumerate(points):
            lines.append(
                f'  t{number}_{place} [label="{_escaped(point.label)}", {_STYLES[point.kind]}];'
            )
            lines += [f"  t{number}_{place} -> t{number}_{child};" for child in point.children]
    for number, (names, first) in enumerate(softmaxes):
        node = f"softmax{number or ''}"
        lines.append(f'  {node} [label="softmax", shape=ellipse];')
        for place, name in enumerate(names, first):
            lines.append(f'  c{place} [label="{_escaped(name)}", shape=plaintext];')
            lines.append(f"  c{place} -> {node} -> t{place};")
    columns = (fitted.by_name[name] for name in fitted.fills)
    notes = [f"fill {c.name} = {fill_text(c)}" for c in columns if c.has_fill]
    notes += [f"floor {name} = {number_text(low)}" for name, low in model.floors.items()]
    for table in (node for node in sum(model.formulas, ()) if isinstance(node, AnyLookup)):
        notes += [
            f"{table.column} {bare_level(k)}: {number_text(w)}" for k, w in table.table.items()
        ]
    if notes:
        # Graphviz limits the length of one quoted string.
        label = "\n    + ".join(f'"{_escaped(note)}\\l"' for note in notes)
        lines.append(f"  notes [shape=note, label={label}];")
    return "\n".join([*lines, "}"]) + "\n"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
