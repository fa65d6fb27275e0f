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
from symbed.formula.tree import Column, Variable, columns_of, date_columns_of, with_members
from symbed.model.atomic import replacing
from symbed.model.columns import TrainingColumn
from symbed.model.decoder import Decoder
from symbed.model.intervals import SCORES, size_of
from symbed.model.migration import EarlierModel, upgraded, with_format
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Choice, Output
from symbed.model.packed_head import packed_head, unpacked_head
from symbed.model.rare_levels import without_rare_levels
from symbed.model.schema import (
    VERSION,
    DecoderEnd,
    File,
    Header,
    Matrix,
    PackedModel,
    Step,
)
from symbed.model.steps import parts_of, readable_by
from symbed.model.trust import Usual

MAX_BYTES = 100_000_000


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    content = encode(fitted)
    with replacing(path) as draft:
        draft.write_bytes(content)


def encode(fitted: Fitted) -> bytes:
    fitted = without_rare_levels(fitted)
    first = (*fitted.front, fitted.model)[0].decoder
    outputs = _pack_outputs(first) if first else None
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
    # One line for each part: the head stays readable, and weights do not take a line each.
    parts = msgspec.structs.asdict(file).items()
    lines = [b'"%s": %s' % (key.encode(), msgspec.json.encode(part)) for key, part in parts]
    content = b"{\n" + b",\n".join(lines) + b"\n}\n"
    if len(content) > MAX_BYTES:
        raise SymbedError(f"The model is over the {MAX_BYTES // 10**6} MB limit of a model file.")
    return content


def read(path: str | os.PathLike[str]) -> Fitted:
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


def _pack(model: Model, shared_outputs: DecoderEnd | None) -> PackedModel:
    head, outputs = model.head, _pack_outputs(model.decoder) if model.decoder else None
    return PackedModel(
        kind=model.kind,
        steps=list(map(_pack_step, model.steps)),
        head=packed_head(head) if head else None,
        points=model.points,
        profiles=list(model.profiles),
        faithfulness=model.faithfulness,
        n_connections=model.n_connections,
        score=model.score,
        floors=dict(model.floors),
        moments=list(model.moments),
        scatter=model.scatter,
        curve=model.curve,
        variance_shares=list(model.variance_shares),
        skipping=list(model.skipping),
        spreads=list(model.spreads),
        coefficients=list(model.coefficients),
        promises=list(model.promises),
        scales=list(model.scales),
        decoder=[layer.tolist() for layer in model.decoder.layers] if model.decoder else [],
        outputs=None if outputs == shared_outputs else outputs,
    )


def _pack_step(step: Definition | Choice) -> Step:
    formulas = list(map(to_text, step.trees))
    if isinstance(step, Choice):
        return Step([step.name], formulas, argmax=list(step.labels))
    return Step(list(step.names), formulas, softmax=isinstance(step, Softmax))


def _pack_outputs(decoder: Decoder) -> DecoderEnd:
    basis = None if decoder.basis is None else decoder.basis.tolist()
    return DecoderEnd(decoder.offset.tolist(), decoder.scale.tolist(), basis)


def _restore(file: File[Any]) -> Fitted:
    names = [column.name for column in file.columns]
    if len(set(names)) < len(names):
        raise ValueError("a column is listed twice")
    model = _unpack(file.model, file, names)
    front = tuple(_unpack(packed, file, names) if packed else model for packed in file.front)
    columns = tuple(file.columns if file.version >= 4 else map(with_format, file.columns))
    for column in columns:
        _check_column(column)
    return Fitted(
        file.estimator,
        file.parameters,
        columns,
        file.named,
        model,
        file.history,
        front,
        file.version,
        file.usual and _checked(file.usual, columns),
        tuple(file.targets),
        file.is_weighted,
        file.event_coding,
        file.reading,
    )


def _check_column(column: TrainingColumn) -> None:
    is_sound = set(column.levels).issuperset(level for _, level in column.format.spellings)
    if column.kind == "date":
        is_sound &= all(
            FIRST_DAY <= day <= LAST_DAY for day in (column.low, column.high, column.fill)
        )
    if not is_sound:
        raise ValueError(f"the format of {column.name!r} makes no sense")


def _checked(usual: Usual, columns: tuple[TrainingColumn, ...]) -> Usual:
    kinds = {
        (c.name, level) for c in columns for level in c.levels or [None] * (c.kind == "number")
    }
    n_counts = {c.name: max(1, len(c.levels)) + 2 for c in columns}
    sizes = (usual.spreads, usual.noises, usual.limits, (usual.most_distance, usual.n_rows))
    each = (usual.columns, usual.levels, usual.shifts, usual.centres, usual.loadings, *sizes[:3])
    if (
        len(set(map(len, each))) > 1
        or len(set(map(len, usual.loadings))) > 1
        or not kinds.issuperset(zip(usual.columns, usual.levels, strict=True))
        or min(chain(*sizes)) <= 0
        or len(usual.moments) not in (0, len(usual.columns))
        or any(len(c) != n_counts.get(name) or sum(c) <= 0 for name, c in usual.counts.items())
    ):
        raise ValueError("the summary of the training rows does not fit together")
    return usual


def _unpack(packed: PackedModel | EarlierModel, file: File[Any], names: list[str]) -> Model:
    if isinstance(packed, EarlierModel):
        packed = upgraded(packed, file.estimator, file.parameters)
    named, features, results = parts_of(list(_unpack_steps(packed.steps, names)))
    if any(columns_of(tree) for result in results for tree in result.trees):
        raise ValueError("only the features, and the values before them, may read a column")
    numeric = {column.name for column in file.columns if column.kind == "number"}
    nodes = with_members(sum((*features, *(t for step in named for t in step.trees)), ()))
    if not numeric.issuperset(columns_of(tuple(n for n in nodes if isinstance(n, Column)))):
        raise ValueError("only a numeric column is read as a number")
    dated = {column.name for column in file.columns if column.kind == "date"}
    if not dated.issuperset(date_columns_of(nodes)):
        raise ValueError("only a column of dates is read as a date")
    if not packed.floors.keys() <= numeric:
        raise ValueError("only a numeric column has a floor")
    shapes = [(len(scale.members), len(scale.correlations)) for scale in packed.scales]
    if shapes and shapes != [(len(columns_of(tree)), len(features)) for tree in features]:
        raise ValueError("the scales' figures do not match their formulas")
    head = unpacked_head(packed.head, results, len(features)) if packed.head else None
    if head and named:
        raise ValueError("a prediction is made of the features alone")
    if packed.points and not (
        head and head.family in ("binomial", "cox") and len(packed.points.each) == len(features)
    ):
        raise ValueError("the card's points do not match its formulas")
    if packed.kind == "clusters" or packed.profiles:
        _check_clusters(packed, named, results, names)
    decoder = None
    if packed.decoder:
        n_outputs = sum(column.n_inputs for column in file.columns)
        outputs = packed.outputs or file.outputs
        decoder = _unpack_decoder(packed.decoder, outputs, len(features), n_outputs)
    model = Model(
        features,
        packed.n_connections,
        decoder,
        head,
        packed.score,
        packed.floors,
        tuple(packed.moments),
        packed.scatter,
        tuple(packed.scales),
        packed.kind,
        packed.points,
        named,
        results[len(head.outputs) if head else 0 :],
        tuple(packed.profiles),
        packed.faithfulness,
        packed.curve,
        tuple(packed.spreads),
        tuple(packed.coefficients),
        tuple(packed.promises),
        tuple(packed.variance_shares),
        tuple(packed.skipping),
    )
    if len(model.variance_shares) not in (0, len(features)):
        raise ValueError("there is not one share of the variance for each feature")
    if model.spreads:
        if any(len(spread.quantiles) != len(SCORES) for spread in model.spreads):
            raise ValueError("the errors' quantiles are not whole")
        for output, spread in zip(head.outputs if head else (), model.spreads, strict=True):
            size_of(spread, output.name, model)
    for coefficient in model.coefficients:
        parse_tree(coefficient.term, names)
    return model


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
        known.update(() if step.argmax else step.names)


def _check_clusters(
    packed: PackedModel,
    named: tuple[Definition, ...],
    results: tuple[Output, ...],
    columns: list[str],
) -> None:
    """The first values are the clusters' scores, each a formula of the columns."""
    scores = [step for step in named[: len(packed.profiles)] if isinstance(step, Value)]
    is_whole = (
        packed.kind == "clusters" and len(scores) == len(packed.profiles) and len(results) == 1
    )
    if not (
        is_whole
        and isinstance(results[0], Choice)
        and results[0].trees == tuple((Variable(score.name),) for score in scores)
        and not any(isinstance(node, Variable) for score in scores for node in score.tree)
    ):
        raise ValueError("the clusters and their scores do not match")
    for marker in (marker for profile in packed.profiles for marker in profile.markers):
        parse_tree(marker.term, columns)


def _unpack_decoder(
    layers: list[Matrix], outputs: DecoderEnd | None, n_features: int, n_outputs: int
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
