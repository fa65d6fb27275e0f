"""The model file: JSON in which each formula is stored as the text that is printed."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from symbed.errors import SymbedError
from symbed.formula.calendar import FIRST_DAY, LAST_DAY
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.tree import (
    Variable,
    columns_of,
    date_columns_of,
    numeric_columns_of,
)
from symbed.model.atomic import atomic_write
from symbed.model.columns import TrainingColumn
from symbed.model.decoder import Decoder
from symbed.model.intervals import SCORES, error_scale_of
from symbed.model.migration import EarlierModel, upgrade_model, with_format
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Choice
from symbed.model.packed_glm import pack_glm, unpack_glm
from symbed.model.rare_levels import without_rare_levels
from symbed.model.schema import (
    VERSION,
    DecoderOutputs,
    File,
    Header,
    Matrix,
    PackedModel,
    Step,
)
from symbed.model.steps import readable_by, split_steps
from symbed.model.trust import TrainingSummary

# A file is read whole, so this bounds the memory that a damaged or foreign one can take.
MAX_BYTES = 100_000_000
# The fields that a model and its packed form share: as they are, and as a tuple and a list.
_VALUE_FIELDS = ("kind", "n_connections", "score", "points", "scatter", "faithfulness", "curve")
_SEQUENCE_FIELDS = (
    *("moments", "scales", "profiles", "spreads", "coefficients", "promises"),
    *("variance_shares", "skipping"),
)


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    content = encode(fitted)
    with atomic_write(path) as draft:
        draft.write_bytes(content)


def encode(fitted: Fitted) -> bytes:
    """The content of a model file."""
    fitted = without_rare_levels(fitted)
    # The decoders of a front usually end alike, so the first one's outputs are stored only once.
    first = fitted.front[0] if fitted.front else fitted.model
    outputs = _pack_outputs(first.decoder) if first.decoder else None
    file = File(
        format="symbed model",
        version=VERSION,
        estimator=fitted.estimator,
        parameters=fitted.parameters,
        model=_pack(fitted.model, outputs),
        columns=list(fitted.columns),
        named=fitted.named,
        history=fitted.history,
        front=[None if model is fitted.model else _pack(model, outputs) for model in fitted.front],
        outputs=outputs,
        targets=list(fitted.targets),
        is_weighted=fitted.is_weighted,
        usual=fitted.usual,
        event_coding=fitted.event_coding,
        reading=fitted.reading,
    )
    # One line for each part: the start stays readable, and weights do not take a line each.
    parts = msgspec.structs.asdict(file).items()
    lines = [b'"%s": %s' % (key.encode(), msgspec.json.encode(part)) for key, part in parts]
    content = b"{\n" + b",\n".join(lines) + b"\n}\n"
    if len(content) > MAX_BYTES:
        raise SymbedError(f"The model is over the {MAX_BYTES // 10**6} MB limit of a model file.")
    return content


def read(path: str | os.PathLike[str]) -> Fitted:
    """Load a model file of any format, and check that its parts fit together."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise SymbedError(f"{path} is over the {MAX_BYTES // 10**6} MB limit of a model file.")
    try:
        # An editor may have added a byte-order mark.
        content = Path(path).read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(content, type=Header).version
        if version <= VERSION:
            schema = File[PackedModel] if version >= 3 else File[EarlierModel]
            return _restore(msgspec.json.decode(content, type=schema))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise SymbedError(f"{path} is damaged, or is not a symbed model file: {error}") from None
    raise SymbedError(
        f"{path} was saved by a newer symbed (format {version}; this one reads up to {VERSION}). "
        "Upgrade symbed to open it."
    )


def _pack(model: Model, shared_outputs: DecoderOutputs | None) -> PackedModel:
    outputs = _pack_outputs(model.decoder) if model.decoder else None
    fields = {name: getattr(model, name) for name in _VALUE_FIELDS}
    fields |= {name: list(getattr(model, name)) for name in _SEQUENCE_FIELDS}
    return PackedModel(
        steps=list(map(_pack_step, model.steps)),
        glm=pack_glm(model.glm) if model.glm else None,
        floors=dict(model.floors),
        decoder=[layer.tolist() for layer in model.decoder.layers] if model.decoder else [],
        outputs=None if outputs == shared_outputs else outputs,
        **fields,
    )


def _pack_step(step: Definition | Choice) -> Step:
    formulas = list(map(to_text, step.trees))
    if isinstance(step, Choice):
        return Step([step.name], formulas, argmax=list(step.labels))
    return Step(list(step.names), formulas, softmax=isinstance(step, Softmax))


def _pack_outputs(decoder: Decoder) -> DecoderOutputs:
    basis = None if decoder.basis is None else decoder.basis.tolist()
    return DecoderOutputs(decoder.offset.tolist(), decoder.scale.tolist(), basis)


def _restore(file: File[Any]) -> Fitted:
    names = [column.name for column in file.columns]
    if len(set(names)) < len(names):
        raise ValueError("a column is listed twice")
    model = _unpack(file.model, file, names)
    front = tuple(_unpack(packed, file, names) if packed else model for packed in file.front)
    columns = tuple(file.columns if file.version >= 4 else map(with_format, file.columns))
    for column in columns:
        _check_column(column)
    if file.usual:
        _check_summary(file.usual, columns)
    return Fitted(
        estimator=file.estimator,
        parameters=file.parameters,
        columns=columns,
        named=file.named,
        model=model,
        history=file.history,
        front=front,
        version=file.version,
        usual=file.usual,
        targets=tuple(file.targets),
        is_weighted=file.is_weighted,
        event_coding=file.event_coding,
        reading=file.reading,
    )


def _check_column(column: TrainingColumn) -> None:
    has_levels = set(column.levels).issuperset(level for _, level in column.format.spellings)
    days = (column.low, column.high, column.fill) if column.kind == "date" else ()
    if not (has_levels and all(FIRST_DAY <= day <= LAST_DAY for day in days)):
        raise ValueError(f"the format of {column.name!r} makes no sense")


def _check_summary(usual: TrainingSummary, columns: tuple[TrainingColumn, ...]) -> None:
    inputs = {(column.name, level) for column in columns for level in column.levels}
    numbers = {(c.name, None) for c in columns if c.kind == "number" and not c.levels}
    # A count for each level, or one for all numbers; and then for other levels and for empty cells.
    n_counts = {column.name: max(1, len(column.levels)) + 2 for column in columns}
    positive = (usual.spreads, usual.noises, usual.limits)
    by_input = (usual.columns, usual.levels, usual.shifts, usual.centres, usual.loadings, *positive)
    if (
        len(set(map(len, by_input))) > 1
        or len(set(map(len, usual.loadings))) > 1
        or not (inputs | numbers).issuperset(zip(usual.columns, usual.levels, strict=True))
        or min(usual.most_distance, usual.n_rows, *chain(*positive)) <= 0
        or len(usual.moments) not in (0, len(usual.columns))
        or any(len(c) != n_counts.get(name) or sum(c) <= 0 for name, c in usual.counts.items())
    ):
        raise ValueError("the summary of the training rows does not fit together")


def _unpack(packed: PackedModel | EarlierModel, file: File[Any], names: list[str]) -> Model:
    if isinstance(packed, EarlierModel):
        packed = upgrade_model(packed, file.estimator, file.parameters)
    named, features, results = split_steps(list(_unpack_steps(packed.steps, names)))
    decoder = None
    if packed.decoder:
        n_outputs = sum(column.n_inputs for column in file.columns)
        outputs = packed.outputs or file.outputs
        decoder = _unpack_decoder(packed.decoder, outputs, len(features), n_outputs)
    if any(columns_of(tree) for result in results for tree in result.trees):
        raise ValueError("only the features, and the values before them, may read a column")
    glm = unpack_glm(packed.glm, results, len(features)) if packed.glm else None
    fields = {name: getattr(packed, name) for name in _VALUE_FIELDS}
    fields |= {name: tuple(getattr(packed, name)) for name in _SEQUENCE_FIELDS}
    model = Model(
        features,
        decoder=decoder,
        glm=glm,
        floors=packed.floors,
        named=named,
        extras=results[len(glm.outputs) :] if glm else results,
        **fields,
    )
    _check_inputs(model, file.columns)
    _check_figures(model, names)
    if model.kind == "clusters" or model.profiles:
        _check_clusters(model, names)
    return model


def _check_inputs(model: Model, columns: list[TrainingColumn]) -> None:
    """Check that each column is read as the kind that it is."""
    nodes = sum(model.formulas, ())
    numeric = {column.name for column in columns if column.kind == "number"}
    dated = {column.name for column in columns if column.kind == "date"}
    if not numeric.issuperset(numeric_columns_of(nodes)):
        raise ValueError("only a numeric column is read as a number")
    if not dated.issuperset(date_columns_of(nodes)):
        raise ValueError("only a column of dates is read as a date")
    if not numeric.issuperset(model.floors):
        raise ValueError("only a numeric column has a floor")
    if model.glm and model.named:
        raise ValueError("a prediction is made of the features alone")


def _check_figures(model: Model, columns: list[str]) -> None:
    """Check that what is stored beside the formulas matches them."""
    glm, n_features = model.glm, len(model.features)
    shapes = [(len(scale.members), len(scale.correlations)) for scale in model.scales]
    if shapes and shapes != [(len(columns_of(tree)), n_features) for tree in model.features]:
        raise ValueError("the scales' figures do not match their formulas")
    can_be_card = glm and glm.family in ("binomial", "cox")
    if model.points and not (can_be_card and len(model.points.each) == n_features):
        raise ValueError("the card's points do not match its formulas")
    if len(model.variance_shares) not in (0, n_features):
        raise ValueError("there is not one share of the variance for each feature")
    if any(len(spread.quantiles) != len(SCORES) for spread in model.spreads):
        raise ValueError("the errors' quantiles are not whole")
    # Parsing these texts raises an error if they are damaged.
    if model.spreads:
        for output, spread in zip(glm.outputs if glm else (), model.spreads, strict=True):
            error_scale_of(spread, output.name, model)
    for coefficient in model.coefficients:
        parse_tree(coefficient.term, columns)


def _unpack_steps(steps: list[Step], columns: list[str]) -> Iterator[Definition | Choice]:
    known: set[str] = set()
    for step in steps:
        variables = readable_by(step.names[0], known)
        trees = tuple(parse_tree(text, columns, variables) for text in step.formulas)
        if step.softmax:
            if any(len(tree) > 1 or not isinstance(tree[0], Variable) for tree in trees):
                raise ValueError("a softmax takes only earlier values")
            yield Softmax(tuple(step.names), tuple(map(to_text, trees)))
        elif len(step.names) > 1 or len(trees) != (len(step.argmax) or 1):
            raise ValueError("the classes and their scores do not match")
        elif step.argmax:
            yield Choice(step.names[0], tuple(step.argmax), trees)
        else:
            yield Value(step.names[0], trees[0])
        if not step.argmax:
            known.update(step.names)


def _check_clusters(model: Model, columns: list[str]) -> None:
    """The first values are the clusters' scores, each a formula of the columns."""
    scores = [step for step in model.named[: len(model.profiles)] if isinstance(step, Value)]
    if not (
        model.kind == "clusters"
        and len(scores) == len(model.profiles)
        and len(model.results) == 1
        and model.choice
        and model.choice.trees == tuple((Variable(score.name),) for score in scores)
        and not any(isinstance(node, Variable) for score in scores for node in score.tree)
    ):
        raise ValueError("the clusters and their scores do not match")
    for profile in model.profiles:
        for marker in profile.markers:
            parse_tree(marker.term, columns)


def _unpack_decoder(
    layers: list[Matrix], outputs: DecoderOutputs | None, n_features: int, n_outputs: int
) -> Decoder:
    if outputs is None:
        raise ValueError("the decoder has no outputs")
    width, fits = n_features, True
    for layer in layers:
        fits &= {len(row) for row in layer} == {width + 1}
        width = len(layer)
    if outputs.basis is not None:
        fits &= {len(row) for row in outputs.basis} == {width}
        width = len(outputs.basis)
    if not (fits and width == len(outputs.offset) == len(outputs.scale) == n_outputs):
        raise ValueError("the decoder's layers do not fit together")
    basis = None if outputs.basis is None else np.array(outputs.basis)
    matrices = tuple(np.array(layer) for layer in layers)
    return Decoder(matrices, np.array(outputs.offset), np.array(outputs.scale), basis)
