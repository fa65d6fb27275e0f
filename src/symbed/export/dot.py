"""Tree drawings for Graphviz. Non-linear operators are shaded."""

from collections.abc import Iterator, Sequence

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
    trees: list[tuple[str, Tree]] = []
    # The names of each softmax's shares, and the index of the first tree that it reads.
    softmaxes: list[tuple[Sequence[str], int]] = []
    for step in fitted.model.steps:
        if isinstance(step, Value):
            trees.append((step.name, step.tree))
        elif isinstance(step, Softmax):
            softmaxes.append((step.names, len(trees)))
            trees += zip(step.inputs, step.trees, strict=True)
        else:
            if chances:
                softmaxes.append((step.probability_names, len(trees)))
            trees += [(f"score of {label}", tree) for label, tree in step.scores]
    lines = ["digraph model {", "  ordering=out;", "  edge [arrowhead=none];"]
    for number, (name, tree) in enumerate(trees):
        lines += _tree_lines(f"t{number}", name, tree)
    for number, (names, first) in enumerate(softmaxes):
        node = f"softmax{number or ''}"
        lines.append(f'  {node} [label="softmax", shape=ellipse];')
        for index, name in enumerate(names, first):
            lines.append(f'  c{index} [label="{_escape(name)}", shape=plaintext];')
            lines.append(f"  c{index} -> {node} -> t{index};")
    if notes := list(_notes(fitted)):
        # Graphviz limits the length of one quoted string.
        label = "\n    + ".join(f'"{_escape(note)}\\l"' for note in notes)
        lines.append(f"  notes [shape=note, label={label}];")
    return "\n".join([*lines, "}"]) + "\n"


def _tree_lines(root: str, name: str, tree: Tree) -> Iterator[str]:
    points = points_of(tree)
    yield f'  {root} [label="{_escape(name)}", shape=plaintext];'
    yield f"  {root} -> {root}_{len(points) - 1};"
    for index, point in enumerate(points):
        yield f'  {root}_{index} [label="{_escape(point.label)}", {_STYLES[point.kind]}];'
        for child in point.children:
            yield f"  {root}_{index} -> {root}_{child};"


def _notes(fitted: Fitted) -> Iterator[str]:
    """What the trees do not show: fills, floors and the weights of lookups."""
    for name in fitted.fills:
        if fitted.by_name[name].has_fill:
            yield f"fill {name} = {fill_text(fitted.by_name[name])}"
    for name, floor in fitted.model.floors.items():
        yield f"floor {name} = {number_text(floor)}"
    for node in sum(fitted.model.formulas, ()):
        if isinstance(node, AnyLookup):
            for level, weight in node.table.items():
                yield f"{node.column} {bare_level(level)}: {number_text(weight)}"


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
