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

# A matrix that stays sparse is limited by its stored cells. These take under 200 MB.
_MOST_NONZEROS = 15_000_000
# A target with more distinct codes than this is taken for numbers.
_FEW_CLASSES = 20
_NO_ANSWER = re.compile(
    r"(?i)(do\W?n\W?o?t know|dk|refus(ed|al)|no (answer|response)|not applicable|missing)\b.*"
)


class Roles(NamedTuple):
    """The columns that the options name."""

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
    # The exposure or the entry: an input that describes the outcome.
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
    """A sample of the file's rows, as large as the search can use."""
    roles, event_value = _resolve_names(source, roles)
    targets, categories = list(roles.targets), roles.categories
    names = _input_names(source, roles)
    _take_non_answers_as_missing(source, targets, [n for n in names if n not in categories])
    inputs, piece, n_rows = _sample_rows(source, roles, names, seed % 2**32, takes_sparse)
    if n_rows > len(inputs):
        notes.info("Using %s rows, drawn evenly from all %s.", f"{len(inputs):,}", f"{n_rows:,}")
    _use_value_labels(source, inputs, categories)
    for name in set(categories) & set(names):
        inputs[name] = inputs[name].astype("category")

    label = _in_words(source, _tags(piece, roles.label, categories))
    group = _tags(piece, roles.group, categories)
    given = _in_words(source, _tags(piece, roles.given, categories))
    outcomes = [_target(piece, name, categories, source.reading.missing or ()) for name in targets]
    layout = _numbers(piece, roles.layout) if roles.layout else None
    weights = _numbers(piece, [roles.weights])[roles.weights] if roles.weights else None
    time = _tags(piece, roles.time, ())
    source.style.amounts.note(source.names)
    formats = {name: source.style.format_of(name) for name in inputs}
    texts = [inputs[name] for name, dtype in inputs.dtypes.items() if dtype.kind not in "fiub"]
    for column in (*texts, *outcomes, label, group, given):
        if column is not None and _holds_levels(column):
            _check_levels(column, piece, column.name in categories)
    if roles.date_order:
        for column in texts:
            inputs[column.name], date_format = _as_dates(column, roles.date_order)
            formats[column.name] = formats[column.name].merge(date_format)
        time = None if time is None else _as_dates(time, roles.date_order)[0]

    target = pd.concat(outcomes, axis=1) if len(outcomes) > 1 else next(iter(outcomes), None)
    if roles.event:
        coding = coding_with_event(outcomes[1], event_value) if event_value else None
        target = times_and_events(target, targets, coding)
    # The cells as text are several times the table's size, and Arrow would keep their memory.
    del piece
    pa.default_memory_pool().release_unused()
    return Data(
        source=source,
        inputs=inputs,
        target=target,
        target_names=targets,
        label=label,
        group=group,
        n_rows=n_rows,
        given=given,
        layout=layout,
        has_event=bool(roles.event),
        weights=weights,
        time=time,
        formats=formats,
    )


def _resolve_names(source: Source, roles: Roles) -> tuple[Roles, str | None]:
    """The roles as the file spells them, with the event as the last target; and its value."""
    names: dict[str, Any] = {
        role: source.column(name)
        for role in ("label", "group", "given", "weights", "time", "exposure")
        if (name := getattr(roles, role))
    }
    targets = list(dict.fromkeys(map(source.column, filter(None, roles.targets))))
    event, event_value = _event(source, roles.event) if roles.event else (None, None)
    if event:
        if len(targets) != 1 or event in targets:
            raise SymbedError("--event needs one other column as the --target: the time.")
        targets.append(event)
    for role in ("ignored", "categories", "layout"):
        names[role] = list(map(source.column, getattr(roles, role)))
    return roles._replace(targets=targets, event=event, **names), event_value


def _non_inputs(source: Source, roles: Roles) -> set[str | None]:
    names = {roles.label, roles.group, roles.given, roles.weights, *roles.targets, *roles.layout}
    names.update(roles.ignored, source.opaque, source.unmatched)
    # Only a predictor has a use for the time.
    return names if roles.targets else names | {roles.time}


def _input_names(source: Source, roles: Roles) -> list[str]:
    """The columns that have no other role, and that a formula could read."""
    described = [*roles.targets, roles.label, roles.group, roles.given]
    source.require_values([*described, *roles.categories, *roles.layout, roles.weights, roles.time])
    if opaque := [name for name in source.opaque if name not in roles.ignored]:
        notes.info("Left out as lists, records or bytes: %s.", listing(opaque))
    if unmatched := [name for name in source.unmatched if name not in roles.ignored]:
        notes.warning(
            "Left out, as a name that several genes share could not be matched in another file: "
            "%s. Keep their identifiers in var['gene_ids'].",
            listing(unmatched),
        )
    excluded = _non_inputs(source, roles)
    columns = source.names if source.genes is None else source.genes
    if not (names := [name for name in columns if name not in excluded]):
        raise SymbedError("No column is left to search.")
    if len(source.names) == 1 and re.search(r"[,;|\t]", names[0]):
        raise SymbedError(f"The table was read as one column, {names[0][:60]!r}. Check --sep.")
    return names


def _sample_rows(
    source: Source, roles: Roles, names: list[str], seed: int, takes_sparse: bool
) -> tuple[pd.DataFrame, Piece, int]:
    """The inputs and the other cells of a stratified sample, and the file's number of rows."""
    strata = next(filter(None, [*roles.targets[::-1], roles.given, roles.label]), None)
    if source.genes is None:
        width = len(source.names)
        most = max(most_rows(width), most_rows_searched(width) if roles.targets else 0)
        piece, n_rows = source.sample(most, seed, strata)
        return piece.frame(names, texts=[*roles.categories, source.row_names or ""]), piece, n_rows

    # However the file stores its expression matrix, the frame is sparse only if it is large.
    may_be_sparse = takes_sparse and set(roles.categories).isdisjoint(names)
    most = most_rows(len(names))
    if may_be_sparse:
        most = max(most, most_rows(source.nonzeros_per_row(), _MOST_NONZEROS))
    tags = roles.label, roles.group, roles.given, roles.weights, roles.time, roles.exposure
    others = list(dict.fromkeys([*roles.targets, *filter(None, tags), *roles.layout]))
    matrix, piece, n_rows = source.sample_of_matrix(most, seed, names, others, strata)
    index = pd.Index(piece.rows, name=ROW_INDEX)
    # Of the annotations, only the exposure and a predictor's time are inputs too.
    wanted = filter(None, [roles.exposure, roles.time])
    excluded = {*_non_inputs(source, roles), *names}
    annotations = piece.frame([name for name in wanted if name not in excluded])
    if may_be_sparse and len(index) * len(names) > MOST_CELLS:
        genes = frame_of(matrix, names, index)
        # A sparse frame stays wholly sparse, and so takes only numbers.
        annotations = annotations.select_dtypes("number").astype(pd.SparseDtype(float, 0))
    else:
        genes = pd.DataFrame(matrix.toarray(), index, names, copy=False)
    return pd.concat([genes, annotations], axis=1) if annotations.shape[1] else genes, piece, n_rows


def _event(source: Source, option: str) -> tuple[str, str | None]:
    """The column, and the value that is the event if the option is COL=VALUE."""
    name, _, value = option.rpartition("=")
    if name and not source.find(option):
        return source.column(name), value
    return source.column(option), None


def _holds_levels(column: Any) -> bool:
    """Whether it is neither numbers, booleans nor dates."""
    return column.dtype.kind not in "fiubmM"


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
    """The tags as a survey's value labels, if every code has one."""
    if tags is None or tags.name not in source.labels:
        return tags
    return (
        source.with_value_labels(tags)
        if tags.dropna().isin(source.labels[tags.name]).all()
        else tags
    )


def _numbers(piece: Piece, axes: Sequence[str]) -> pd.DataFrame:
    if len(set(axes)) < len(axes):
        raise SymbedError(f"--layout names a column twice: {listing(axes)}.")
    table = Table(frame := piece.frame(axes))
    return pd.DataFrame({name: table.numbers(name) for name in axes}, frame.index)


def _target(piece: Piece, name: str, categories: Sequence[str], missing: Sequence[str]) -> Any:
    column = piece.frame([name], categories)[name]
    may_be_class = _holds_levels(column) and not missing and _has_class_na(column)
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


def _tags(piece: Piece, name: str | None, categories: Sequence[str]) -> Any:
    """A label or a group. Where its numbers could be read in two ways, it stays text."""
    if not name:
        return None
    try:
        return piece.frame([name], categories)[name]
    except SymbedError:
        return piece.frame([name], [name])[name]


def _take_non_answers_as_missing(
    source: Source, targets: Sequence[str], inputs: Sequence[str]
) -> None:
    """A survey's codes for the likes of "Don't know" are missing, except as a category's level."""
    names = [*targets, *(name for name in inputs if name not in source.nominal)]
    non_answers = {
        f"{name}={code if isinstance(code, str) else format(code, 'g')}": label
        for name in names
        for code, label in source.labels.get(name, {}).items()
        if _NO_ANSWER.fullmatch(label)
    }
    if non_answers:
        source.take_as_missing(list(non_answers))
        codes = listing(f"{option}: {label}" for option, label in non_answers.items())
        notes.info("These codes count as missing, by their labels: %s.", codes)


def _use_value_labels(source: Source, inputs: pd.DataFrame, categories: Sequence[str]) -> None:
    """A survey's nominal columns become categories of their value labels. Others stay numbers."""
    categorical, left_as_numbers = [], []
    for name in (name for name in source.labels if name in inputs):
        labels, codes = source.labels[name], inputs[name].dropna().unique()
        if name in categories or (name in source.nominal and len(codes) <= MAX_LEVELS):
            inputs[name] = source.with_value_labels(inputs[name])
            categorical.append(name)
        elif inputs[name].dtype.kind in "fiu" and len(codes) > 2 and set(codes) <= labels.keys():
            left_as_numbers.append(name)
    if categorical:
        notes.info("Read as categories, by their value labels: %s.", listing(categorical))
    if left_as_numbers:
        notes.info(
            "These have value labels, and are read as numbers: %s. If one's codes have no order, "
            "pass --category.",
            listing(left_as_numbers),
        )


def _check_levels(column: Any, piece: Piece, is_category: bool) -> None:
    """Refuse too many levels, and say if one may have been taken for a missing cell."""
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
