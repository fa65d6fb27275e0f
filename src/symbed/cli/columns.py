"""Loads a file for `fit`, and sorts its columns by the roles that the options give them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from symbed.errors import SymbedError, listing, notes
from symbed.files.piece import Piece
from symbed.files.source import Source
from symbed.formula.sparse import frame_of
from symbed.formula.table import ROW_INDEX, Table
from symbed.tables.kinds import MAX_LEVELS

# A larger file is sampled, so that memory does not grow with it.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 200_000, 10_000_000, 1500
# Of a matrix that stays sparse, only these cells count.
_MOST_NONZEROS = 15_000_000
_FEW_CLASSES = 20
_NO_ANSWER = re.compile(
    r"(?i)(do\W?n\W?o?t know|dk|refus(ed|al)|no (answer|response)|not applicable|missing)\b.*"
)


class Roles(NamedTuple):
    targets: Sequence[str] = ()
    label: str | None = None
    group: str | None = None
    ignored: Sequence[str] = ()
    categories: Sequence[str] = ()
    # The user's own clusters, and the axes of their own map.
    given: str | None = None
    layout: Sequence[str] = ()
    # Whether the one target, a time, ended in the event.
    event: str | None = None
    weights: str | None = None
    time: str | None = None


class Data(NamedTuple):
    source: Source
    inputs: pd.DataFrame
    # Each is a pandas series, or None. Several targets, or a time and its event, are a data frame.
    target: Any
    label: Any
    group: Any
    n_rows: int
    # A series and a data frame of numbers, or None.
    given: Any = None
    layout: Any = None
    has_event: bool = False
    weights: Any = None
    time: Any = None

    @property
    def target_names(self) -> list[str]:
        return [] if self.target is None else list(pd.DataFrame(self.target))


def load(source: Source, roles: Roles, seed: int, takes_sparse: bool = True) -> Data:
    label, group, given, weights, time = (
        name and source.column(name)
        for name in (roles.label, roles.group, roles.given, roles.weights, roles.time)
    )
    targets = list(dict.fromkeys(map(source.column, filter(None, roles.targets))))
    if roles.event:
        if len(targets) != 1 or source.column(roles.event) in targets:
            raise SymbedError("--event needs one other column as the --target: the time.")
        targets.append(source.column(roles.event))
    ignored, categories, axes = (
        list(map(source.column, names)) for names in (roles.ignored, roles.categories, roles.layout)
    )
    source.require_values([*targets, label, group, given, *categories, *axes, weights, time])
    if opaque := [name for name in source.opaque if name not in ignored]:
        notes.info("Left out as lists, records or bytes: %s.", listing(opaque))
    aside = {*targets, weights, time, label, group, given, *axes, *ignored, *opaque}
    columns = source.names if source.genes is None else source.genes
    if not (names := [name for name in columns if name not in aside]):
        raise SymbedError("No column is left to search.")
    if len(source.names) == 1 and re.search(r"[,;|\t]", names[0]):
        raise SymbedError(f"The table was read as one column, {names[0][:60]!r}. Check --sep.")
    if source.genes is None:
        piece, n_rows = source.sample(_most_rows(_MOST_CELLS, len(columns)), seed % 2**32)
        inputs = piece.frame(names, texts=[*categories, source.row_names or ""])
    else:
        others = [name for name in (*targets, label, group, given, *axes, weights, time) if name]
        may_be_sparse = takes_sparse and set(categories).isdisjoint(names)
        inputs, piece, n_rows = _expression(source, names, others, seed % 2**32, may_be_sparse)
    if n_rows > (kept := len(inputs)):
        notes.info("Fitting on %s rows, drawn evenly from all %s.", f"{kept:,}", f"{n_rows:,}")
    _use_labels(source, inputs, categories)
    for name in set(categories) & set(names):
        inputs[name] = inputs[name].astype("category")
    series: list[Any] = [
        None,
        *(_tags(piece, name, categories) if name else None for name in (label, group, given)),
    ]
    outcomes = [_target(piece, name, categories) for name in targets]
    if outcomes:
        series[0] = pd.concat(outcomes, axis=1) if outcomes[1:] else outcomes[0]
    for place, tag in ((1, label), (3, given)):
        if tag in source.labels and series[place].dropna().isin(source.labels[tag]).all():
            series[place] = source.labelled(series[place])
    layout = _layout(piece, axes) if axes else None
    sizes = _layout(piece, [weights])[weights] if weights else None
    times = _tags(piece, time, ()) if time else None
    source.style.amounts.note(source.names)
    texts = [inputs[name] for name, dtype in inputs.dtypes.items() if dtype.kind not in "fiub"]
    for column in (*texts, *outcomes, *series[1:]):
        if column is not None and column.dtype.kind not in "fiub":
            _check_levels(column, piece, column.name in categories)
    # The cells as text are several times the table's size, and Arrow would keep their memory.
    del piece
    pa.default_memory_pool().release_unused()
    return Data(
        source,
        inputs,
        series[0],
        series[1],
        series[2],
        n_rows,
        series[3],
        layout,
        bool(roles.event),
        sizes,
        times,
    )


def _most_rows(n_cells: int, per_row: int) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, n_cells // max(1, per_row)))


def _expression(
    source: Source, genes: list[str], others: list[str], seed: int, may_be_sparse: bool
) -> tuple[pd.DataFrame, Piece, int]:
    """The same frame however the file stores its matrix: a sparse one only if it is large."""
    most = _most_rows(_MOST_CELLS, len(genes))
    if may_be_sparse:
        most = max(most, _most_rows(_MOST_NONZEROS, source.nonzeros_per_row()))
    matrix, piece, n_rows = source.sample_of_matrix(most, seed, genes, others)
    index = pd.Index(piece.rows, name=ROW_INDEX)
    if may_be_sparse and len(index) * len(genes) > _MOST_CELLS:
        return frame_of(matrix, genes, index), piece, n_rows
    return pd.DataFrame(matrix.toarray(), index, genes, copy=False), piece, n_rows


def _layout(piece: Piece, axes: Sequence[str]) -> pd.DataFrame:
    if len(set(axes)) < len(axes):
        raise SymbedError(f"--layout names a column twice: {listing(axes)}.")
    table = Table(frame := piece.frame(axes))
    return pd.DataFrame({name: table.numbers(name) for name in axes}, frame.index)


def _target(piece: Piece, name: str, categories: Sequence[str]) -> Any:
    column = piece.frame([name], categories)[name]
    # A few long codes are classes, as a few short ones are.
    is_few = column.dtype.kind == "O" and column.nunique() <= _FEW_CLASSES
    is_long = is_few and column.dropna().astype(str).str.fullmatch("[0-9]{16,}").any()
    return column.astype("category") if is_long else column


def _tags(piece: Piece, name: str, categories: Sequence[str]) -> Any:
    """A label or a group, which needs no one reading as numbers."""
    try:
        return piece.frame([name], categories)[name]
    except SymbedError:
        return piece.frame([name], [name])[name]


def _use_labels(source: Source, inputs: pd.DataFrame, categories: Sequence[str]) -> None:
    """A survey's nominal columns become categories of their value labels. Others stay numbers."""
    named, kept, unanswered = [], [], []
    for name in (name for name in source.labels if name in inputs):
        labels, codes = source.labels[name], inputs[name].dropna().unique()
        if name in categories or (name in source.nominal and len(codes) <= MAX_LEVELS):
            inputs[name] = source.labelled(inputs[name])
            named.append(name)
            continue
        if inputs[name].dtype.kind not in "fiu":
            continue
        kept += [name] * (len(codes) > 2 and all(code in labels for code in codes))
        unanswered += [
            f"{name} {code:g}: {labels[code]}"
            for code in codes
            if _NO_ANSWER.fullmatch(labels.get(code, ""))
        ]
    if named:
        notes.info("Read as categories, by their value labels: %s.", listing(named))
    if kept:
        notes.info(
            "These have value labels, and are read as numbers: %s. If one's codes have no order, "
            "pass --category.",
            listing(kept),
        )
    if unanswered:
        notes.info(
            "These codes count as numbers, as the file does not declare them missing: %s. "
            "Declare them, or pass --missing.",
            listing(unanswered),
        )


def _check_levels(column: Any, piece: Piece, is_category: bool) -> None:
    count = column.nunique()
    if is_category and count > MAX_LEVELS:
        raise SymbedError(
            f"--category {column.name!r} has {count:,} levels, and the limit is {MAX_LEVELS}."
        )
    if count <= MAX_LEVELS and (cells := piece.taken_for_missing(column.name)):
        notes.info(
            "In %r, %s counts as missing. If it is a level, pass --missing ''.",
            column.name,
            listing(cells),
        )
