import numpy as np
import pandas as pd
import pytest
from quick import fitted

from symbed import GPEAE, GPMaL


@pytest.mark.parametrize("hidden", [(128,), (64, 128), (32, 64, 128)])
def test_the_reported_loss_is_that_of_the_printed_formulas_and_saved_decoder(wine, hidden):
    model = fitted("GPEAE", wine, hidden_layer_sizes=hidden)
    residuals = (model.inverse_transform(model.transform(wine)) - wine) / (wine.max() - wine.min())
    assert np.sqrt(np.mean(residuals.to_numpy() ** 2)) == pytest.approx(
        model.history_[-1]["loss"], rel=1e-4
    )


def test_connections_count_the_evolved_trees(wine):
    model = fitted("GPMaL", wine, n_components=3)
    assert model.n_connections_ == model.history_[-1]["n_nodes"] - 3


def test_gpeae_finds_the_factor_behind_a_table():
    correlations = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        factor = rng.random(150)
        table = np.column_stack([np.outer(factor, range(1, 7)), rng.random((150, 2))])
        model = GPEAE(1, population_size=30, n_generations=8, random_state=seed).fit(table)
        correlations.append(abs(np.corrcoef(model.transform(table)[:, 0], factor)[0, 1]))
    assert np.median(correlations) > 0.95


def test_gpmal_keeps_the_neighbours_of_a_plane():
    first, last = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.random((100, 2)) @ rng.normal(size=(2, 8))).rename(columns=str)
        history = GPMaL(n_generations=30, random_state=seed).fit(table.assign(same=5.0)).history_
        first.append(history[0]["loss"])
        last.append(history[-1]["loss"])
    assert np.median(last) < min(0.02, np.median(first))


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(wine, unit):
    plain, changed = fitted("GPEAE", wine), fitted("GPEAE", wine * unit)
    np.testing.assert_allclose(changed.transform(wine * unit), plain.transform(wine), atol=1e-8)
