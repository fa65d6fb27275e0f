"""The inputs of a default search.

A sparse table that is too large to be made dense is screened: the search sees only its most
promising columns, and those that the user named. Afterwards the decoders are extended to them all.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from symbed.errors import SymbedError, notes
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
from symbed.tables.sparse import (
    MOST_CELLS,
    fill_missing,
    is_too_large,
    moments,
    rows_of,
    screen_columns,
)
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
        return screen_columns(table, order, target, set(named))
    sample = sample_of(order) if most_rows is None else np.sort(order[:most_rows])
    training = prepare(
        table,
        target.rows if target else None,
        sample=sample,
        known=known,
        fills_low=parameters.get("style") == "points" and not has_parts,
        predicts=target is not None,
        named=named,
    )
    if has_parts:
        exposure = parameters.get("exposure")
        exposure = None if exposure is None else column_name(table.names, exposure)
        return with_parts(training, parameters["composition"], exposure), sample
    if "composition" in parameters:
        note_constant_total(training)
    return training, sample


def note_sample(n_searched: int, n_rows: int) -> None:
    notes.info("The search sees %s of these %s rows.", f"{n_searched:,}", f"{n_rows:,}")


def named_columns(
    names: list[str], parameters: Mapping[str, Any], earlier: Fitted | None
) -> Iterator[str]:
    """The columns that the parameters refer to, and those of a warm start's `earlier` model."""
    known = set(names)
    for text in typed_texts(parameters, "formulas", "init", "require"):
        yield from columns_in(text, names)
    keys = [*(parameters.get("monotone") or ()), *(parameters.get("units") or ())]
    keys += [parameters[role] for role in ("exposure", "entry") if parameters.get(role) is not None]
    for key in map(str, keys):
        # A model file holds a position as text.
        is_position = key.isdecimal() and key not in known and int(key) < len(names)
        yield names[int(key)] if is_position else key
    groups = parameters.get("groups")
    if isinstance(groups, Mapping):
        for member in chain.from_iterable(groups.values()):
            yield member_of(member, names, known)[0]
    if earlier:
        yield from earlier.model.columns


def typed_texts(parameters: Mapping[str, Any], *keys: str) -> list[str]:
    """The formulas that the user typed for these parameters."""
    return [str(formula) for key in keys for formula in parameters.get(key) or ()]


def columns_in(text: str, names: Sequence[str]) -> Sequence[str]:
    return columns_of(parse_tree(text, names, takes_unknowns=True, any_case=True))


def with_full_decoders(
    models: Sequence[Model], training: Training, table: Table, sample: Ints
) -> list[Model]:
    """Extend the decoders, by least squares, to the columns that were screened out.

    All the decoders of one search end in the same basis, or else each has one layer.
    """
    if not training.n_screened:
        return list(models)
    decoder, searched = models[0].decoder, training.positions
    assert decoder is not None
    cells = fill_missing(
        rows_of(table, sample), np.array([column.fill for column in training.columns])
    )
    offset, scale = moments(cells, np.full(len(sample), 1 / len(sample)))

    def regress_on(inputs: Floats) -> Floats:
        """The coefficients of every standardised column, without making `cells` dense."""
        products = cells.T @ inputs - np.outer(offset, inputs.sum(axis=0))
        products /= np.where(scale, scale, np.inf)[:, None]
        return (products @ np.linalg.pinv(inputs.T @ inputs)).round(5)

    offset[searched], scale[searched] = decoder.offset, decoder.scale
    shared = {"offset": offset, "scale": scale}
    if decoder.basis is not None:
        loadings = decoder.basis / np.where(decoder.scale, decoder.scale, np.inf)[:, None]
        shared["basis"] = regress_on(training.values @ loadings - decoder.offset @ loadings)
        shared["basis"][searched] = decoder.basis

    def with_all_columns(model: Model) -> Model:
        assert model.decoder
        layers = model.decoder.layers
        if model.decoder.basis is None:
            features = map(training.reader(), model.features)
            layers = (regress_on(np.column_stack([*features, np.ones(len(sample))])),)
            layers[0][searched] = model.decoder.layers[0]
        return replace(model, decoder=Decoder(layers, **shared))

    return list(map(with_all_columns, models))
