"""The steps of finding scales, in order."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd

from symbed.constraints.floors import floors_of
from symbed.errors import SymbedError, counted, listing, notes
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Node, Tree, constant, listed, substitute
from symbed.maps.components import loadings_of, normalised
from symbed.maps.decoding import linear_decoder
from symbed.methods.scales import settings
from symbed.methods.scales.counting import supported_key
from symbed.methods.scales.keying import chance_correlation, find_key, upright
from symbed.methods.scales.reliability import figures_of, staying_shares
from symbed.model.model import Model
from symbed.runtime.run import Run
from symbed.tables.cautions import caution
from symbed.tables.outliers import inlying_rows
from symbed.tables.training import Training
from symbed.terms.members import Members


def fit(
    training: Training, worded: Mapping[str, Tree], n_components: int | None, seed: int, run: Run
) -> Model:
    """Without `n_components`, as many scales as the table supports, which may be none.

    `worded` gives the points of each column whose answers are words.
    """
    rng = np.random.default_rng(seed)
    rows = _rows(training, rng)
    inputs = training.values[rows]
    names, values = _numeric(training, rows, worded, n_components)
    members = Members(names, values, lows := values.min(axis=1))
    columns = normalised(members.standard)
    chance = chance_correlation(*columns.shape)

    key = supported_key(columns, chance, rng)
    _tell(key.shape[1], n_components)
    if n_components not in (None, key.shape[1]):
        key = find_key(columns, loadings_of(columns, n_components), chance)
    if not key.any():
        decoder = linear_decoder(np.zeros((len(rows), 1)), inputs)[0]
        return Model.of([constant(0)], kind="scales", decoder=decoder)

    key = upright(columns, key)
    forms = [members.forms(np.flatnonzero(own).tolist(), own[own != 0].tolist()) for own in key.T]
    points: dict[Node, Tree] = {Column(name): tree for name, tree in worded.items()}
    forms = [[substitute(form, points) for form in scale] for scale in forms]
    trees = list(map(_mean, forms))
    read = training.reader(rows)
    parts = [np.array(list(map(read, own))) for own in forms]
    decoder, score = linear_decoder(np.column_stack([own.mean(axis=0) for own in parts]), inputs)
    items = [np.flatnonzero(signs).tolist() for signs in key.T]
    is_empty = np.array([training.gaps[n][rows] if n in training.gaps else rows < 0 for n in names])
    answers = [
        np.where(is_empty[places], np.nan, part) for places, part in zip(items, parts, strict=True)
    ]
    skipping = tuple(
        f"z{number}"
        for number, places in enumerate(items, 1)
        if 1 < len(places) <= settings.MOST_SKIPPING and members.are_items(places)
    )
    return Model.of(
        trees,
        skipping=skipping,
        kind="scales",
        decoder=decoder,
        score=score,
        floors=floors_of(trees, dict(zip(names, lows.tolist(), strict=True))),
        scales=figures_of(answers, key, staying_shares(columns, key, chance, rng, run)),
    )


def _rows(training: Training, rng: np.random.Generator) -> Ints:
    """One wild cell would decide its column's spread, and a wild row would look like a scale."""
    most = max(settings.FEWEST_ROWS, settings.MOST_CELLS // len(training.leaves))
    return np.sort(rng.permutation(np.flatnonzero(inlying_rows(training)))[:most])


def _numeric(
    training: Training, rows: Ints, worded: Mapping[str, Tree], least: int | None
) -> tuple[list[str], Floats]:
    """The numeric and worded columns that vary, by rows."""
    names = [name for name in training.names if name in worded or Column(name) in training.places]
    read = training.reader(rows)
    values = np.reshape([read(worded.get(n, (Column(n),))) for n in names], (-1, len(rows)))
    is_usable = (np.ptp(values, axis=1) > 0) & (deviation(values, 1) > 0)
    advice = (
        "To use ordered answers, list them from low to high (--order), or write them as numbers."
    )
    if not is_usable.any():
        raise SymbedError(f"Scales are means of numeric columns, and none varies. {advice}")
    if (least or 0) > (count := int(is_usable.sum())):
        raise SymbedError(
            f"Each of {least} scales needs a numeric column that varies, and the table has {count} "
            f"(n_features = {count})."
        )
    if categories := [c.name for c in training.columns if c.levels and c.name not in worded]:
        caution(f"Left out as categories: {listing(categories)}. {advice}")
    names, values = list(compress(names, is_usable)), values[is_usable]
    is_copy = _are_copies(values)
    if is_copy.any() and (~is_copy).sum() >= (least or 1):
        copies = listing(list(compress(names, is_copy)))
        notes.info("Left out as copies of other columns, perhaps reversed: %s.", copies)
        return list(compress(names, ~is_copy)), values[~is_copy]
    return names, values


def _are_copies(values: Floats) -> Bools:
    """Whether each column is a linear function of an earlier one, and so would count twice."""
    columns = normalised(values / deviation(values, 1)[:, None])
    # Copies have the same projection on any direction, but for its sign.
    projections = np.abs(columns @ np.random.default_rng(0).normal(size=(columns.shape[1], 2)))
    return np.asarray(pd.DataFrame(projections.round(8)).duplicated())


def _tell(supported: int, asked: int | None) -> None:
    if not supported:
        result = "Do not trust these scales" if asked else "There are no scales"
        notes.warning("%s: no columns go together more clearly than shuffled ones do.", result)
    elif asked is None:
        notes.info("The table supports %s, by parallel analysis.", counted(supported, "scale"))
    elif asked != supported:
        notes.info("The table supports %s, not %d.", counted(supported, "scale"), asked)


def _mean(forms: list[Tree]) -> Tree:
    return listed("mean", forms) if len(forms) > 1 else forms[0]
