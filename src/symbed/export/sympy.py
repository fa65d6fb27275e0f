"""Python text that builds the formulas as SymPy expressions."""

from collections.abc import Mapping
from functools import partial

from symbed.export.spelling import entries, slope, spell, spell_operator, total
from symbed.formula.definitions import Softmax, Value
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import Printed, to_text
from symbed.formula.simplifier import simplify
from symbed.formula.tree import (
    Category,
    Column,
    Constant,
    DatePart,
    Leaf,
    Lookup,
    Missing,
    Node,
    Statistic,
    Tree,
    with_members,
)
from symbed.model.model import Fitted
from symbed.model.text import format_lines

_IMPORTS = (
    "from sympy import Abs, Eq, Function, Ge, Gt, Le, Lt, Max, Min, Piecewise, Pow, S, Symbol\n"
    "from sympy import cos, exp, log, sin, sqrt, tanh\n"
)
_HELPERS = {
    "Softmax(": """def Softmax(*scores):
    # As differences, which stay finite for any scores.
    return [1/sum(exp(other - score) for other in scores) for score in scores]
""",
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


def export(fitted: Fitted, chances: bool = False) -> str:
    model = fitted.model
    nodes = with_members(sum(model.formulas, ()))
    coded = [to_text((leaf,)) for node in nodes for leaf in _coded_inputs(node)]
    numbers = [name for name in fitted.fills if fitted.by_name[name].kind == "number"]
    fills = {name: fitted.fills[name] for name in numbers if fitted.by_name[name].has_fill}
    names = dict.fromkeys([*numbers, *coded])
    lines = [
        "# The symbol of a level, or of `missing`, is 1 or 0. An empty cell counts as its fill.",
        f"c = {{name: Symbol(name, real=True) for name in {list(names)!r}}}",
        f"fills = {{c[name]: fill for name, fill in {fills!r}.items()}}",
        *(f"# {line!a}" for line in format_lines(fitted.by_name[n] for n in model.columns)),
    ]
    for step in model.steps:
        if isinstance(step, Value):
            lines.append(f"{step.name} = {_code(step.tree, model.floors)}")
        elif isinstance(step, Softmax):
            lines.append(f"[{', '.join(step.names)}] = Softmax({', '.join(step.inputs)})")
        else:
            lines += [
                f"# The {step.name} is the one with the highest score.",
                "scores = {",
                *(f"    {label!r}: {_code(tree, {})}," for label, tree in step.scores),
                "}",
            ]
            if chances:
                lines.append("chances = dict(zip(scores, Softmax(*scores.values())))")
    code = "\n".join(lines) + "\n"
    return "\n".join([_IMPORTS, *(text for call, text in _HELPERS.items() if call in code), code])


def _coded_inputs(node: Node) -> list[Category | Missing | DatePart]:
    """The levels, missing flags and date parts in a node, each of which gets a symbol."""
    if isinstance(node, Lookup):
        return [Category(node.column, level) for level in node.levels]
    return [node] if isinstance(node, Category | Missing | DatePart) else []


def _leaf(node: Leaf, floors: Mapping[str, float]) -> str:
    if isinstance(node, Column):
        symbol, floor = f"c[{node.name!r}]", floors.get(node.name)
        return symbol if floor is None else f"Max({symbol}, {_number(floor)})"
    symbols = [f"c[{to_text((leaf,))!r}]" for leaf in _coded_inputs(node)]
    if isinstance(node, Lookup):
        pairs = zip(symbols, node.table.values(), strict=True)
        return total([(f"{symbol}*({_number(w)})", Binding.PRODUCT) for symbol, w in pairs])
    if symbols:
        return symbols[0]
    if not isinstance(node, Statistic):
        return getattr(node, "name", "")
    terms = [_spell(simplify(entry), floors) for entry in entries(node)]
    listed = ", ".join(text for text, _ in terms)
    return {
        "mean": f"({total(terms)}/{len(terms)})",
        "slope": slope(terms),
        "var": f"Spread(2, {listed})",
        "std": f"sqrt(Spread(2, {listed}))",
        "avgdev": f"Spread(1, {listed})",
    }.get(node.name, f"{node.name.title()}({listed})")


def _number(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e6 else repr(value)


def _spell(tree: Tree, floors: Mapping[str, float]) -> Printed:
    return spell(tree, partial(_leaf, floors=floors), partial(spell_operator, "sympy"), _number)


def _code(tree: Tree, floors: Mapping[str, float]) -> str:
    text, _ = _spell(tree, floors)
    # Without `S`, a formula of numbers alone would be a Python number and no SymPy expression.
    is_constant = all(isinstance(node, Constant | Operator) for node in tree)
    return f"S({text})" if is_constant else text
