"""A Python module that needs only NumPy."""

from functools import partial

from symbed.errors import SymbedError
from symbed.export.spelling import apply, nesting, spell
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import by_spelling
from symbed.formula.tree import PREVIOUS, Category, Column, Leaf, Lookup, Missing, Statistic, Tree
from symbed.model.model import Fitted

_MAX_NESTING = 190
_HELPERS = {
    "div(": "def div(a, b):\n    return np.where(b == 0, 1.0, np.divide(a, b))",
    "logabs(": "def logabs(a):\n    return np.log(np.where(a == 0, 1.0, np.abs(a)))",
    "holds(": "def holds(test, a, b):\n"
    "    return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))",
    "missing(": 'def missing(cells):\n    return np.array([float(t == "") for t in texts(cells)])',
    "lookup(": """def lookup(cells, exact, any_case={}):
    return np.array([exact.get(t, 0.0) + any_case.get(t.lower(), 0.0) for t in texts(cells)])""",
    "texts(": """def texts(cells):
    # A float32 has fewer digits as it is than as a Python number.
    cells = np.asarray(cells, dtype=None if hasattr(cells, "dtype") else object)
    return ["" if is_empty(cell) else str(cell).strip(" ") for cell in cells]""",
    "over(": """def over(members, inner=lambda x, i, prev: x, skip=0):
    v = np.column_stack(members)
    x, i = v[:, skip:], np.arange(skip + 1.0, len(members) + 1)
    return np.ascontiguousarray(np.broadcast_to(inner(x, i, v[:, :-1]), x.shape))""",
}
_NUMBERS = """def is_empty(cell):
    return cell is None or str(cell) in ("", "<NA>") or cell != cell


def numbers(cells, fill, floor):
    if np.asarray(cells).dtype.kind not in "fiub":
        cells = [np.nan if is_empty(cell) else cell for cell in cells]
    values = np.asarray(cells, dtype=float)
    return np.maximum(np.where(np.isnan(values), fill, values), floor)"""


def export(fitted: Fitted, chances: bool = False) -> str:
    model = fitted.model
    lines = [
        f"    {name} = {_code(tree)}"
        for name, tree in zip(model.feature_names, model.features, strict=True)
    ]
    names = ", ".join(model.feature_names)
    places = {c.name: n for n, c in enumerate(fitted.columns) if c.name in set(model.columns)}
    first = f"len(table[{model.columns[0]!r}])" if places else "count"
    body = [
        '@np.errstate(all="ignore")',
        "def transform(table):",
        '    """A matrix of features, for a data frame or a mapping of names to columns."""',
    ]
    if not places:
        body += [
            "    count = len(next(iter(table.values())) if isinstance(table, dict) else table)"
        ]
    body += [
        "    if isinstance(table, np.ndarray) and table.ndim == 2:",
        "        table = {name: table[:, place] for name, place in PLACES.items()}",
        '    table = {str(name): table[name] for name in getattr(table, "columns", table)}',
        "    c = {k: numbers(table[k], fill, FLOORS.get(k, -np.inf)) for k, fill in FILLS.items()}",
        *lines,
        f"    return np.column_stack([np.broadcast_to(z, {first}) for z in [{names}]])",
    ]
    functions = ["\n".join(body), *_prediction(fitted, names)]
    if chances and model.head:
        functions.append(
            f"def chances(table):\n    names = {model.head.chance_names!r}\n"
            "    return dict(zip(names, predict_proba(table).T))"
        )
    code = "\n\n\n".join(functions)
    helpers: list[str] = []
    for call, text in _HELPERS.items():
        helpers += [text] * any(call in caller for caller in [code, *helpers])
    used = {node.name for tree in model.features for node in tree if isinstance(node, Statistic)}
    helpers += [f"def row_{name}(v):\n    return {STATISTICS[name].numpy}" for name in sorted(used)]
    head = (
        '"""Formulas found by symbed."""\n\nimport numpy as np\n\n'
        f"# What a missing cell counts as.\nFILLS = {fitted.fills!r}\n"
        f"# What a smaller value is raised to.\nFLOORS = {dict(model.floors)!r}\n"
        f"# Where each column stands in an array.\nPLACES = {places!r}"
    )
    return "\n\n\n".join([head, _NUMBERS, *helpers, code]) + "\n"


def _prediction(fitted: Fitted, names: str) -> list[str]:
    if (head := fitted.model.head) is None:
        return []
    start = f"(table):\n    [{names}] = transform(table).T\n"
    if not head.classes:
        return [f"def predict{start}    return np.broadcast_to({_code(head.trees[0])}, len(z1))"]
    scores = "".join(f"        {_code(tree)},\n" for tree in head.trees)
    return [
        f"CLASSES = np.array({list(head.classes)!r})",
        f"def scores{start}    each = [\n{scores}    ]\n"
        "    return np.column_stack([np.broadcast_to(score, len(z1)) for score in each])",
        "def predict(table):\n    return CLASSES[scores(table).argmax(axis=1)]",
        "def predict_proba(table):\n    s = scores(table)\n"
        "    odds = np.exp(s - s.max(axis=1, keepdims=True))\n"
        "    return odds / odds.sum(axis=1, keepdims=True)",
    ]


def _leaf(node: Leaf) -> str:
    match node:
        case Column(name):
            return f"c[{name!r}]"
        case Missing(column):
            return f"missing(table[{column!r}])"
        case Category() | Lookup():
            exact, truths = by_spelling(node.table)
            return f"lookup(table[{node.column!r}], {exact!r}{f', {truths!r}' if truths else ''})"
        case Statistic(name, _, _, inner):
            each = f", lambda x, i, prev: {_code(inner)}" if inner else ""
            members = ", ".join(map(_code, node.parts))
            return f"row_{name}(over([{members}]{each}{', 1' * (PREVIOUS in inner)}))"
    return getattr(node, "name", "")


def _code(tree: Tree) -> str:
    code = spell(tree, _leaf, partial(apply, "numpy"))[0]
    if nesting(code) > _MAX_NESTING:
        raise SymbedError("A formula is nested too deeply for Python, whose limit is 200 brackets.")
    return code
