"""The model file: JSON in which each formula is stored as the text that is printed.

A change to the schema below needs a new `VERSION`, a migration from the old one, and a saved file
of each in `tests/saved_models`. Format 2 only added to format 1, so one schema reads both.
"""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from symbed.errors import SymbedError
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.tree import columns_of
from symbed.model.atomic import replacing
from symbed.model.decoder import Decoder
from symbed.model.model import Fitted, Head, History, Label, Model, Scale, Scatter, TrainingColumn

VERSION = 2
MAX_BYTES = 100_000_000
_NOT_EMPTY = msgspec.Meta(min_length=1)


_Matrix = list[list[float]]


class _Outputs(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The last step of every decoder in the file."""

    offset: list[float]
    scale: list[float]
    basis: _Matrix | None = None


class _Model(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    features: Annotated[list[str], _NOT_EMPTY]
    n_connections: int
    prediction: list[str] = []
    classes: list[Label] = []
    score: float | None = None
    decoder: list[_Matrix] = []
    floors: dict[str, float] = {}
    moments: list[tuple[float, float]] = []
    scatter: Scatter | None = None
    scales: list[Scale] = []


class _Header(msgspec.Struct):
    format: Literal["symbed model"]
    version: Annotated[int, msgspec.Meta(ge=1)]


class _File(_Header, forbid_unknown_fields=True):
    estimator: str
    parameters: dict[str, Any]
    model: _Model
    columns: Annotated[list[TrainingColumn], _NOT_EMPTY]
    named: bool
    history: History
    # None stands for `model`.
    front: list[_Model | None]
    outputs: _Outputs | None


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    content = encode(fitted)
    with replacing(path) as draft:
        draft.write_bytes(content)


def encode(fitted: Fitted) -> bytes:
    file = _File(
        format="symbed model",
        version=VERSION,
        estimator=fitted.estimator,
        parameters=fitted.parameters,
        model=_pack(fitted.model),
        columns=list(fitted.columns),
        named=fitted.named,
        history=fitted.history,
        front=[None if model is fitted.model else _pack(model) for model in fitted.front],
        outputs=_pack_outputs(fitted.model.decoder) if fitted.model.decoder else None,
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
        version = msgspec.json.decode(content, type=_Header).version
        if version <= VERSION:
            return _restore(msgspec.json.decode(content, type=_File))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise SymbedError(f"{path} is damaged, or is not a symbed model file: {error}") from None
    raise SymbedError(
        f"{path} was saved by a newer symbed (format {version}; this one reads up to {VERSION}). "
        "Upgrade symbed to open it."
    )


def _pack(model: Model) -> _Model:
    packed = _Model(list(map(to_text, model.features)), model.n_connections, score=model.score)
    packed.floors, packed.moments = dict(model.floors), list(model.moments)
    packed.scatter, packed.scales = model.scatter, list(model.scales)
    if model.head:
        packed.prediction = list(map(to_text, model.head.trees))
        packed.classes = list(model.head.classes)
    if model.decoder:
        packed.decoder = [layer.tolist() for layer in model.decoder.layers]
    return packed


def _pack_outputs(decoder: Decoder) -> _Outputs:
    basis = None if decoder.basis is None else decoder.basis.tolist()
    return _Outputs(decoder.offset.tolist(), decoder.scale.tolist(), basis)


def _restore(file: _File) -> Fitted:
    names = [column.name for column in file.columns]
    if len(set(names)) < len(names):
        raise ValueError("a column is listed twice")
    model = _unpack(file.model, file, names)
    front = tuple(_unpack(packed, file, names) if packed else model for packed in file.front)
    columns = tuple(file.columns)
    return Fitted(
        file.estimator,
        file.parameters,
        columns,
        file.named,
        model,
        file.history,
        front,
        file.version,
    )


def _unpack(packed: _Model, file: _File, names: list[str]) -> Model:
    features = tuple(parse_tree(text, names) for text in packed.features)
    if not packed.floors.keys() <= {c.name for c in file.columns if c.kind == "number"}:
        raise ValueError("only a numeric column has a floor")
    shapes = [(len(scale.members), len(scale.correlations)) for scale in packed.scales]
    if shapes and shapes != [(len(columns_of(tree)), len(features)) for tree in features]:
        raise ValueError("the scales' figures do not match their formulas")
    decoder = head = None
    if packed.decoder:
        n_outputs = sum(column.kind == "number" or len(column.levels) for column in file.columns)
        decoder = _unpack_decoder(packed.decoder, file.outputs, len(features), n_outputs)
    if packed.prediction:
        if len(packed.prediction) != (len(packed.classes) or 1):
            raise ValueError("the classes and their scores do not match")
        variables = [f"z{number + 1}" for number in range(len(features))]
        trees = tuple(parse_tree(text, [], variables) for text in packed.prediction)
        head = Head(trees, tuple(packed.classes))
    moments = tuple(packed.moments)
    return Model(
        features,
        packed.n_connections,
        decoder,
        head,
        packed.score,
        packed.floors,
        moments,
        packed.scatter,
        tuple(packed.scales),
    )


def _unpack_decoder(
    layers: list[_Matrix], outputs: _Outputs | None, n_features: int, n_outputs: int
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
