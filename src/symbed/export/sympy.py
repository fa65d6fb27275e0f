"""Python text that builds the formulas as SymPy expressions."""

from functools import partial

from symbed.export.spelling import apply, entries, slope, spell, total
from symbed.formula.printer import Piece, to_text
from symbed.formula.tree import Category, Column, Constant, Leaf, Statistic, Tree
from symbed.model.model import Fitted

_IMPORTS = (
    "from sympy import Abs, Eq, Function, Gt, Max, Min, Piecewise, Pow, S, Symbol\n"
    "from sympy import cos, exp, log, sin, sqrt, tanh\n"
)
_HELPERS = {
    "Div(": "def Div(a, b):\n    return Piecewise((1, Eq(b, 0)), (a*Pow(b, -1), True))\n",
    "LogAbs(": "def LogAbs(a):\n    return Piecewise((0, Eq(a, 0)), (log(Abs(a)), True))\n",
    "Median(": """class Median(Function):
    @classmethod
    def eval(cls, *values):
        if all(value.is_number for value in values):
            ranked = sorted(values)
            return (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
""",
    "Spread(": """def Spread(power, *values):
    mean = sum(values) / len(values)
    return sum(Abs(value - mean) ** power for value in values) / len(values)
""",
}


def export(fitted: Fitted) -> str:
    model = fitted.model
    names = dict.fromkeys(
        [*fitted.fills, *(_name(n) for t in model.features for n in t if isinstance(n, Category))]
    )
    lines = [
        "# A category's symbol stands for 1 or 0. `fills` is what a missing cell counts as.",
        f"c = {{name: Symbol(name, real=True) for name in {list(names)!r}}}",
        f"fills = {{c[name]: fill for name, fill in {fitted.fills!r}.items()}}",
        *(f"{z} = {_code(t)}" for z, t in zip(model.feature_names, model.features, strict=True)),
    ]
    if (head := model.head) and head.classes:
        scores = [f"    {c!r}: {_code(t)}," for c, t in zip(head.classes, head.trees, strict=True)]
        lines += [
            "# The prediction is the class with the highest score.",
            "scores = {",
            *scores,
            "}",
        ]
    elif head:
        lines.append(f"prediction = {_code(head.trees[0])}")
    code = "\n".join(lines) + "\n"
    return "\n".join([_IMPORTS, *(text for call, text in _HELPERS.items() if call in code), code])


def _name(node: Category) -> str:
    return to_text((node,))


def _leaf(node: Leaf) -> str:
    if isinstance(node, Column | Category):
        return f"c[{node.name if isinstance(node, Column) else _name(node)!r}]"
    if not isinstance(node, Statistic):
        return getattr(node, "name", "")
    pieces = list(map(_piece, entries(node)))
    listed = ", ".join(text for text, _ in pieces)
    return {
        "mean": f"({total(pieces)}/{len(pieces)})",
        "slope": slope(pieces),
        "var": f"Spread(2, {listed})",
        "std": f"sqrt(Spread(2, {listed}))",
        "avgdev": f"Spread(1, {listed})",
    }.get(node.name, f"{node.name.title()}({listed})")


def _number(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e6 else repr(value)


def _piece(tree: Tree) -> Piece:
    return spell(tree, _leaf, partial(apply, "sympy"), _number)


def _code(tree: Tree) -> str:
    text, _ = _piece(tree)
    return (
        text
        if any(isinstance(node, Leaf) and not isinstance(node, Constant) for node in tree)
        else f"S({text})"
    )
