"""Tree drawings for Graphviz. Non-linear operators are shaded."""

from symbed.export.drawing import points_of
from symbed.formula.printer import number_text
from symbed.formula.tree import Lookup
from symbed.model.model import Fitted

_STYLES = {
    "leaf": "shape=box",
    "linear": "shape=ellipse",
    "non-linear": 'shape=ellipse, style=filled, fillcolor="#f6c667"',
}


def export(fitted: Fitted, chances: bool = False) -> str:
    model = fitted.model
    trees = list(zip(model.feature_names, model.features, strict=True))
    if head := model.head:
        names = [f"score of {label}" for label in head.classes] or ["prediction"]
        trees += zip(names, head.trees, strict=True)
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
    if head and chances:
        lines.append('  softmax [label="softmax", shape=ellipse];')
        for place, name in enumerate(head.chance_names):
            lines.append(f'  c{place} [label="{_escaped(name)}", shape=plaintext];')
            lines.append(f"  c{place} -> softmax -> t{len(model.features) + place};")
    notes = [f"fill {name} = {number_text(fill)}" for name, fill in fitted.fills.items()]
    notes += [f"floor {name} = {number_text(low)}" for name, low in model.floors.items()]
    for table in (node for node in sum(model.features, ()) if isinstance(node, Lookup)):
        notes += [f"{table.column} {k}: {number_text(w)}" for k, w in table.table.items()]
    if notes:
        # Graphviz limits the length of one quoted string.
        label = "\n    + ".join(f'"{_escaped(note)}\\l"' for note in notes)
        lines.append(f"  notes [shape=note, label={label}];")
    return "\n".join([*lines, "}"]) + "\n"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
