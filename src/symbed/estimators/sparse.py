"""Around the search of a large sparse matrix: the columns it must see, and decoders for all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from symbed.errors import SymbedError
from symbed.estimators.parameters import has_composition
from symbed.formula.operators import Floats, Ints
from symbed.formula.parser import parse_tree
from symbed.formula.table import Table
from symbed.formula.tree import columns_of
from symbed.model.decoder import Decoder
from symbed.model.groups import member_of
from symbed.model.model import Fitted, Model
from symbed.tables.composition import with_parts
from symbed.tables.kinds import Kind
from symbed.tables.outcomes import column_name
from symbed.tables.sparse import MOST_CELLS, filled, is_too_large, moments, rows_of, screened
from symbed.tables.target import Target
from symbed.tables.totals import note_constant_total
from symbed.tables.training import Training, prepare, sample_of


def training_of(
    table: Table,
    order: Ints,
    parameters: Mapping[str, Any],
    earlier: Fitted | None = None,
    target: Target | None = None,
    known: Mapping[str, Kind] | None = None,
    most_rows: int | None = None,
) -> tuple[Training, Ints]:
    """What a default search sees of any table, and which of the shuffled rows that is."""
    has_parts = has_composition(parameters)
    named = named_columns(table.names, parameters, earlier)
    if is_too_large(table, order):
        if has_parts:
            raise SymbedError(
                f"A composition is searched as a dense table, of up to {MOST_CELLS:,} cells if it "
                "comes as a sparse one. Leave out the rarest parts, or pass a dense table."
            )
        return screened(table, order, target, set(named))
    sample = sample_of(order) if most_rows is None else np.sort(order[:most_rows])
    rows, is_card = target.rows if target else None, parameters.get("style") == "points"
    fills_low = is_card and not has_parts
    training = prepare(table, rows, False, sample, known, fills_low, target is not None, named)
    if has_parts:
        exposure = parameters.get("exposure")
        exposure = None if exposure is None else column_name(table.names, exposure)
        return with_parts(training, parameters["composition"], exposure), sample
    if "composition" in parameters:
        note_constant_total(training)
    return training, sample


def named_columns(
    names: list[str], parameters: Mapping[str, Any], earlier: Fitted | None
) -> Iterator[str]:
    known = set(names)
    for text in chain(*(parameters.get(key) or () for key in ("formulas", "init", "require"))):
        yield from columns_of(parse_tree(str(text), names, takes_unknowns=True, any_case=True))
    special = [parameters[key] for key in ("exposure", "entry") if parameters.get(key) is not None]
    for key in (*(parameters.get("monotone") or ()), *(parameters.get("units") or ()), *special):
        # A model file holds a position as text.
        is_place = str(key).isdecimal() and str(key) not in known and int(key) < len(names)
        yield names[int(key)] if is_place else str(key)
    groups = parameters.get("groups")
    for members in groups.values() if isinstance(groups, Mapping) else ():
        yield from (member_of(member, names, known)[0] for member in members)
    yield from earlier.model.columns if earlier else ()


def widened(models: Sequence[Model], training: Training, table: Table, sample: Ints) -> list[Model]:
    """With decoders that also give the columns that were screened out, by least squares.

    All the decoders of one search end in the same basis, or else each has one layer.
    """
    if not training.n_screened:
        return list(models)
    decoder, places = models[0].decoder, training.positions
    assert decoder is not None
    stored = filled(rows_of(table, sample), np.array([column.fill for column in training.columns]))
    offset, scale = moments(stored, np.full(len(sample), 1 / len(sample)))

    def weights_on(inputs: Floats) -> Floats:
        products = stored.T @ inputs - np.outer(offset, inputs.sum(axis=0))
        products /= np.where(scale, scale, np.inf)[:, None]
        return (products @ np.linalg.pinv(inputs.T @ inputs)).round(5)

    offset[places], scale[places] = decoder.offset, decoder.scale
    ends = {"offset": offset, "scale": scale}
    if decoder.basis is not None:
        loadings = decoder.basis / np.where(decoder.scale, decoder.scale, np.inf)[:, None]
        ends["basis"] = weights_on(training.values @ loadings - decoder.offset @ loadings)
        ends["basis"][places] = decoder.basis

    def with_all_columns(model: Model) -> Model:
        assert model.decoder
        layers = model.decoder.layers
        if model.decoder.basis is None:
            features = map(training.reader(), model.features)
            layers = (weights_on(np.column_stack([*features, np.ones(len(sample))])),)
            layers[0][places] = model.decoder.layers[0]
        return replace(model, decoder=Decoder(layers, **ends))

    return list(map(with_all_columns, models))
