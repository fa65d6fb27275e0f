"""A Python module that needs only NumPy."""

from functools import partial

from symbed.errors import SymbedError
from symbed.export.spelling import apply, nesting, spell
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import TRUTHS, spellings_of
from symbed.formula.tree import PREVIOUS, Category, Column, Leaf, Statistic, Tree
from symbed.model.model import Fitted

_MAX_NESTING = 190
_HELPERS = {
    "div(": "def div(a, b):\n    return np.where(b == 0, 1.0, np.divide(a, b))",
    "logabs(": "def logabs(a):\n    return np.log(np.where(a == 0, 1.0, np.abs(a)))",
    "is_in(": """def is_in(cells, spellings, fold=str):
    texts = ["" if cell is None else str(cell) for cell in np.asarray(cells, dtype=object)]
    return np.array([fold(text.strip(" ")) in spellings for text in texts], dtype=float)""",
    "over(": """def over(c, names, inner=lambda x, i, prev: x, skip=0):
    v = np.column_stack([c[name] for name in names])
    x, i = v[:, skip:], np.arange(skip + 1.0, len(names) + 1)
    return np.ascontiguousarray(np.broadcast_to(inner(x, i, v[:, :-1]), x.shape))""",
}
_NUMBERS = """def numbers(cells, fill):
    if np.asarray(cells).dtype.kind not in "fiub":
        cells = [np.nan if cell is None or str(cell) in ("", "<NA>") else cell for cell in cells]
    values = np.asarray(cells, dtype=float)
    return np.where(np.isnan(values), fill, values)"""


def export(fitted: Fitted) -> str:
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
        "    c = {name: numbers(table[name], fill) for name, fill in FILLS.items()}",
        *lines,
        f"    return np.column_stack([np.broadcast_to(z, {first}) for z in [{names}]])",
    ]
    functions = ["\n".join(body), *_prediction(fitted, names)]
    code = "\n\n\n".join(functions)
    helpers = [text for call, text in _HELPERS.items() if call in code]
    used = {node.name for tree in model.features for node in tree if isinstance(node, Statistic)}
    helpers += [f"def row_{name}(v):\n    return {STATISTICS[name].numpy}" for name in sorted(used)]
    head = (
        '"""Formulas found by symbed."""\n\nimport numpy as np\n\n'
        f"# What a missing cell counts as.\nFILLS = {fitted.fills!r}\n"
        f"# Where each column stands in a plain array.\nPLACES = {places!r}"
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
        case Category(column, level):
            fold = ", str.lower" if level in TRUTHS else ""
            return f"is_in(table[{column!r}], {list(spellings_of(level))!r}{fold})"
        case Statistic(name, members, _, inner):
            each = f", lambda x, i, prev: {_code(inner)}" if inner else ""
            return f"row_{name}(over(c, {list(members)!r}{each}{', 1' * (PREVIOUS in inner)}))"
    return getattr(node, "name", "")


def _code(tree: Tree) -> str:
    code = spell(tree, _leaf, partial(apply, "numpy"))[0]
    if nesting(code) > _MAX_NESTING:
        raise SymbedError("A formula is nested too deeply for Python, whose limit is 200 brackets.")
    return code
