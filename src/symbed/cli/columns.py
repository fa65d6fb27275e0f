"""Loads a file for `fit`, and sorts its columns by the roles that the options give them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from symbed.errors import SymbedError, listing, notes
from symbed.files.piece import Piece
from symbed.files.source import MOST_CELLS, Source, most_rows
from symbed.formula.date_spellings import NoDatesError, read_dates
from symbed.formula.sparse import frame_of
from symbed.formula.table import ROW_INDEX, Table
from symbed.model.columns import PLAIN, CellFormat
from symbed.tables.all_rows import most_rows_searched
from symbed.tables.events import coding_with_event, times_and_events
from symbed.tables.kinds import MAX_INDICATORS, MAX_LEVELS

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
    # Or the entry: an input that describes the outcome.
    exposure: str | None = None
    date_order: str | None = None


class Data(NamedTuple):
    source: Source
    inputs: pd.DataFrame
    # Each is a pandas series, or None. Several targets, or a time and its event, are a data frame.
    target: Any
    target_names: list[str]
    label: Any
    group: Any
    n_rows: int
    # A series and a data frame of numbers, or None.
    given: Any
    layout: Any
    has_event: bool
    weights: Any
    time: Any
    # How the file wrote each input, which the frame no longer shows.
    formats: dict[str, CellFormat]


def load(source: Source, roles: Roles, seed: int, takes_sparse: bool = True) -> Data:
    label, group, given, weights, time, exposure = (
        name and source.column(name)
        for name in (
            roles.label,
            roles.group,
            roles.given,
            roles.weights,
            roles.time,
            roles.exposure,
        )
    )
    targets = list(dict.fromkeys(map(source.column, filter(None, roles.targets))))
    event, event_value = _event(source, roles.event) if roles.event else (None, None)
    if event:
        if len(targets) != 1 or event in targets:
            raise SymbedError("--event needs one other column as the --target: the time.")
        targets.append(event)
    ignored, categories, axes = (
        list(map(source.column, names)) for names in (roles.ignored, roles.categories, roles.layout)
    )
    source.require_values([*targets, label, group, given, *categories, *axes, weights, time])
    if opaque := [name for name in source.opaque if name not in ignored]:
        notes.info("Left out as lists, records or bytes: %s.", listing(opaque))
    if unmatched := [name for name in source.unmatched if name not in ignored]:
        notes.warning(
            "Left out, as a name that several genes share could not be matched in another file: "
            "%s. Keep their identifiers in var['gene_ids'].",
            listing(unmatched),
        )
    aside = {*targets, weights, label, group, given, *axes, *ignored, *opaque, *unmatched}
    # Only a predictor has a use for the time.
    aside |= set() if targets else {time}
    columns = source.names if source.genes is None else source.genes
    if not (names := [name for name in columns if name not in aside]):
        raise SymbedError("No column is left to search.")
    if len(source.names) == 1 and re.search(r"[,;|\t]", names[0]):
        raise SymbedError(f"The table was read as one column, {names[0][:60]!r}. Check --sep.")
    _take_non_answers_as_missing(source, targets, [n for n in names if n not in categories])

    classes = next(filter(None, [*targets[::-1], given, label]), None)
    if source.genes is None:
        most = max(most_rows(len(columns)), most_rows_searched(len(columns)) if targets else 0)
        piece, n_rows = source.sample(most, seed % 2**32, classes)
        inputs = piece.frame(names, texts=[*categories, source.row_names or ""])
    else:
        of_cells = [name for name in (exposure, time) if name and name not in {*aside, *names}]
        others = [*targets, *filter(None, [label, group, given, weights, time, exposure]), *axes]
        may_be_sparse = takes_sparse and set(categories).isdisjoint(names)
        inputs, piece, n_rows = _expression(source, names, others, classes, seed, may_be_sparse)
        inputs = _beside_genes(inputs, piece.frame(of_cells))
    if n_rows > (kept := len(inputs)):
        notes.info("Using %s rows, drawn evenly from all %s.", f"{kept:,}", f"{n_rows:,}")
    _use_labels(source, inputs, categories)
    for name in set(categories) & set(names):
        inputs[name] = inputs[name].astype("category")
    label_cells, group_cells, given_cells = (
        _tags(piece, name, categories) if name else None for name in (label, group, given)
    )
    label_cells, given_cells = (_in_words(source, cells) for cells in (label_cells, given_cells))
    outcomes = [_target(piece, name, categories, source.reading.missing or ()) for name in targets]
    layout = _layout(piece, axes) if axes else None
    sizes = _layout(piece, [weights])[weights] if weights else None
    times = _tags(piece, time, ()) if time else None
    source.style.amounts.note(source.names)
    formats = {name: source.style.format_of(name) for name in inputs}
    texts = [inputs[name] for name, dtype in inputs.dtypes.items() if dtype.kind not in "fiub"]
    for column in (*texts, *outcomes, label_cells, group_cells, given_cells):
        if column is not None and column.dtype.kind not in "fiubmM":
            _check_levels(column, piece, column.name in categories)
    if roles.date_order:
        for column in texts:
            inputs[column.name], form = _as_dates(column, roles.date_order)
            formats[column.name] = formats[column.name].updated(form)
        times = None if times is None else _as_dates(times, roles.date_order)[0]
    target = pd.concat(outcomes, axis=1) if outcomes[1:] else next(iter(outcomes), None)
    coding = coding_with_event(outcomes[1], event_value) if event_value else None
    # The cells as text are several times the table's size, and Arrow would keep their memory.
    del piece
    pa.default_memory_pool().release_unused()
    return Data(
        source=source,
        inputs=inputs,
        target=times_and_events(target, targets, coding) if event else target,
        target_names=targets,
        label=label_cells,
        group=group_cells,
        n_rows=n_rows,
        given=given_cells,
        layout=layout,
        has_event=bool(event),
        weights=sizes,
        time=times,
        formats=formats,
    )


def _event(source: Source, option: str) -> tuple[str, str | None]:
    """The column, and the value that is the event if the option is COL=VALUE."""
    name, _, value = option.rpartition("=")
    return (
        (source.column(name), value)
        if name and not source.find(option)
        else (source.column(option), None)
    )


def _as_dates(column: Any, order: str) -> tuple[Any, CellFormat]:
    """A column that holds no dates stays as it is."""
    if pd.api.types.infer_dtype(column) != "string" or not column.notna().any():
        return column, PLAIN
    try:
        dates, spelling = read_dates(column, column.name, order=order)
    except NoDatesError:
        return column, PLAIN
    form = CellFormat(date_fields=spelling.fields, first_year=spelling.first_year)
    return pd.Series(dates, column.index, name=column.name), form


def _in_words(source: Source, tags: Any) -> Any:
    """By a survey's value labels, if every code has one."""
    if tags is None or tags.name not in source.labels:
        return tags
    return source.labelled(tags) if tags.dropna().isin(source.labels[tags.name]).all() else tags


def _expression(
    source: Source,
    genes: list[str],
    others: list[str],
    classes: str | None,
    seed: int,
    may_be_sparse: bool,
) -> tuple[pd.DataFrame, Piece, int]:
    """The same frame however the file stores its matrix: a sparse one only if it is large."""
    most = most_rows(len(genes))
    if may_be_sparse:
        most = max(most, most_rows(source.nonzeros_per_row(), _MOST_NONZEROS))
    others = list(dict.fromkeys(others))
    matrix, piece, n_rows = source.sample_of_matrix(most, seed % 2**32, genes, others, classes)
    index = pd.Index(piece.rows, name=ROW_INDEX)
    if may_be_sparse and len(index) * len(genes) > MOST_CELLS:
        return frame_of(matrix, genes, index), piece, n_rows
    return pd.DataFrame(matrix.toarray(), index, genes, copy=False), piece, n_rows


def _beside_genes(genes: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """A sparse frame stays wholly sparse, and so takes only numbers."""
    if isinstance(genes.dtypes.iloc[0], pd.SparseDtype):
        others = others.select_dtypes("number").astype(pd.SparseDtype(float, 0))
    return pd.concat([genes, others], axis=1) if others.shape[1] else genes


def _layout(piece: Piece, axes: Sequence[str]) -> pd.DataFrame:
    if len(set(axes)) < len(axes):
        raise SymbedError(f"--layout names a column twice: {listing(axes)}.")
    table = Table(frame := piece.frame(axes))
    return pd.DataFrame({name: table.numbers(name) for name in axes}, frame.index)


def _target(piece: Piece, name: str, categories: Sequence[str], missing: Sequence[str]) -> Any:
    column = piece.frame([name], categories)[name]
    may_be_class = column.dtype.kind not in "fiubmM" and not missing and _has_class_na(column)
    if may_be_class and "NA" in piece.taken_for_missing(name):
        notes.info(
            "In %r, 'NA' is a class, as the others are codes too. If not, pass --missing.", name
        )
        column = piece.frame([name], [name], ["NA"])[name]
    # A few long codes are classes, as a few short ones are.
    is_few = column.dtype.kind == "O" and column.nunique() <= _FEW_CLASSES
    is_long = is_few and column.dropna().astype(str).str.fullmatch("[0-9]{16,}").any()
    return column.astype("category") if is_long else column


def _has_class_na(column: Any) -> bool:
    """Beside `EU` and `APAC`, `NA` is North America. Beside `YES` and `NO` it is missing."""
    classes = pd.Series(column.dropna().unique(), dtype="string")
    are_codes = classes.str.fullmatch("[A-Z]{2,5}").all() and classes.str.len().min() <= 4
    return bool(
        len(classes) and are_codes and not classes.isin(["YES", "NO", "TRUE", "FALSE"]).any()
    )


def _tags(piece: Piece, name: str, categories: Sequence[str]) -> Any:
    """A label or a group, which needs no one reading as numbers."""
    try:
        return piece.frame([name], categories)[name]
    except SymbedError:
        return piece.frame([name], [name])[name]


def _take_non_answers_as_missing(
    source: Source, targets: Sequence[str], inputs: Sequence[str]
) -> None:
    """A survey's codes for the likes of "Don't know", but in a category, where they are a level."""
    names = [*targets, *(name for name in inputs if name not in source.nominal)]
    found = {
        f"{name}={code if isinstance(code, str) else format(code, 'g')}": label
        for name in names
        for code, label in source.labels.get(name, {}).items()
        if _NO_ANSWER.fullmatch(label)
    }
    if found:
        source.take_as_missing(list(found))
        codes = listing(f"{option}: {label}" for option, label in found.items())
        notes.info("These codes count as missing, by their labels: %s.", codes)


def _use_labels(source: Source, inputs: pd.DataFrame, categories: Sequence[str]) -> None:
    """A survey's nominal columns become categories of their value labels. Others stay numbers."""
    named, kept = [], []
    for name in (name for name in source.labels if name in inputs):
        labels, codes = source.labels[name], inputs[name].dropna().unique()
        if name in categories or (name in source.nominal and len(codes) <= MAX_LEVELS):
            inputs[name] = source.labelled(inputs[name])
            named.append(name)
        elif inputs[name].dtype.kind in "fiu" and len(codes) > 2 and set(codes) <= labels.keys():
            kept.append(name)
    if named:
        notes.info("Read as categories, by their value labels: %s.", listing(named))
    if kept:
        notes.info(
            "These have value labels, and are read as numbers: %s. If one's codes have no order, "
            "pass --category.",
            listing(kept),
        )


def _check_levels(column: Any, piece: Piece, is_category: bool) -> None:
    count = column.nunique()
    if is_category and count > MAX_LEVELS:
        raise SymbedError(
            f"--category {column.name!r} has {count:,} levels, and the limit is {MAX_LEVELS:,}."
        )
    cells = piece.taken_for_missing(column.name) if count <= MAX_INDICATORS else []
    if cells := [cell for cell in cells if not (column == cell).any()]:
        notes.info(
            "In %r, %s counts as missing. If it is a level, pass --missing ''.",
            column.name,
            listing(cells),
        )
