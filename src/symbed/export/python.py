"""A Python module that needs only NumPy.

Its `values` reads a table and computes the features, and `transform` and `predict` call that. Of
the helper functions, it gets only those that it calls.
"""

import math
from collections.abc import Iterator
from functools import partial

from symbed.errors import SymbedError
from symbed.export.python_cells import HELPERS, reading_lines
from symbed.export.spelling import nesting, spell, spell_operator
from symbed.formula.definitions import Definition, Softmax
from symbed.formula.directions import monotonicity_of
from symbed.formula.evaluator import OVERFLOW_LIMIT
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import Printed
from symbed.formula.spans import Span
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
from symbed.model.glm import PREDICTION
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Choice

# Python parses 200 nested brackets, and a few go around each formula.
_MAX_NESTING = 190
# Inputs are taken to be no larger than this, so that a product of two is still finite.
_LARGEST_INPUT = 1e150
_QUIET = '@np.errstate(all="ignore")\n'
# The source of each helper, by the text that calls it. A helper may call later ones.
_HELPERS = {
    "softmax(": """def softmax(s):
    odds = np.exp(s - s.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)""",
    "held(": f"def held(a):\n    return np.clip(a, -{OVERFLOW_LIMIT}, {OVERFLOW_LIMIT})",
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
_TRANSFORM = '''def transform(table):
    """A matrix of features, for a data frame or a mapping of names to columns."""
    return np.column_stack(values(table)[-{n_features}:])'''
_PREDICT_CLASS = """def predict(table):
    each = scores(table)
    classes, undefined = CLASSES[each.argmax(axis=1)], np.isnan(each).any(axis=1)
    return np.where(undefined, None, classes.astype(object)) if undefined.any() else classes"""


def export(fitted: Fitted, chances: bool = False) -> str:
    model = fitted.model
    names = ", ".join(name for step in model.definitions for name in step.names)
    functions = ["\n".join(_values_lines(fitted, names))]
    if model.features:
        functions.append(_TRANSFORM.format(n_features=len(model.features)))
    functions += _result_functions(model, names, chances)
    code = "\n\n\n".join(functions)
    helpers = _helpers_for(code, model)
    header = _header(fitted, helpers)
    return "\n\n\n".join([header, _reader(fitted), _NUMBERS, *helpers, code]) + "\n"


def _helpers_for(code: str, model: Model) -> list[str]:
    helpers: list[str] = []
    for call, source in (HELPERS | _HELPERS).items():
        if any(call in caller for caller in [code, *helpers]):
            helpers.append(source)
    used = {node.name for tree in model.formulas for node in tree if isinstance(node, Statistic)}
    helpers += [f"def row_{name}(v):\n    return {STATISTICS[name].numpy}" for name in sorted(used)]
    return helpers


def _header(fitted: Fitted, helpers: list[str]) -> str:
    """The docstring, the imports and the constants."""
    columns = fitted.used_columns
    imports = []
    if any(" re." in helper for helper in helpers):
        imports.append("import re")
    if any(column.levels for column in columns):
        imports.append("import warnings")
    imports.append("\nimport numpy as np" if imports else "import numpy as np")
    fills = ", ".join(
        f"{name!r}: {'np.nan' if math.isnan(fill) else repr(fill)}"
        for name, fill in fitted.fills.items()
        if fitted.by_name[name].kind == "number"
    )
    used = {column.name for column in columns}
    places = {c.name: position for position, c in enumerate(fitted.columns) if c.name in used}
    lines = [
        '"""Formulas found by symbed."""\n',
        *imports,
        f"\n# What a missing cell counts as.\nFILLS = {{{fills}}}",
        f"# What a smaller value is raised to.\nFLOORS = {dict(fitted.model.floors)!r}",
        f"# Where each column stands in an array.\nPLACES = {places!r}",
    ]
    return "\n".join(lines)


def _values_lines(fitted: Fitted, names: str) -> Iterator[str]:
    """The function `values`, in which `c` holds the numeric columns and `d` the dates."""
    columns = fitted.used_columns
    yield f"{_QUIET}def values(table):\n    count, table = read(table)"
    if any(column.kind == "date" for column in columns):
        yield "    d = {}"
    for column in columns:
        yield from reading_lines(column)
    for column in columns:
        if column.levels:
            # A boolean column is described by "true" alone.
            known = TRUTHS if TRUTHS.keys() >= set(column.levels) else column.levels
            exact, truths = map(list, column.format.by_spelling(dict.fromkeys(known, 1.0)))
            yield f"    check_levels({column.name!r}, table[{column.name!r}], {exact}, {truths})"
    filled = "numbers(table[k], fill, FLOORS.get(k, -np.inf))"
    yield f"    c = {{k: {filled} for k, fill in FILLS.items()}}"
    for step in fitted.model.definitions:
        yield from _definition(fitted, step)
    yield f"    return [np.broadcast_to(value, count) for value in [{names}]]"


def _reader(fitted: Fitted) -> str:
    """The function `read`. It finds columns by name, unless the estimator goes by position."""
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


def _definition(fitted: Fitted, step: Definition) -> Iterator[str]:
    if isinstance(step, Softmax):
        scores = ", ".join(step.inputs)
        stacked = f"np.column_stack([np.broadcast_to(s, count) for s in [{scores}]])"
        yield f"    [{', '.join(step.names)}] = softmax({stacked}).T"
        return
    yield f"    {step.name} = {_code(step.tree, fitted.by_name)}"
    may_overflow = _may_overflow(fitted.model, step.tree)
    if may_overflow and (saturating := _saturating_code(step.tree, fitted.by_name)):
        yield f"    {step.name} = np.where(np.isnan({step.name}), {saturating}, {step.name})"


def _result_functions(model: Model, names: str, chances: bool) -> Iterator[str]:
    """`predict` gives the prediction, or one column for each. `predict_<name>` gives any other."""
    main = [output.name for output in model.results if output.name.startswith(PREDICTION)]
    main = main or [output.name for output in model.results[:1]]
    if len(main) > 1:
        yield f"def predict(table):\n    return {_stacked(main)}"
    if ends := [output.name for output in model.extras if output.name.startswith(("low", "high"))]:
        reshape = f".reshape(-1, {len(main)}, 2)" if len(main) > 1 else ""
        yield f"def predict_interval(table):\n    return {_stacked(ends)}{reshape}"
    # Each function starts by computing the features, and the earlier results that any later reads.
    start = f"(table):\n    [{names}] = values(table)\n"
    read = {node for output in model.results for tree in output.trees for node in tree}
    for output in model.results:
        if isinstance(output, Choice):
            yield from _choice_functions(model, output, start, chances)
            continue
        code = _result_code(model, output.tree)
        function = "predict" if [output.name] == main else f"predict_{output.name}"
        yield f"{_QUIET}def {function}{start}    return np.broadcast_to({code}, len(z1))"
        if Variable(output.name) in read:
            start += f"    {output.name} = {code}\n"


def _stacked(outputs: list[str]) -> str:
    calls = ", ".join(f"predict_{name}(table)" for name in outputs)
    return f"np.column_stack([{calls}])"


def _choice_functions(model: Model, choice: Choice, start: str, chances: bool) -> Iterator[str]:
    """`scores`, `predict` and `predict_proba`, with the classes in the estimator's order."""
    if model.glm and model.glm.classes:
        labels, trees = zip(*(choice.scores[index] for index in model.glm.sorting), strict=True)
        choice = Choice(choice.name, labels, trees)
    scores = "".join(f"        {_result_code(model, tree)},\n" for tree in choice.trees)
    first = "z1" if model.features else model.named[0].names[0]
    yield f"CLASSES = np.array({list(choice.labels)!r})"
    yield (
        f"{_QUIET}def scores{start}    each = [\n{scores}    ]\n"
        f"    return np.column_stack([np.broadcast_to(score, len({first})) for score in each])"
    )
    yield _PREDICT_CLASS
    probabilities = "scores(table)" if model.has_rules else "softmax(scores(table))"
    yield f"def predict_proba(table):\n    return {probabilities}"
    if chances:
        yield (
            f"def chances(table):\n    names = {choice.probability_names!r}\n"
            "    return dict(zip(names, predict_proba(table).T))"
        )


def _result_code(model: Model, tree: Tree) -> str:
    if _may_overflow(model, model.in_terms_of_columns(tree)) and (
        saturating := _saturating_code(tree, {})
    ):
        return f"finite_or({_code(tree, {})}, {saturating})"
    return _code(tree, {})


def _may_overflow(model: Model, tree: Tree) -> bool:
    """Whether a tree of the columns needs saturating arithmetic, as far as can be proved."""

    def span_of_column(name: str) -> Span:
        return Span(model.floors.get(name, -_LARGEST_INPUT), _LARGEST_INPUT)

    if not model.is_bounded:
        return False
    span = monotonicity_of(tree, span_of_column).span
    return span.may_be_nan or not span.is_finite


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
            function = f", lambda x, i, prev: {_code(inner, schema)}" if inner else ""
            skip = ", 1" if PREVIOUS in inner else ""
            members = ", ".join(_code(part, schema) for part in node.parts)
            return f"row_{name}(over([{members}]{function}{skip}))"
    return getattr(node, "name", "")


def _saturating_code(tree: Tree, schema: Schema) -> str:
    """The tree with each result clipped, as in the evaluator. Empty if too deeply nested."""

    def leaf(node: Leaf) -> str:
        return f"held({node.name})" if isinstance(node, Variable) else _leaf(node, schema)

    def combine(operator: Operator, arguments: list[Printed]) -> Printed:
        return f"held({spell_operator('numpy', operator, arguments)[0]})", Binding.ATOM

    code, _ = spell(tree, leaf, combine)
    return code if nesting(code) < _MAX_NESTING else ""


def _code(tree: Tree, schema: Schema) -> str:
    code = spell(tree, partial(_leaf, schema=schema), partial(spell_operator, "numpy"))[0]
    if nesting(code) > _MAX_NESTING:
        raise SymbedError("A formula is nested too deeply for Python, whose limit is 200 brackets.")
    return code
