"""A Python module that needs only NumPy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from symbed.errors import SymbedError
from symbed.export.python_cells import HELPERS, reading_lines
from symbed.export.spelling import apply, nesting, spell
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.evaluator import HELD
from symbed.formula.operators import Binding
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import TRUTHS
from symbed.formula.tree import (
    PREVIOUS,
    Category,
    Column,
    DatePart,
    Leaf,
    Lookup,
    Missing,
    Statistic,
    Tree,
    Variable,
)
from symbed.model.columns import Schema
from symbed.model.head import PREDICTION
from symbed.model.model import Fitted, Model
from symbed.model.reach import may_overflow

_MAX_NESTING = 190
_QUIET = '@np.errstate(all="ignore")\n'
_HELPERS = {
    "softmax(": """def softmax(s):
    odds = np.exp(s - s.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)""",
    "held(": f"def held(a):\n    return np.clip(a, -{HELD}, {HELD})",
    "finite_or(": "def finite_or(a, b):\n    return np.where(np.isfinite(a), a, b)",
    "div(": "def div(a, b):\n    return np.where(b == 0, 1.0, np.divide(a, b))",
    "logabs(": "def logabs(a):\n    return np.log(np.where(a == 0, 1.0, np.abs(a)))",
    "holds(": "def holds(test, a, b):\n"
    "    return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))",
    "check_levels(": """def check_levels(name, cells, exact, any_case):
    new = {t for t in texts(cells) if t and t not in exact and t.lower() not in any_case}
    if new:
        text = f"A level not seen in training counts as none: {sorted(new)[:6]} in {name!r}."
        warnings.warn(text, stacklevel=2)""",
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
    return cell is None or str(cell) in ("", "<NA>", "NaT") or cell != cell


def numbers(cells, fill, floor):
    if np.asarray(cells).dtype.kind not in "fiub":
        cells = [np.nan if is_empty(cell) else cell for cell in cells]
    values = np.asarray(cells, dtype=float)
    return np.maximum(np.where(np.isnan(values), fill, values), floor)"""
_COLUMNS = """def plain(cells):
    if np.ma.isMaskedArray(cells):
        blank = np.nan if cells.dtype.kind == "f" else None
        return np.where(np.ma.getmaskarray(cells), blank, cells.data)
    if any(getattr(getattr(cells, "dtype", None), zone, None) for zone in ("tz", "time_zone")):
        # NumPy would move these times to UTC.
        return list(cells)
    if hasattr(getattr(cells, "dtype", None), "pyarrow_dtype"):
        cells = cells.array.__arrow_array__()
    if hasattr(type(cells), "to_pylist"):
        is_coded = hasattr(cells.type, "index_type") or getattr(cells.type, "tz", None)
        return cells.to_pylist() if is_coded else cells.to_numpy(zero_copy_only=False)
    return cells


def read(table):
    # The number of rows, and the columns that the formulas use.
    if hasattr(type(table), "collect"):
        table = table.collect()
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return len(table), {{name: plain(table[:, place]) for name, place in PLACES.items()}}
    is_arrow = hasattr(type(table), "column_names")
    labels = list(table.column_names if is_arrow else getattr(table, "columns", table))
    # The label 850 is also 850.0.
    numeric = [k for k in labels if not isinstance(k, str)]
    named = {{str(k).removesuffix(".0") + end: k for k in numeric for end in ("", ".0")}}
    named |= {{str(k): k for k in labels}}{by_place}
    used = {{name: plain(table[named[name]]) for name in PLACES}}
    any_column = [*used.values()] or [table[k] for k in labels[:1]] or [table]
    return len(any_column[0]), used"""
_BY_PLACE = """
    if hasattr(table, "columns") and len(labels) == {width} and {test}:
        # These labels, or those in training, are only positions.
        named = {{name: labels[place] for name, place in PLACES.items()}}"""


def export(fitted: Fitted, chances: bool = False) -> str:
    model = fitted.model
    lines = [line for step in model.definitions for line in _definition(fitted, step)]
    places = {c.name: n for n, c in enumerate(fitted.columns) if c.name in set(model.columns)}
    columns = [fitted.by_name[name] for name in places]
    fills = {c.name: fitted.fills[c.name] for c in columns if c.kind == "number"}
    checks = list(_level_checks(fitted))
    names = ", ".join(name for step in model.definitions for name in step.names)
    body = [
        f"{_QUIET}def values(table):",
        "    count, table = read(table)",
        *["    d = {}"] * any(column.kind == "date" for column in columns),
        *(line for column in columns for line in reading_lines(column)),
        *checks,
        "    c = {k: numbers(table[k], fill, FLOORS.get(k, -np.inf)) for k, fill in FILLS.items()}",
        *lines,
        f"    return [np.broadcast_to(value, count) for value in [{names}]]",
    ]
    transform = [
        "def transform(table):",
        '    """A matrix of features, for a data frame or a mapping of names to columns."""',
        f"    return np.column_stack(values(table)[-{len(model.features)}:])",
    ]
    functions = [
        "\n".join(body),
        *(["\n".join(transform)] if model.features else []),
        *_results(model, names, chances),
    ]
    code = "\n\n\n".join(functions)
    helpers: list[str] = []
    for call, text in (HELPERS | _HELPERS).items():
        helpers += [text] * any(call in caller for caller in [code, *helpers])
    used = {node.name for tree in model.formulas for node in tree if isinstance(node, Statistic)}
    helpers += [f"def row_{name}(v):\n    return {STATISTICS[name].numpy}" for name in sorted(used)]
    standard = "import re\n" * any(" re." in helper for helper in helpers)
    standard += "import warnings\n" * bool(checks)
    imports = standard + "\n" * bool(standard) + "import numpy as np"
    # An empty exposure has no fill.
    fill_texts = (
        f"{name!r}: {fill!r}".replace(": nan", ": np.nan") for name, fill in fills.items()
    )
    head = (
        f'"""Formulas found by symbed."""\n\n{imports}\n\n'
        f"# What a missing cell counts as.\nFILLS = {{{', '.join(fill_texts)}}}\n"
        f"# What a smaller value is raised to.\nFLOORS = {dict(model.floors)!r}\n"
        f"# Where each column stands in an array.\nPLACES = {places!r}"
    )
    return "\n\n\n".join([head, _reader(fitted), _NUMBERS, *helpers, code]) + "\n"


def _reader(fitted: Fitted) -> str:
    """Columns are found by name, except where the estimator would go by position."""
    names, width = [column.name for column in fitted.columns], len(fitted.columns)
    places = list(map(str, range(width)))
    if not fitted.named and names == [f"x{place}" for place in places]:
        test = "not PLACES.keys() <= named.keys()"
    elif names == places:
        test = f"not named.keys() >= set(map(str, range({width})))"
    elif set(names) != set(places):
        test = f"labels == list(range({width}))"
    else:
        return _COLUMNS.format(by_place="")
    return _COLUMNS.format(by_place=_BY_PLACE.format(width=width, test=test))


_PREDICT_CLASS = """def predict(table):
    each = scores(table)
    classes, undefined = CLASSES[each.argmax(axis=1)], np.isnan(each).any(axis=1)
    return np.where(undefined, None, classes.astype(object)) if undefined.any() else classes"""


def _level_checks(fitted: Fitted) -> Iterator[str]:
    used = set(fitted.model.columns)
    for column in (c for c in fitted.columns if c.levels and c.name in used):
        known = TRUTHS if TRUTHS.keys() >= set(column.levels) else column.levels
        exact, truths = map(list, column.format.by_spelling(dict.fromkeys(known, 1.0)))
        yield f"    check_levels({column.name!r}, table[{column.name!r}], {exact!r}, {truths!r})"


def _definition(fitted: Fitted, step: Definition) -> Iterator[str]:
    if isinstance(step, Softmax):
        scores = ", ".join(step.inputs)
        stacked = f"np.column_stack([np.broadcast_to(s, count) for s in [{scores}]])"
        yield f"    [{', '.join(step.names)}] = softmax({stacked}).T"
        return
    yield f"    {step.name} = {_code(step.tree, fitted.by_name)}"
    if may_overflow(fitted.model, step.tree) and (held := _held(step.tree, fitted.by_name)):
        yield f"    {step.name} = np.where(np.isnan({step.name}), {held}, {step.name})"


def _results(model: Model, names: str, chances: bool) -> Iterator[str]:
    """`predict` gives the prediction, or one column for each. `predict_<name>` gives any other."""
    start = f"(table):\n    [{names}] = values(table)\n"
    first = "z1" if model.features else model.named[0].names[0]
    read = {node for output in model.results for tree in output.trees for node in tree}
    main = [output.name for output in model.results if output.name.startswith(PREDICTION)]
    main = main or [output.name for output in model.results[:1]]
    if main[1:]:
        each = ", ".join(f"predict_{name}(table)" for name in main)
        yield f"def predict(table):\n    return np.column_stack([{each}])"
    if ends := [output.name for output in model.extras if output.name.startswith(("low", "high"))]:
        each = ", ".join(f"predict_{name}(table)" for name in ends)
        shape = f".reshape(-1, {len(main)}, 2)" * (len(main) > 1)
        yield f"def predict_interval(table):\n    return np.column_stack([{each}]){shape}"
    for output in model.results:
        codes = [
            f"finite_or({_code(tree, {})}, {held})"
            if may_overflow(model, model.written_out(tree)) and (held := _held(tree, {}))
            else _code(tree, {})
            for tree in output.trees
        ]
        if isinstance(output, Value):
            function = "predict" if [output.name] == main else f"predict_{output.name}"
            yield f"{_QUIET}def {function}{start}    return np.broadcast_to({codes[0]}, len(z1))"
            start += f"    {output.name} = {codes[0]}\n" * (Variable(output.name) in read)
            continue
        places = model.head.sorting if model.head and model.head.classes else range(len(codes))
        codes, output = (
            [codes[at] for at in places],
            replace(output, labels=tuple(output.labels[at] for at in places)),
        )
        scores = "".join(f"        {code},\n" for code in codes)
        yield f"CLASSES = np.array({list(output.labels)!r})"
        yield (
            f"{_QUIET}def scores{start}    each = [\n{scores}    ]\n"
            f"    return np.column_stack([np.broadcast_to(score, len({first})) for score in each])"
        )
        yield _PREDICT_CLASS
        probabilities = "scores(table)" if model.has_rules else "softmax(scores(table))"
        yield f"def predict_proba(table):\n    return {probabilities}"
        if chances:
            yield (
                f"def chances(table):\n    names = {output.chance_names!r}\n"
                "    return dict(zip(names, predict_proba(table).T))"
            )


def _leaf(node: Leaf, schema: Schema) -> str:
    match node:
        case Column(name):
            return f"c[{name!r}]"
        case DatePart(column, part, origin):
            return f"part(d[{column!r}], {part!r}{f', {origin!r}' if origin else ''})"
        case Missing(column):
            return f"missing(table[{column!r}])"
        case Category() | Lookup():
            exact, truths = schema[node.column].format.by_spelling(node.table)
            return f"lookup(table[{node.column!r}], {exact!r}{f', {truths!r}' if truths else ''})"
        case Statistic(name, _, _, inner):
            each = f", lambda x, i, prev: {_code(inner, schema)}" if inner else ""
            members = ", ".join(_code(part, schema) for part in node.parts)
            return f"row_{name}(over([{members}]{each}{', 1' * (PREVIOUS in inner)}))"
    return getattr(node, "name", "")


def _held(tree: Tree, schema: Schema) -> str:
    """With overflow held off, as in `model/outputs.py`. Empty if Python could not parse it."""
    code = spell(
        tree,
        lambda node: f"held({node.name})" if isinstance(node, Variable) else _leaf(node, schema),
        lambda operator, parts: (f"held({apply('numpy', operator, parts)[0]})", Binding.ATOM),
    )[0]
    return code if nesting(code) < _MAX_NESTING else ""


def _code(tree: Tree, schema: Schema) -> str:
    code = spell(tree, partial(_leaf, schema=schema), partial(apply, "numpy"))[0]
    if nesting(code) > _MAX_NESTING:
        raise SymbedError("A formula is nested too deeply for Python, whose limit is 200 brackets.")
    return code
