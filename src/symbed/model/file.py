"""The model file: JSON in which each formula is stored as the text that is printed.

A change to the schema below needs a new `VERSION`, a migration from the old one, and a saved file
of each in `tests/saved_models`.
"""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from symbed.errors import SymbedError
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.model.atomic import replacing
from symbed.model.decoder import Decoder
from symbed.model.model import Fitted, History, Model, TrainingColumn

VERSION = 1
MAX_BYTES = 100_000_000
_NOT_EMPTY = msgspec.Meta(min_length=1)


class _Decoder(msgspec.Struct, forbid_unknown_fields=True):
    layers: Annotated[list[list[list[float]]], _NOT_EMPTY]
    offset: list[float]
    scale: list[float]


class _Model(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    features: Annotated[list[str], _NOT_EMPTY]
    n_connections: int
    decoder: _Decoder | None = None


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
    packed = _Model([to_text(tree) for tree in model.features], model.n_connections)
    if decoder := model.decoder:
        layers = [layer.tolist() for layer in decoder.layers]
        packed.decoder = _Decoder(layers, decoder.offset.tolist(), decoder.scale.tolist())
    return packed


def _restore(file: _File) -> Fitted:
    names = [column.name for column in file.columns]
    if len(set(names)) < len(names):
        raise ValueError("a column is listed twice")
    model = _unpack(file.model, names)
    return Fitted(
        file.estimator, file.parameters, tuple(file.columns), file.named, model, file.history
    )


def _unpack(packed: _Model, names: list[str]) -> Model:
    features = tuple(parse_tree(text, names) for text in packed.features)
    decoder = _unpack_decoder(packed.decoder, len(features), len(names)) if packed.decoder else None
    return Model(features, packed.n_connections, decoder)


def _unpack_decoder(packed: _Decoder, n_features: int, n_columns: int) -> Decoder:
    widths = [n_features, *map(len, packed.layers)]
    rows_fit = all(
        len(row) == width + 1
        for width, layer in zip(widths, packed.layers, strict=False)
        for row in layer
    )
    ends_fit = widths[-1] == len(packed.offset) == len(packed.scale) == n_columns
    if not (rows_fit and ends_fit and all(widths)):
        raise ValueError("the decoder's layers do not fit together")
    layers = tuple(np.array(layer) for layer in packed.layers)
    return Decoder(layers, np.array(packed.offset), np.array(packed.scale))
