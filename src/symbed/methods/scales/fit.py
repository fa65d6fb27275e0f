"""The steps of finding scales, in order."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd

from symbed.constraints.floors import floors_of
from symbed.errors import SymbedError, count_text, listing, notes
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Node, Tree, constant, list_statistic, substitute
from symbed.maps.components import loadings_of, unit_length
from symbed.maps.decoding import linear_decoder
from symbed.methods.scales.counting import supported_key
from symbed.methods.scales.keying import critical_correlation, find_key, orient
from symbed.methods.scales.reliability import item_stabilities, scale_statistics
from symbed.model.model import Model
from symbed.runtime.run import Run
from symbed.tables.cautions import caution
from symbed.tables.outliers import inlying_rows
from symbed.tables.training import Training
from symbed.terms.members import Members

# A table of more cells is sampled, to bound the time. The fewest rows still give a correlation a
# standard error of about 0.03.
_MOST_CELLS, _FEWEST_ROWS = 5_000_000, 1000
# A questionnaire's scale skips empty answers. A longer mean is none, and its exports would be huge.
_MOST_SKIPPING = 100


def fit(
    training: Training, worded: Mapping[str, Tree], n_components: int | None, seed: int, run: Run
) -> Model:
    """Without `n_components`, as many scales as the table supports, which may be none.

    `worded` gives the points of each column whose answers are words.
    """
    # 1. Standardise the columns. An outlier would decide its column's spread, so its row goes.
    rng = np.random.default_rng(seed)
    most_rows = max(_FEWEST_ROWS, _MOST_CELLS // len(training.leaves))
    rows = np.sort(rng.permutation(np.flatnonzero(inlying_rows(training)))[:most_rows])
    names, values = _usable_columns(training, rows, worded, n_components)
    inputs, lows = training.values[rows], values.min(axis=1)
    members = Members(names, values, lows)
    columns = unit_length(members.standard)

    # 2. Count the scales, and find their key.
    critical = critical_correlation(*columns.shape)
    key = supported_key(columns, critical, rng)
    _report_count(key.shape[1], n_components)
    if n_components not in (None, key.shape[1]):
        key = find_key(columns, loadings_of(columns, n_components), critical)
    if not key.any():
        decoder = linear_decoder(np.zeros((len(rows), 1)), inputs)[0]
        return Model.of([constant(0)], kind="scales", decoder=decoder)
    key = orient(columns, key)

    # 3. Write each as a mean.
    read, is_empty = training.reader(rows), np.zeros(values.shape, bool)
    for index, name in enumerate(names):
        if name in training.gaps:
            is_empty[index] = training.gaps[name][rows]
    points: dict[Node, Tree] = {Column(name): tree for name, tree in worded.items()}
    trees, scores, answers, skipping = [], [], [], []
    for number, signs in enumerate(key.T, 1):
        items = np.flatnonzero(signs).tolist()
        forms = [substitute(form, points) for form in members.forms(items, signs[items].tolist())]
        trees.append(list_statistic("mean", forms) if len(forms) > 1 else forms[0])
        filled = np.array(list(map(read, forms)))
        scores.append(filled.mean(axis=0))
        answers.append(np.where(is_empty[items], np.nan, filled))
        if 1 < len(items) <= _MOST_SKIPPING and members.are_items(items):
            skipping.append(f"z{number}")

    # 4. Measure how well they rebuild the table, and how reliable and stable they are.
    decoder, r2 = linear_decoder(np.column_stack(scores), inputs)
    return Model.of(
        trees,
        skipping=tuple(skipping),
        kind="scales",
        decoder=decoder,
        score=r2,
        floors=floors_of(trees, dict(zip(names, lows.tolist(), strict=True))),
        scales=scale_statistics(answers, key, item_stabilities(columns, key, critical, rng, run)),
    )


def _usable_columns(
    training: Training, rows: Ints, worded: Mapping[str, Tree], n_scales: int | None
) -> tuple[list[str], Floats]:
    """The names and values of the numeric and worded columns that vary, without their copies."""
    names = [name for name in training.names if name in worded or Column(name) in training.places]
    read = training.reader(rows)
    values = np.reshape([read(worded.get(n, (Column(n),))) for n in names], (-1, len(rows)))
    varies = (np.ptp(values, axis=1) > 0) & (standard_deviation(values, 1) > 0)
    names, values = list(compress(names, varies)), values[varies]
    advice = (
        "To use ordered answers, list them from low to high (--order), or write them as numbers."
    )
    if not names:
        raise SymbedError(f"Scales are means of numeric columns, and none varies. {advice}")
    if n_scales and n_scales > len(names):
        raise SymbedError(
            f"Each of {n_scales} scales needs a numeric column that varies, and the table has "
            f"{len(names)} (n_features = {len(names)})."
        )
    if categories := [c.name for c in training.columns if c.levels and c.name not in worded]:
        caution(f"Left out as categories: {listing(categories)}. {advice}")
    is_copy = _are_copies(values)
    if is_copy.any() and (~is_copy).sum() >= (n_scales or 1):
        copies = listing(list(compress(names, is_copy)))
        notes.info("Left out as copies of other columns, perhaps reversed: %s.", copies)
        return list(compress(names, ~is_copy)), values[~is_copy]
    return names, values


def _are_copies(values: Floats) -> Bools:
    """Whether each column is a linear function of an earlier one, and so would count twice."""
    columns = unit_length(values / standard_deviation(values, 1)[:, None])
    # Copies have the same projection on any direction, but for its sign.
    projections = np.abs(columns @ np.random.default_rng(0).normal(size=(columns.shape[1], 2)))
    return np.asarray(pd.DataFrame(projections.round(8)).duplicated())


def _report_count(supported: int, asked: int | None) -> None:
    if not supported:
        result = "Do not trust these scales" if asked else "There are no scales"
        notes.warning("%s: no columns go together more clearly than shuffled ones do.", result)
    elif asked is None:
        notes.info("The table supports %s, by parallel analysis.", count_text(supported, "scale"))
    elif asked != supported:
        notes.info("The table supports %s, not %d.", count_text(supported, "scale"), asked)
